"""What happened to each file: the edits that were reported, and the changes that the watcher saw."""

import sqlite3
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import orjson

from ....schemas.entry import Entry
from ....schemas.times import parse_time
from ...facts.calls.model import text
from ...facts.commits import Commit, FileChange
from ...index.context import Context, same_repo
from ...index.rows import insert_many
from ...index.spans import Span
from ...index.subjects import Timeline, instant
from ...parsing.regexes import lazy_regex
from .editors import Editor, checkout_of, get_editor, name_key, note_presence, register

_ERA = 36
"""Paths are indexed within each 2**36 microseconds (19 hours), so new rows go to few pages in a long log."""
SCHEMA = f"""
CREATE TABLE work_changes (
    id INTEGER PRIMARY KEY, seq INT, at INT, key INT, place INT, editor INT, path TEXT, op TEXT,
    before, after, added BLOB, removed BLOB, seen BLOB, settled INT);
CREATE INDEX work_changes_path ON work_changes (at >> {_ERA}, key, at, editor);
CREATE INDEX work_changes_place ON work_changes (place, at);
CREATE INDEX work_changes_time ON work_changes (at);
CREATE INDEX work_changes_seen ON work_changes (at, key, settled) WHERE seen IS NOT NULL;
CREATE INDEX work_changes_watched ON work_changes (seq) WHERE seen IS NOT NULL;
"""
"""A watched change is `settled` if no call can alter what explains it."""
HISTORY = 40
"""How many earlier changes to a file are looked at."""

Op = Literal["create", "modify", "delete"]
By = Literal["edit", "command", "git", "running", None]
Lines = frozenset[int]

_OPS: dict[str, Op] = {"c": "create", "m": "modify", "d": "delete"}
_HEX = lazy_regex(r"[0-9a-f]+")
_MOST_LINES = 2000
_LOADED = "id, seq, at, editor, path, op, before, after, added, removed, seen"
_RECORDED = "path, at, editor, seen, seq, key, place, op, before, after, added, removed"


class Seen(NamedTuple):
    """What only a watched change has. The last four fields are filled in by `explain`."""

    state: str
    since: int | None
    live: bool
    foreign: bool
    """It came during a merge or a rebase, or only the layout changed."""
    by: By = None
    """What explains it: a reported edit, a command that names the file, a git command, or the only call."""
    source: int | None = None
    """The `seq` of that edit or call."""
    suspects: tuple[str, ...] = ()
    """Where nothing explains it: the parties that were doing something which might."""
    carried: bool = False
    """It is foreign, or a git command brought it: it is nobody's new work."""


