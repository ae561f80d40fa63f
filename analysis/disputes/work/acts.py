"""The commands that discard, remove, stash, stage, commit or switch, each with who ran it and where."""

import posixpath
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from heapq import merge

import orjson

from ...facts.calls import Call
from ...index.context import Context, same_repo
from ...index.rows import insert_many
from ...parsing.moves import Move, Verb, moves
from .editors import Editor, checkout_of, get_editor, name_key, register

SCHEMA = """
CREATE TABLE work_acts (
    call INT, n INT, at INT, ended INT, place INT, editor INT, verb TEXT, ran INT, move BLOB,
    PRIMARY KEY (call, n)) WITHOUT ROWID;
CREATE INDEX work_acts_time ON work_acts (at);
CREATE INDEX work_acts_place ON work_acts (place, at);
CREATE INDEX work_acts_stash ON work_acts (at) WHERE verb IN ('stash', 'pop', 'drop', 'clear');
"""
_WORK_ACTS_COLUMNS = "call, n, at, ended, place, editor, verb, ran, move"
MOST_ACTS = 200


@dataclass(slots=True)
class WorkAct:
    call: int
    n: int
    """Its place in the command line."""
    at: int
    ended: int
    editor: Editor
    party: str | None
    worktree: str | None
    ran: bool
    """The call is over and did not fail before this. Otherwise it may only explain what was seen."""
    verb: Verb
    move: Move

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.at, self.call, self.n

    def may_be_in(self, worktree: str | None) -> bool:
        """A command that went out of its way to another folder did not act on a checkout that has no name."""
        return self.worktree == worktree or not (self.move.folder or (self.worktree and worktree))


def record(cx: Context, calls: Iterable[Call]) -> dict[int, list[WorkAct]]:
    """Store the acts of new or changed calls, and return them by call. A denied call has none."""
    rows: dict[int, list[tuple]] = {}
    for call in calls:
        if call.command and (found := moves(call.command)):
            denied = call.outcome == "denied"
            rows[call.id] = [] if denied else [_row(cx, call, n, move) for n, move in enumerate(found)]
    cx.db.executemany("DELETE FROM work_acts WHERE call = ?", [(id,) for id in rows])
    insert_many(cx.db, "work_acts", _WORK_ACTS_COLUMNS, [row for some in rows.values() for row in some])
    return {id: [_load(cx, row) for row in some] for id, some in rows.items()}


def _row(cx: Context, call: Call, n: int, move: Move) -> tuple:
    worktree, rooted = _locate(cx, call, move)
    editor, place = register(cx, Editor(call.repo, worktree, call.agent, call.session))
    ran = call.ended_at is not None and (call.outcome != "failed" or move.first)
    times = (call.started_at, max(call.started_at, call.ended_at or call.started_at))
    return call.id, n, *times, place, editor, move.verb, int(ran), orjson.dumps(tuple(rooted))


def _locate(cx: Context, call: Call, move: Move) -> tuple[str | None, Move]:
    """The checkout that a command acts on, if the call says, and the move as seen from its top."""
    top = call.worktree
    folder = posixpath.normpath(posixpath.join(call.cwd or top or "", move.folder))
    if top is None and folder.startswith("/"):
        # A hand-written call names at most its folder.
        roots = (repo.path for repo in cx.config.repos)
        top = next((root for root in roots if f"{folder}/".startswith(f"{root}/")), None)
    inside = folder
    if top and folder.startswith("/"):
        inside = "." if folder == top else posixpath.relpath(folder, top)
    leaves = inside.startswith(("..", "~", "$")) or "worktrees/" in inside or move.target == "worktree"
    if not leaves and not inside.startswith("/"):
        return top, move.rooted(inside, top)
    away = leaves or bool(move.folder and (cx.config.repos or move.verb == "remove"))
    return folder, move.rooted("", folder)._replace(folder=folder if away else "")


def _load(cx: Context, row: sqlite3.Row | tuple) -> WorkAct:
    call, n, at, ended, _, editor, verb, ran, packed = row
    editor = get_editor(cx, editor)
    party, worktree = (
        cx.parties.name(editor.agent, editor.session),
        checkout_of(cx, editor.worktree, editor.session),
    )
    return WorkAct(call, n, at, ended, editor, party, worktree, bool(ran), verb, _move(packed))


@lru_cache(maxsize=1024)
def _move(packed: bytes) -> Move:
    move = Move(*orjson.loads(packed))
    return move._replace(paths=tuple(move.paths))


def select(cx: Context, clauses: str, *values: int) -> Iterator[WorkAct]:
    return (_load(cx, row) for row in cx.db.execute(f"SELECT * FROM work_acts {clauses}", values))


def _newest(cx: Context, where: str, *values: int) -> Iterator[WorkAct]:
    order = f"ORDER BY at DESC, call DESC, n DESC LIMIT {MOST_ACTS}"
    return select(cx, f"WHERE {where} AND at BETWEEN ? AND ? {order}", *values)


def acts_of(cx: Context, call: int) -> list[WorkAct]:
    return list(select(cx, "WHERE call = ? ORDER BY n", call))


def latest_in(cx: Context, repo: str | None, worktree: str | None, start: int, end: int) -> Iterator[WorkAct]:
    """The last acts begun between two times that may be in a checkout, newest first."""
    if worktree:
        places = (_newest(cx, "place = ?", place, start, end) for place in (name_key(worktree), 0))
        found = merge(*places, key=lambda act: act.rank, reverse=True)
    else:
        found = _newest(cx, "true", start, end)
    return (act for act in found if same_repo(act.editor.repo, repo) and act.may_be_in(worktree))


def acts_in(cx: Context, repo: str | None, worktree: str | None, start: int, end: int) -> list[WorkAct]:
    """The same, oldest first."""
    return list(latest_in(cx, repo, worktree, start, end))[::-1]


def latest_on_stash(cx: Context, repo: str | None, start: int, end: int) -> Iterator[WorkAct]:
    """The last acts that add to a repository's stash or take from it, newest first."""
    found = _newest(cx, "verb IN ('stash', 'pop', 'drop', 'clear')", start, end)
    return (act for act in found if same_repo(act.editor.repo, repo))
