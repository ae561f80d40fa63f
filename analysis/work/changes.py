"""What happened to each file: the edits that were reported, and the changes that the watcher saw."""

import re
import sqlite3
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import orjson

from ...schemas.entry import Entry
from ...schemas.times import parse_time
from ..commits import Commit, FileChange
from ..context import Context, same_repo
from .hands import Hand, checkout_of, get_hand, hand_id, name_key, note_presence

SCHEMA = """
CREATE TABLE work_changes (
    id INTEGER PRIMARY KEY, seq INT, at INT, key INT, place INT, hand INT, path TEXT, op TEXT,
    before, after, added BLOB, removed BLOB, seen BLOB);
CREATE INDEX work_changes_path ON work_changes (key, at, hand);
CREATE INDEX work_changes_place ON work_changes (place, at);
CREATE INDEX work_changes_time ON work_changes (at);
CREATE INDEX work_changes_seen ON work_changes (at) WHERE seen IS NOT NULL;
"""
HISTORY = 40
"""How many earlier changes to a file are looked at."""

Op = Literal["create", "modify", "delete"]
Lines = frozenset[int]

_OPS: dict[str, Op] = {"c": "create", "m": "modify", "d": "delete"}
_HEX = re.compile(r"(?:[0-9a-f]{8})+")
_MOST_LINES = 2000


class Seen(NamedTuple):
    """What only a watched change has. The last four fields are filled in by `explain`."""

    state: str
    since: int | None
    live: bool
    foreign: bool
    """It came during a merge or a rebase, or only the layout changed."""
    by: Literal["edit", "command", "git", "running", None] = None
    """What explains it: a reported edit, a command that names the file, a git command, or the only call."""
    source: int | None = None
    """The `seq` of that edit or call."""
    suspects: tuple[str, ...] = ()
    """Where nothing explains it: the parties that were doing something which might."""
    carried: bool = False
    """It is foreign, or a git command brought it: it is nobody's new work."""


@dataclass
class Change:
    id: int
    seq: int
    at: int
    path: str
    hand: Hand
    party: str | None
    worktree: str | None
    op: Op
    before: str | None
    after: str | None
    packed_added: bytes | None
    packed_removed: bytes | None
    """With `packed_added`: line hashes. None if the source did not say."""
    seen: Seen | None = None
    commit: Commit | None = None

    @cached_property
    def added(self) -> Lines:
        return lines_of(self.packed_added) - lines_of(self.packed_removed)

    @cached_property
    def removed(self) -> Lines:
        return lines_of(self.packed_removed) - lines_of(self.packed_added)

    @property
    def cleans(self) -> bool:
        """After it, the file no longer differs from HEAD."""
        return self.seen is not None and self.seen.state != "dirty"

    @property
    def is_work(self) -> bool:
        return not self.cleans and not (self.seen and self.seen.carried)

    @property
    def is_cosmetic(self) -> bool:
        return self.packed_added == self.packed_removed == b""

    @property
    def found(self) -> str | None:
        """The blob before it: "" where there was no file, and None where the source did not say."""
        return "" if self.op == "create" else self.before

    @property
    def left(self) -> str | None:
        return "" if self.op == "delete" else self.after

    @property
    def session(self) -> str | None:
        return self.commit.attribution.session if self.commit else self.hand.session

    def shares_checkout(self, repo: str | None, worktree: str | None) -> bool:
        """True unless the two are known to be apart."""
        return same_repo(self.hand.repo, repo) and same_repo(self.worktree, worktree)

    @classmethod
    def of_commit(cls, commit: Commit, file: FileChange) -> "Change":
        known = file.packed_hunks is not None
        added, removed = (bytes.fromhex(side) if known else None for side in (file.added, file.removed))
        if file.cosmetic:
            added = removed = b""
        hand = Hand(commit.repo, None, None, None)
        return cls(
            0, commit.seq, commit.at, file.path, hand, commit.party, None, file.op, file.before, file.after,
            added, removed, commit=commit,
        )  # fmt: skip


def lines_of(packed: bytes | None) -> Lines:
    """The hashes of the lines that say something. A trivial line's hash is 0."""
    return frozenset(filter(None, array("I", packed))) if packed else frozenset()


def same_blob(one: str | None, other: str | None) -> bool:
    """Whether two content hashes are known to be equal. A git id may be cut short."""
    if not one or not other:
        return False
    if len(one) == len(other):
        return one == other
    short, long = sorted((one, other), key=len)
    return len(short) >= 7 and len(long) in (40, 64) and long.startswith(short)


def comparable(one: str | None, other: str | None) -> bool:
    """Senders choose their own kind of hash, and two kinds say nothing about each other."""
    return bool(one and other) and ((len(one or "") == len(other or "")) or same_blob(one, other))


def record(cx: Context, entries: list[Entry]) -> list[tuple[str, int, int]]:
    """Store `edit` and `worktree` events. Returns the path, time and hand of each change."""
    rows = [row for entry in entries for row in (_edit if entry.kind == "edit" else _watched)(cx, entry)]
    cx.db.executemany(f"INSERT INTO work_changes VALUES (NULL, {', '.join('?' * 12)})", rows)
    note_presence(cx, [(row[4], row[1]) for row in rows])
    return [(row[5], row[1], row[4]) for row in rows]


