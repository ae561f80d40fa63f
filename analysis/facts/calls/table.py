"""How calls are stored. Most events are tool calls, so a row is kept small.

What many calls share (session, folder, HEAD) is stored once in `call_shared`, names are indexed by
their hash, times are offsets from `at`, and the rarely needed indexes are partial. Each index leads with
the time or the session, so new rows go to a few pages however long the log is.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from zlib import crc32

import orjson

from ....schemas.times import FOREVER, MINUTE, SECOND
from ...index.context import Context
from ...index.rows import insert_many, insert_one
from .model import FINISHED, FROM_CLIENT, HOOK_PRE, HOOKS, OUTCOMES, WITHOUT_IDS, Call

SCHEMA = """
CREATE TABLE call_shared (id INTEGER PRIMARY KEY, value BLOB UNIQUE, repo TEXT);
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, at INT, who INT, above INT, key INT, setting INT, heads INT, call_id TEXT,
    tool TEXT, command TEXT, paths TEXT, outcome INT, exit_code INT, decider TEXT, started INT, ended INT,
    said_start INT, said_end INT, commits TEXT, evidence TEXT, state INT, lasting INT, scope INT, clock INT);
CREATE INDEX calls_time ON calls (at);
CREATE INDEX calls_who ON calls (who, at);
CREATE INDEX calls_key ON calls (who, key) WHERE key;
CREATE INDEX calls_above ON calls (above, key) WHERE above;
CREATE INDEX calls_refused ON calls (at) WHERE outcome = 3;
CREATE INDEX calls_lasting ON calls (at) WHERE lasting;
CREATE INDEX calls_waiting ON calls (who) WHERE ended IS NULL AND NOT state & 1;
CREATE INDEX calls_alike ON calls (scope, clock, id, state) WHERE scope;
"""
_CALLS_COLUMNS = (
    "id, at, who, above, key, setting, heads, call_id, tool, command, paths, outcome,"
    " exit_code, decider, started, ended, said_start, said_end, commits, evidence, state,"
    " lasting, scope, clock"
)
_COLUMNS = (
    "c.id, at, s.value, h.value, call_id, tool, command, paths, outcome, exit_code, decider, started,"
    " ended, said_start, said_end, commits, evidence, state"
)
_SHARED = "CROSS JOIN call_shared s ON s.id = c.setting LEFT JOIN call_shared h ON h.id = c.heads"
SELECT = f"SELECT {_COLUMNS} FROM calls c {_SHARED}"
NEAR = 10 * SECOND
"""A call that is not marked `lasting` starts and ends within this of its `at`."""
STRAY = 15 * MINUTE
"""A record that names no session can be of a session's call only if they are placed this close."""
_NO_CLOCK = 0
_CANDIDATES = 48
_LACKING = " UNION ALL ".join(
    f"SELECT id FROM (SELECT id, state FROM calls WHERE scope = ?1 AND scope AND {when} LIMIT {_CANDIDATES})"
    " WHERE NOT state & ?3"
    for when in (
        f"clock > {_NO_CLOCK} AND clock <= ?2 ORDER BY clock DESC, id DESC",
        f"clock = {_NO_CLOCK} ORDER BY id DESC",
        "clock > ?2 AND clock <= ?4 ORDER BY clock, id",
    )
)
_ANY = 1
"""In `above`, which is otherwise the root of a subagent: the call names no session, so it may be of any."""
_SLOTS_SHIFT = 9
_NO_HEADS = (None, None, None)
_SHARED_CACHED = 20_000


def name_hash(name: str) -> int:
    """Never 0, which stands for no name, and small enough for four bytes. Whoever reads a match checks it."""
    return crc32(name.encode("utf-8", "replace")) >> 1 or 1


@lru_cache(maxsize=4096)
def who(session: str | None, agent: str | None = None) -> int:
    return name_hash(session or agent or "")


def scope(call: Call) -> int:
    """Within which a record with no id looks for its call. Gemini's hooks do not tell subagents apart."""
    return who(call.root if call.client == "gemini" and call.root else call.session, call.agent)


def joinable(call: Call) -> bool:
    """Whether a record with no id may yet turn out to be of this call."""
    if call.client in WITHOUT_IDS or (call.call_id is None and call.slots & FROM_CLIENT):
        return True
    if call.slots & HOOKS == HOOK_PRE:
        return True  # a permission prompt may follow
    return not call.slots & FINISHED or (call.stated_outcome == "denied" and call.slots & FROM_CLIENT > 0)


