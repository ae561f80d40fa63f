"""The git commands that discard, stash, stage, commit or switch, each with who ran it and where."""

import posixpath
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import orjson

from ..calls import Call
from ..context import Context, same_repo
from .changes import Hand, checkout_of, get_hand, hand_id, name_key
from .commands import Move, moves

SCHEMA = """
CREATE TABLE work_acts (
    call INT, n INT, at INT, ended INT, place INT, hand INT, verb TEXT, ran INT, move BLOB,
    PRIMARY KEY (call, n)) WITHOUT ROWID;
CREATE INDEX work_acts_time ON work_acts (at);
CREATE INDEX work_acts_place ON work_acts (place, at);
CREATE INDEX work_acts_stash ON work_acts (at) WHERE verb IN ('stash', 'pop', 'drop', 'clear');
"""
ON_STASH = "verb IN ('stash', 'pop', 'drop', 'clear')"
MOST_ACTS = 200


@dataclass(slots=True)
class Act:
    call: int
    n: int
    """Its place in the command line."""
    at: int
    ended: int
    hand: Hand
    party: str | None
    worktree: str | None
    ran: bool
    """The call is over and did not fail before this. Otherwise it may only explain what was seen."""
    move: Move

    @property
    def verb(self) -> str:
        return self.move.verb

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.at, self.call, self.n


def record(cx: Context, calls: Iterable[Call]) -> list[Call]:
    """Store the acts of new or changed calls. Returns the calls that have any."""
    acting = [(call, found) for call in calls if call.command and (found := moves(call.command))]
    cx.db.executemany("DELETE FROM work_acts WHERE call = ?", [(call.id,) for call, _ in acting])
    rows = []
    for call, found in acting:
        for n, move in enumerate(found if call.outcome != "denied" else ()):
            worktree, rooted = _locate(cx, call, move)
            hand = hand_id(cx, Hand(call.repo, worktree, call.agent, call.session))
            ran = call.ended_at is not None and (call.outcome != "failed" or move.first)
            times = (call.started_at, max(call.started_at, call.ended_at or call.started_at))
            rows.append(
                (call.id, n, *times, name_key(worktree), hand, move.verb, ran, orjson.dumps(tuple(rooted)))
            )
    cx.db.executemany("INSERT INTO work_acts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return [call for call, _ in acting]


def _locate(cx: Context, call: Call, move: Move) -> tuple[str | None, Move]:
    """The checkout that a command acts on, if the call says, and the move as seen from its top."""
    top = call.worktree
    folder = posixpath.normpath(posixpath.join(call.cwd or top or "", move.folder))
    if top is None and folder.startswith("/"):
        # A hand-written call names at most its folder.
        roots = (repo.path for repo in cx.config.repos)
        top = next((root for root in roots if f"{folder}/".startswith(f"{root}/")), None)
    inside = posixpath.relpath(folder, top) if top and folder.startswith("/") else folder
    elsewhere = (
        inside.startswith(("/", "..", "~", "$")) or "worktrees/" in inside or move.target == "worktree"
    )
    return (folder, move.rooted("", folder)) if elsewhere else (top, move.rooted(inside, top))


def select(cx: Context, clauses: str, *values: Any) -> list[Act]:
    rows = cx.db.execute(f"SELECT * FROM work_acts {clauses}", values).fetchall()
    return sorted((_load(cx, row) for row in rows), key=lambda act: act.rank)


def _load(cx: Context, row: sqlite3.Row) -> Act:
    call, n, at, ended, _, hand, _, ran, packed = row
    hand, move = get_hand(cx, hand), Move(*orjson.loads(packed))
    party, worktree = cx.parties.name(hand.agent, hand.session), checkout_of(cx, hand.worktree, hand.session)
    return Act(call, n, at, ended, hand, party, worktree, bool(ran), move._replace(paths=tuple(move.paths)))


def acts_of(cx: Context, call: int) -> list[Act]:
    return select(cx, "WHERE call = ?", call)


def acts_in(cx: Context, repo: str | None, worktree: str | None, start: int, end: int) -> list[Act]:
    """The last acts begun between two times that may be in a checkout, oldest first."""
    newest = f"at BETWEEN ? AND ? ORDER BY at DESC, call DESC, n DESC LIMIT {MOST_ACTS}"
    if worktree is None:
        found = select(cx, f"WHERE {newest}", start, end)
    else:
        places = (name_key(worktree), 0)
        found = [
            act for place in places for act in select(cx, f"WHERE place = ? AND {newest}", place, start, end)
        ]
    near = (act for act in found if same_repo(act.hand.repo, repo) and same_repo(act.worktree, worktree))
    return sorted(near, key=lambda act: act.rank)
