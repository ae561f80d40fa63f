"""How calls are stored. Most events are tool calls, so a row is kept small.

What many calls share (session, folder, HEAD) is stored once in `call_shared`, names are indexed by
their hash, times are offsets from `at`, and the rarely needed indexes are partial.
"""

import sqlite3
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from zlib import crc32

import orjson

from ...schemas.entry import Entry
from ...schemas.times import SECOND
from ..context import Context
from .model import FINISHED, FROM_CLIENT, HOOK_PRE, HOOKS, Call, text

SCHEMA = """
CREATE TABLE call_shared (id INTEGER PRIMARY KEY, value BLOB UNIQUE, repo TEXT);
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, at INT, who INT, above INT, key INT, setting INT, heads INT, call_id TEXT,
    tool TEXT, command TEXT, paths TEXT, outcome TEXT, exit_code INT, decider TEXT, started INT, ended INT,
    said_start INT, said_end INT, commits TEXT, evidence TEXT, state INT,
    lasting INT, waiting INT, scope INT, clock INT);
CREATE INDEX calls_time ON calls (at);
CREATE INDEX calls_who ON calls (who, at);
CREATE INDEX calls_key ON calls (key, who, above) WHERE key IS NOT NULL;
CREATE INDEX calls_lasting ON calls (at) WHERE lasting;
CREATE INDEX calls_waiting ON calls (who) WHERE waiting;
CREATE INDEX calls_alike ON calls (scope, clock) WHERE scope IS NOT NULL;
"""
SELECT = (
    "SELECT c.id, at, s.value, h.value, call_id, tool, command, paths, outcome, exit_code, decider, started,"
    " ended, said_start, said_end, commits, evidence, state"
    " FROM calls c CROSS JOIN call_shared s ON s.id = c.setting LEFT JOIN call_shared h ON h.id = c.heads"
)
# The sqlite3 module binds None and bytes far more slowly than a string, so NULL is sent as an empty one.
_SAVE = "INSERT OR REPLACE INTO calls VALUES (" + ", ".join(["nullif(?, '')"] * 25) + ")"
NEAR = 10 * SECOND
"""A call that is not marked `lasting` starts and ends within this of its `at`."""
NO_CLOCK = 0
_ANY = 0
"""In `above`, which is otherwise the root of a subagent: the call names no session, so it may be of any."""
_NO_HEADS = (None, None, None)
_SHARED_CACHED = 50_000


def name_hash(name: str) -> int:
    return crc32(name.encode(errors="replace")) - 2**31


def who(session: str | None, agent: str | None) -> int:
    return name_hash(session or agent or "")


def scope(call: Call) -> int:
    """Within which a record with no id looks for its call. Gemini's hooks do not tell subagents apart."""
    return who(call.root if call.client == "gemini" and call.root else call.session, call.agent)


def joinable(call: Call) -> bool:
    """Whether a record with no id may yet turn out to be of this call."""
    if call.client == "gemini" or (call.call_id is None and call.slots & FROM_CLIENT):
        return True
    if call.slots & HOOKS == HOOK_PRE:
        return True  # a permission prompt may follow
    return not call.slots & FINISHED or (call.stated_outcome == "denied" and call.slots & FROM_CLIENT > 0)