def save(cx: Context, calls: Iterable[Call]) -> None:
    known: dict[tuple, tuple[int, int, int]] = cx.cache.setdefault("call_shared", {})
    if len(known) > _SHARED_CACHED:
        known.clear()

    def share(value: tuple, call: Call) -> tuple[int, int, int]:
        """A shared value's id. Of a setting, also the `who` and `above` that follow from it."""
        data = orjson.dumps(value)
        insert_one(cx.db, "call_shared", "IGNORE", value=data, repo=call.repo)
        (id,) = cx.db.execute("SELECT id FROM call_shared WHERE value = ?", (data,)).fetchone()
        above = who(call.root) if call.root else 0 if call.session else _ANY
        known[value] = (id, who(call.session, call.agent), above)
        return known[value]

    # An empty string and 0 take no more room than NULL, and are bound more quickly.
    rows = []
    for c in calls:
        id, at, started, ended, evidence = c.id, c.at, c.started_at, c.ended_at, c.evidence
        setting = (c.session, c.root, c.agent, c.client, c.repo, c.worktree, c.cwd, c.mode)
        setting_id, whose, above = known.get(setting) or share(setting, c)
        heads = (c.head_before, c.head_after, c.branch)
        far = not c.abandoned if ended is None else abs(ended - at) > NEAR
        loose = joinable(c)
        rows.append((
            id, at, whose, above, name_hash(c.call_id) if c.call_id else 0, setting_id,
            0 if heads == _NO_HEADS else (known.get(heads) or share(heads, c))[0],
            c.call_id or "", c.tool or "", c.command or "", orjson.dumps(c.paths).decode() if c.paths else "",
            OUTCOMES.index(c.outcome), "" if c.exit_code is None else c.exit_code, c.stated_decider or "",
            started - at, None if ended is None else ended - at,
            None if c.said_start is None else c.said_start - at, None if c.said_end is None else c.said_end - at,
            orjson.dumps(c.commits).decode() if c.commits else "",
            str(evidence[1] - id) if len(evidence) == 2 else " ".join([str(seq - id) for seq in evidence[1:]]),
            c.slots << _SLOTS_SHIFT | c.at_rank << 7 | c.start_rank << 4 | c.end_rank << 2
            | c.command_ran << 1 | c.abandoned,
            1 if far or abs(started - at) > NEAR else 0,
            scope(c) if loose else 0, (c.said_start or c.said_end or _NO_CLOCK) if loose else 0,
        ))  # fmt: skip
    insert_many(cx.db, "calls", _CALLS_COLUMNS, rows, "REPLACE")


def select(db: sqlite3.Connection, clauses: str, values: Any = ()) -> list[Call]:
    return [load(row) for row in db.execute(f"{SELECT} {clauses}", values)]


def stream(db: sqlite3.Connection, start: int, end: int) -> Iterator[Call]:
    """The calls between two times, however many they are."""
    return map(load, db.execute(f"{SELECT} WHERE at BETWEEN ? AND ?", (start, end)))


def with_ids(db: sqlite3.Connection, ids: Iterable[tuple[str | None, str]]) -> list[sqlite3.Row]:
    """The rows of the calls that may have these call ids, each in a session: its own calls, those of its
    subagents, and those that name no session."""
    pairs = [(who(session) if session else _ANY) << 32 | name_hash(call_id) for session, call_id in ids]
    lookup = f"SELECT {_COLUMNS} FROM json_each(?) j CROSS JOIN calls c ON {{}} {_SHARED}"
    key = "c.key = j.value & 0xffffffff"
    rows = db.execute(lookup.format(f"who = j.value >> 32 AND {key} AND c.key"), (str(pairs),)).fetchall()
    if db.execute("SELECT 1 FROM calls INDEXED BY calls_above WHERE above").fetchone():
        above = f"above IN (j.value >> 32, {_ANY}) AND {key} AND above"
        rows += db.execute(lookup.format(above), (str(pairs),))
    return rows


def with_ids_near(db: sqlite3.Connection, ids: Iterable[str], start: int, end: int) -> list[sqlite3.Row]:
    """The rows of the calls of any session, placed between two times, that may have these call ids."""
    query = f"{SELECT} WHERE at BETWEEN ? AND ? AND +key IN (SELECT value FROM json_each(?))"
    return db.execute(query, (start, end, str([*map(name_hash, ids)]))).fetchall()


def waiting(db: sqlite3.Connection, session: str | None) -> list[int]:
    """The ids of a session's calls that no source has seen end, nor their turn."""
    query = "SELECT id FROM calls WHERE who = ? AND ended IS NULL AND NOT state & 1"
    return [row[0] for row in db.execute(query, (who(session),))]


def has_nameless(db: sqlite3.Connection, scope: int) -> bool:
    query = "SELECT 1 FROM calls WHERE scope = ? AND scope AND call_id = ''"
    return bool(db.execute(query, (scope,)).fetchone())


def lacking(db: sqlite3.Connection, record: Call, edge: int, *, later: bool) -> list[int]:
    """The ids of the joinable calls that lack such a record, among the last before a time on the client's
    clock, those with no time, and if `later`, the first after it."""
    values = (scope(record), edge, record.slots << _SLOTS_SHIFT, FOREVER if later else edge)
    return [row[0] for row in db.execute(_LACKING, values)]


def load(row: sqlite3.Row) -> Call:
    (
        id, at, setting, heads, call_id, tool, command, paths, outcome, exit_code, decider, started, ended,
        said_start, said_end, commits, evidence, state,
    ) = row  # fmt: skip
    session, root, agent, client, repo, worktree, cwd, mode = _shared(setting)
    head_before, head_after, branch = _shared(heads) if heads else _NO_HEADS
    slots = state >> _SLOTS_SHIFT
    return Call(
        id, session, root, agent, client, repo, worktree, cwd, mode,
        call_id or None, tool or None, command or None, orjson.loads(paths) if paths else [],
        OUTCOMES[outcome] if slots & FINISHED else None, None if exit_code == "" else exit_code, decider or None,
        at, at + started, None if ended is None else at + ended,
        None if said_start is None else at + said_start, None if said_end is None else at + said_end,
        orjson.loads(commits) if commits else [], head_before, head_after, branch,
        [id, *[id + int(gap) for gap in evidence.split()]] if evidence else [id],
        slots, state >> 7 & 3, state >> 4 & 7, state >> 2 & 3, bool(state & 2), bool(state & 1),
    )  # fmt: skip


@lru_cache(maxsize=4096)
def _shared(value: bytes) -> tuple:
    return tuple(orjson.loads(value))