def _edit(cx: Context, entry: Entry) -> Iterator[tuple]:
    body = entry.body
    if body["path"].startswith("/") and "seen_by" in body:
        return  # outside any checkout that the client named
    worktree = body.get("worktree")
    hand = Hand(entry.repo, worktree if isinstance(worktree, str) else None, entry.agent, entry.session)
    yield _row(cx, entry, hand, body, body.get("op", "modify"), None)


def _watched(cx: Context, entry: Entry) -> Iterator[tuple]:
    body = entry.body
    hand = Hand(entry.repo, body["worktree"], None, None)
    since = parse_time(body["since"]) if "since" in body else None
    for file in body["files"]:
        foreign = bool(body.get("during") or file.get("cosmetic"))
        seen = Seen(file["state"], since, entry.observed_at is not None, foreign)
        op = "delete" if not file.get("after") else "modify" if file.get("before") else "create"
        yield _row(cx, entry, hand, file, op, orjson.dumps(tuple(seen)))


def _row(cx: Context, entry: Entry, hand: Hand, file: dict[str, Any], op: str, seen: bytes | None) -> tuple:
    added, removed = _pack_lines(file.get("added")), _pack_lines(file.get("removed"))
    if file.get("cosmetic") is True:
        added = removed = b""
    path = file["path"]
    return (
        entry.seq, entry.at, name_key(path), name_key(hand.worktree), hand_id(cx, hand), path, op[0],
        _pack_blob(file.get("before")), _pack_blob(file.get("after")), added, removed, seen,
    )  # fmt: skip


def _pack_lines(hashes: Any) -> bytes | None:
    if type(hashes) is not str or len(hashes) % 8:
        return None
    try:
        packed = bytes.fromhex(hashes[: 8 * _MOST_LINES])
    except ValueError:
        return None
    return None if len(packed) % 4 else packed


def _pack_blob(blob: str | None) -> bytes | str | None:
    if not blob:
        return None
    blob = blob.lower()
    if not _HEX.fullmatch(blob):
        return blob[:200]
    return bytes.fromhex(blob) if blob.strip("0") else None


def select(cx: Context, clauses: str, *values: Any) -> list[Change]:
    return [
        _load(cx, row) for row in cx.db.execute(f"SELECT * FROM work_changes {clauses}", values).fetchall()
    ]


def _load(cx: Context, row: sqlite3.Row) -> Change:
    id, seq, at, _, _, hand, path, op, before, after, added, removed, seen = row
    hand = get_hand(cx, hand)
    if seen:
        *facts, suspects, carried = orjson.loads(seen)
        seen = Seen(*facts, tuple(suspects), carried)  # type: ignore[call-arg]
    return Change(
        id, seq, at, path, hand, cx.parties.name(hand.agent, hand.session),
        checkout_of(cx, hand.worktree, hand.session), _OPS[op],
        before.hex() if type(before) is bytes else before, after.hex() if type(after) is bytes else after,
        added, removed, seen,
    )  # fmt: skip


def changes_of(cx: Context, path: str, start: int, end: int, limit: int = HISTORY) -> list[Change]:
    """The last changes to a path between two times, oldest first."""
    clauses = "WHERE key = ? AND at BETWEEN ? AND ? AND path = ? ORDER BY at DESC, id DESC LIMIT ?"
    return select(cx, clauses, name_key(path), start, end, path, limit)[::-1]


def hands_on(cx: Context, path: str, start: int, middle: int, end: int) -> list[Hand]:
    """Who made the changes to a path from `middle` on, or the last before it. It reads only the index."""
    query = (
        "SELECT hand FROM work_changes WHERE key = ?1 AND at BETWEEN ?3 AND ?4 UNION SELECT hand FROM"
        " (SELECT hand FROM work_changes WHERE key = ?1 AND at >= ?2 AND at < ?3 ORDER BY at DESC LIMIT ?5)"
    )
    return [
        get_hand(cx, row[0]) for row in cx.db.execute(query, (name_key(path), start, middle, end, HISTORY))
    ]


def changes_in(
    cx: Context, repo: str | None, worktree: str | None, start: int, end: int, limit: int
) -> list[Change]:
    """The last changes between two times that may be in a checkout, oldest first."""
    newest = "at BETWEEN ? AND ? ORDER BY at DESC, id DESC LIMIT ?"
    if worktree is None:
        found = select(cx, f"WHERE {newest}", start, end, limit)
    else:
        places = (name_key(worktree), 0)
        found = [
            c
            for place in places
            for c in select(cx, f"WHERE place = ? AND {newest}", place, start, end, limit)
        ]
    return sorted((c for c in found if c.shares_checkout(repo, worktree)), key=lambda c: (c.at, c.id))


def any_between(cx: Context, start: int, end: int) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM work_changes WHERE at BETWEEN ? AND ?", (start, end)).fetchone())