def save(cx: Context, calls: Iterable[Call]) -> None:
    known: dict[tuple, int] = cx.cache.setdefault("call_shared", {})
    if len(known) > _SHARED_CACHED:
        known.clear()

    def shared(value: tuple, repo: str | None = None) -> int:
        data = orjson.dumps(value)
        row = cx.db.execute("SELECT id FROM call_shared WHERE value = ?", (data,)).fetchone()
        row = (
            row
            or cx.db.execute(
                "INSERT INTO call_shared VALUES (NULL, ?, ?) RETURNING id", (data, repo)
            ).fetchone()
        )
        known[value] = row[0]
        return row[0]

    rows = []
    for c in calls:
        at, ended = c.at, c.ended_at
        setting = (c.session, c.root, c.agent, c.client, c.repo, c.worktree, c.cwd, c.mode)
        heads = (c.head_before, c.head_after, c.branch)
        waiting = ended is None and not c.abandoned
        loose = joinable(c)
        rows.append((
            c.id, at, who(c.session, c.agent), name_hash(c.root) if c.root else "" if c.session else _ANY,
            name_hash(c.call_id) if c.call_id else "",
            known.get(setting) or shared(setting, c.repo),
            "" if heads == _NO_HEADS else known.get(heads) or shared(heads),
            c.call_id or "", c.tool or "", c.command or "", orjson.dumps(c.paths).decode() if c.paths else "",
            c.stated_outcome or "", "" if c.exit_code is None else c.exit_code, c.stated_decider or "",
            c.started_at - at, "" if ended is None else ended - at,
            "" if c.said_start is None else c.said_start - at, "" if c.said_end is None else c.said_end - at,
            orjson.dumps(c.commits).decode() if c.commits else "",
            " ".join([str(seq - c.id) for seq in c.evidence[1:]]) if len(c.evidence) > 1 else "",
            c.slots << 9 | c.at_rank << 7 | c.start_rank << 4 | c.end_rank << 2
            | c.command_ran << 1 | c.abandoned,
            int(waiting or abs(at - c.started_at) > NEAR or abs((ended or at) - at) > NEAR), int(waiting),
            scope(c) if loose else "", (c.said_start or c.said_end or NO_CLOCK) if loose else "",
        ))  # fmt: skip
    cx.db.executemany(_SAVE, rows)


def select(db: sqlite3.Connection, clauses: str, values: Any = ()) -> list[Call]:
    return [load(row) for row in db.execute(f"{SELECT} {clauses}", values)]


def with_ids_of(db: sqlite3.Connection, entries: list[Entry]) -> list[Call]:
    """The calls that these records may join by id, oldest first.

    Some senders use the same ids in every session, so other sessions' calls are passed over in the index.
    """
    named = [entry for entry in entries if "call_id" in entry.body]
    sessions = {entry.session for entry in named} | {
        text(entry.body["root"]) or "" for entry in named if "root" in entry.body
    }
    clauses = "WHERE key IN (SELECT value FROM json_each(:keys))"
    if None not in sessions:
        clauses += " AND (+who IN (SELECT value FROM json_each(:whose))"
        clauses += " OR +above IN (SELECT value FROM json_each(:whose)))"
    values = {
        "keys": str(list({name_hash(entry.body["call_id"]) for entry in named})),
        "whose": str([_ANY, *(name_hash(session) for session in sessions if session)]),
    }
    return sorted(select(db, clauses, values), key=lambda call: call.id) if named else []


def load(row: sqlite3.Row) -> Call:
    (
        id, at, setting, heads, call_id, tool, command, paths, outcome, exit_code, decider, started, ended,
        said_start, said_end, commits, evidence, state,
    ) = row  # fmt: skip
    session, root, agent, client, repo, worktree, cwd, mode = _shared(setting)
    head_before, head_after, branch = _shared(heads) if heads else _NO_HEADS
    return Call(
        id, session, root, agent, client, repo, worktree, cwd, mode, call_id, tool, command,
        orjson.loads(paths) if paths else [], outcome, exit_code, decider,
        at, at + started, None if ended is None else at + ended,
        None if said_start is None else at + said_start, None if said_end is None else at + said_end,
        orjson.loads(commits) if commits else [], head_before, head_after, branch,
        [id, *[id + int(gap) for gap in evidence.split()]] if evidence else [id],
        state >> 9, state >> 7 & 3, state >> 4 & 7, state >> 2 & 3, bool(state & 2), bool(state & 1),
    )  # fmt: skip


@lru_cache(maxsize=4096)
def _shared(value: bytes) -> tuple:
    return tuple(orjson.loads(value))