@dataclass(slots=True, eq=False)
class WorkChange:
    id: int
    seq: int
    at: int
    path: str
    editor: Editor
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
    _lines: tuple[Lines, Lines] | None = field(default=None, init=False)

    @property
    def added(self) -> Lines:
        return (self._lines or self._unpack())[0]

    @property
    def removed(self) -> Lines:
        return (self._lines or self._unpack())[1]

    def _unpack(self) -> tuple[Lines, Lines]:
        added, removed = lines_of(self.packed_added), lines_of(self.packed_removed)
        self._lines = (added - removed, removed - added) if added and removed else (added, removed)
        return self._lines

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
        return self.commit.attribution.session if self.commit else self.editor.session

    def shares_checkout(self, repo: str | None, worktree: str | None) -> bool:
        """True unless the two are known to be apart."""
        return same_repo(self.editor.repo, repo) and same_repo(self.worktree, worktree)

    @classmethod
    def of_commit(cls, commit: Commit, file: FileChange) -> "WorkChange":
        known = file.packed_hunks is not None
        added, removed = (bytes.fromhex(file.added), bytes.fromhex(file.removed)) if known else (None, None)
        if file.cosmetic:
            added = removed = b""
        editor = Editor(commit.repo, None, None, None)
        return cls(
            0, commit.seq, commit.at, file.path, editor, commit.party, None, file.op, file.before, file.after,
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
    short, long = (one, other) if len(one) < len(other) else (other, one)
    return len(short) >= 7 and len(long) in (40, 64) and long.startswith(short)


def comparable(one: str | None, other: str | None) -> bool:
    """Senders choose their own kind of hash, and two kinds say nothing about each other."""
    return len(one) == len(other) or same_blob(one, other) if one and other else False


def record(cx: Context, entries: list[Entry]) -> list[tuple[str, int, int, bytes | None]]:
    """Store `edit` and `worktree` events. Returns the `path`, `at`, `editor` and `seen` of each change."""
    rows = []
    for entry in entries:
        body = entry.body
        if entry.kind != "edit":
            rows += _watched(cx, entry)
        elif not (body["path"].startswith("/") and "seen_by" in body):  # outside the client's checkout
            editor = Editor(entry.repo, text(body.get("worktree")), entry.agent, entry.session)
            rows.append(_row(cx, entry, editor, body, body.get("op", "modify"), None))
    insert_many(cx.db, "work_changes", _RECORDED, rows)
    note_presence(cx, [(row[2], row[1]) for row in rows])
    return [row[:4] for row in rows]


def _watched(cx: Context, entry: Entry) -> Iterator[tuple]:
    body = entry.body
    editor = Editor(entry.repo, body["worktree"], None, None)
    since = parse_time(body["since"]) if "since" in body else None
    for file in body["files"]:
        foreign = bool(body.get("during") or file.get("cosmetic"))
        seen = Seen(file["state"], since, entry.observed_at is not None, foreign)
        op = "delete" if not file.get("after") else "modify" if file.get("before") else "create"
        yield _row(cx, entry, editor, file, op, orjson.dumps(tuple(seen)))


def _row(
    cx: Context, entry: Entry, editor: Editor, file: dict[str, Any], op: str, seen: bytes | None
) -> tuple:
    added, removed = _pack_lines(file.get("added")), _pack_lines(file.get("removed"))
    if file.get("cosmetic") is True:
        added = removed = b""
    path, (editor_id, place) = file["path"], register(cx, editor)
    return (
        path, entry.at, editor_id, seen, entry.seq, name_key(path), place, op[0],
        _pack_blob(file.get("before")), _pack_blob(file.get("after")), added, removed,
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
    if len(blob) % 8 or not _HEX.fullmatch(blob):
        return blob[:200]
    return bytes.fromhex(blob) if blob.strip("0") else None


def select(cx: Context, clauses: str, *values: Any) -> list[WorkChange]:
    return [_load(cx, row) for row in _rows(cx, clauses, *values)]


def _rows(cx: Context, clauses: str, *values: Any) -> list[sqlite3.Row]:
    return cx.db.execute(f"SELECT {_LOADED} FROM work_changes {clauses}", values).fetchall()


def _on_path(cx: Context, what: str, path: str, span: Span, limit: int, *, newest: bool) -> list[sqlite3.Row]:
    """Up to `limit` rows (-1 for all) that have a path's key, from the newest of a span or from the oldest."""
    way = "DESC" if newest else "ASC"
    query = (
        f"SELECT {what} FROM work_changes INDEXED BY work_changes_path"
        f" WHERE at >> {_ERA} IN (SELECT value FROM json_each(?)) AND key = ? AND at BETWEEN ? AND ?"
        f" ORDER BY at >> {_ERA} {way}, at {way}, id {way} LIMIT ?"
    )
    eras = str([*range(span[0] >> _ERA, (span[1] >> _ERA) + 1)])
    return cx.db.execute(query, (eras, name_key(path), *span, limit)).fetchall()


def _load(cx: Context, row: sqlite3.Row) -> WorkChange:
    id, seq, at, editor, path, op, before, after, added, removed, seen = row
    editor = get_editor(cx, editor)
    if seen:
        *facts, suspects, carried = orjson.loads(seen)
        seen = Seen(*facts, tuple(suspects), carried)  # type: ignore[call-arg]
    return WorkChange(
        id, seq, at, path, editor, cx.parties.name(editor.agent, editor.session),
        checkout_of(cx, editor.worktree, editor.session), _OPS[op],
        before.hex() if type(before) is bytes else before, after.hex() if type(after) is bytes else after,
        added, removed, seen,
    )  # fmt: skip


def changes_of(cx: Context, path: str, start: int, end: int) -> list[WorkChange]:
    """The last changes to a path between two times, oldest first."""
    rows = _on_path(cx, _LOADED, path, (start, end), HISTORY, newest=True)
    return [_load(cx, row) for row in reversed(rows) if row["path"] == path]


def latest_changes(cx: Context, path: str, end: int, limit: int) -> list[WorkChange]:
    """The last changes to a path before a time, however old, oldest first."""
    first, last = (
        cx.db.execute(f"SELECT {edge}(at) FROM work_changes").fetchone()[0] for edge in ("min", "max")
    )
    rows = [] if first is None else _on_path(cx, _LOADED, path, (first, min(last, end)), limit, newest=True)
    return [_load(cx, row) for row in reversed(rows) if row["path"] == path]


def changes_from(cx: Context, path: str, start: int, end: int, limit: int = -1) -> list[WorkChange]:
    """The first changes to a path between two times, oldest first."""
    rows = _on_path(cx, _LOADED, path, (start, end), limit, newest=False)
    return [_load(cx, row) for row in rows if row["path"] == path]


def editors_on(cx: Context, path: str, start: int, end: int, limit: int = HISTORY) -> list[Editor]:
    """Who made the last changes to a path between two times. It reads only the index."""
    rows = _on_path(cx, "editor", path, (start, end), limit, newest=True)
    return [get_editor(cx, id) for id in {row[0] for row in rows}]


def changes_in(
    cx: Context,
    repo: str | None,
    worktree: str | None,
    start: int,
    end: int,
    limit: int,
    *,
    paths: Callable[[str], bool] | None = None,
    party: str | None = None,
) -> list[WorkChange]:
    """The last changes between two times that may be in a checkout, oldest first.

    `paths` and `party` pick from among those.
    """
    newest = "at BETWEEN ? AND ? ORDER BY at DESC, id DESC LIMIT ?"
    if worktree is None:
        rows = _rows(cx, f"WHERE {newest}", start, end, limit)
    else:
        places = (name_key(worktree), 0)
        rows = [
            row
            for key in places
            for row in _rows(cx, f"WHERE place = ? AND {newest}", key, start, end, limit)
        ]
    if paths:
        rows = [row for row in rows if paths(row["path"])]
    if party:
        editors = {id: get_editor(cx, id) for id in {row["editor"] for row in rows}}
        own = {id for id, editor in editors.items() if cx.parties.name(editor.agent, editor.session) == party}
        rows = [row for row in rows if row["editor"] in own]
    found = (_load(cx, row) for row in rows)
    return sorted((c for c in found if c.shares_checkout(repo, worktree)), key=lambda c: (c.at, c.id))


def any_between(cx: Context, start: int, end: int) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM work_changes WHERE at BETWEEN ? AND ?", (start, end)).fetchone())


def _watched_changes(cx: Context, start: int, end: int) -> list[list[WorkChange]]:
    """The changes of each `worktree` event between two times."""
    seen = select(
        cx,
        "INDEXED BY work_changes_seen WHERE seen IS NOT NULL AND at BETWEEN ? AND ? ORDER BY seq, id",
        start,
        end,
    )
    return [list(changes) for _, changes in groupby(seen, attrgetter("seq"))]


def _watched_change(cx: Context, key: str) -> list[WorkChange] | None:
    cx.depends_on("watched_change")
    return select(cx, "WHERE seen IS NOT NULL AND seq = ? ORDER BY id", int(key[1:])) or None


WATCHED_CHANGES = Timeline(
    lambda changes: f"w{changes[0].seq}",
    _watched_change,
    lambda cx, batch: [
        one for span in batch.invalidated("watched_change") for one in _watched_changes(cx, *span)
    ],
    _watched_changes,
    lambda changes: instant(changes[0]),
)
