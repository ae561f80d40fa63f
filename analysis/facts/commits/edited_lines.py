"""The lines that each edit on record added and removed, and which edit wrote each line of a commit."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, starmap
from typing import NamedTuple

from ....intake.hashes import line_hash
from ....schemas.entry import Entry
from ....schemas.times import DAY, FOREVER, SECOND
from ...index.context import Context
from ...index.rows import insert, insert_one
from ...index.spans import Span
from ...parsing.wording import distinct
from .graph import Graph
from .model import Commit, FileChange
from .ownership import LineIndex
from .store import FILE_COLUMNS, FILES, load_file, name_key

SCHEMA = """
CREATE TABLE edited_lines (
    name INT, at INT, seq INT, path TEXT, agent TEXT, session TEXT, repo TEXT, added BLOB, removed BLOB, after INT,
    PRIMARY KEY (name, at, seq)) WITHOUT ROWID;
CREATE TABLE edit_days (day INTEGER PRIMARY KEY);
"""
# Edits are found by the file's own name, since a session may know its folder by another path.

LOOK_BACK = 30 * DAY
"""How long before a commit was authored its lines may have been written. A forge dates a squash by its merge."""
SLACK = 2 * SECOND
_MOST_EDITS = 200
_MOST_EARLIER = 30
_CONTENT = frozenset({"added", "removed", "after"})
_MOST_HASHES = 8 * 5000

Line = int
"""A line's hash; negative for its removal. `WHOLE` stands for a file whose lines say nothing or are not known."""
WHOLE: Line = 0


class LineEdit(NamedTuple):
    name: int
    at: int
    seq: int
    path: str
    agent: str | None
    session: str | None
    repo: str | None
    added: bytes
    removed: bytes
    after: int | None
    """The `blob_key` of the file as it left it."""

    @property
    def lines(self) -> set[Line]:
        return _net(self.added, self.removed)


def line_of(text: bytes) -> Line:
    return array("I", bytes.fromhex(line_hash(text)))[0]


def blob_key(blob: str | None) -> int | None:
    return name_key(blob) if blob else None


def file_name(path: str) -> int:
    return name_key(path.rpartition("/")[2])


def _packed(hashes: object) -> bytes:
    try:
        return (
            bytes.fromhex(hashes[:_MOST_HASHES]) if isinstance(hashes, str) and len(hashes) % 8 == 0 else b""
        )
    except ValueError:
        return b""


def _net(added: bytes, removed: bytes) -> set[Line]:
    """An edit gives some unchanged lines on both sides, and a diff gives moved ones so."""
    new, old = array("I", added), array("I", removed)
    if not (new and old) or set(new).isdisjoint(old):
        return {*new, *(-line for line in old)} - {0}
    counts = Counter(new)
    counts.subtract(old)
    return {line if count > 0 else -line for line, count in counts.items() if count and line}


def lines_of(file: FileChange) -> set[Line]:
    return _net(_packed(file.added), _packed(file.removed)) or (
        {WHOLE} if file.after and not file.cosmetic else set()
    )


def add_edits(cx: Context, entries: Iterable[Entry]) -> list[LineEdit]:
    edits = [
        LineEdit(file_name(body["path"]), entry.at, entry.seq, body["path"], entry.agent, entry.session, entry.repo,
                 _packed(body.get("added")), _packed(body.get("removed")), blob_key(body.get("after")))
        for entry in entries
        if (entry.session or entry.agent) and not _CONTENT.isdisjoint(body := entry.body)
    ]  # fmt: skip
    insert(cx.db, "edited_lines", edits)
    for day in {edit.at // DAY for edit in edits}:
        insert_one(cx.db, "edit_days", "IGNORE", day=day)
    return edits


def window_of(commit: Commit) -> Span:
    """When its lines can have been written. An amend keeps the author's date, and takes in later edits."""
    return min(commit.authored_at or FOREVER, commit.claimed) - LOOK_BACK, max(
        commit.authored_at or 0, commit.claimed
    ) + SLACK


def any_edits(cx: Context, start: int, end: int) -> bool:
    return bool(
        cx.db.execute(
            "SELECT 1 FROM edit_days WHERE day BETWEEN ? AND ?", (start // DAY, end // DAY)
        ).fetchone()
    )


def edits_of(cx: Context, path: str, start: int, end: int) -> Iterator[LineEdit]:
    """Newest first."""
    query = (
        f"SELECT * FROM edited_lines WHERE name = ? AND at BETWEEN ? AND ?"
        f" ORDER BY at DESC, seq DESC LIMIT {_MOST_EDITS}"
    )
    for edit in starmap(LineEdit, cx.db.execute(query, (file_name(path), start, end))):
        shorter, longer = sorted((edit.path, path), key=len)
        # A path from the top of one checkout is not the end of a longer one from the same top, as two READMEs are.
        if shorter == longer or (longer.endswith(f"/{shorter}") and ("/" in shorter or longer[0] == "/")):
            yield edit


class Sought(NamedTuple):
    """Lines and whole files, in the form that tells most quickly whether a change has none of them."""

    added: set[int]
    removed: set[int]
    blobs: set[int | None]

    @classmethod
    def of(cls, changes: Iterable[tuple[bytes, bytes, int | None]]) -> "Sought":
        added, removed, blobs = zip(*changes, strict=True)
        new, old = (set(array("I", b"".join(side))) - {0} for side in (added, removed))
        return cls(new, old, set(blobs))

    def may_be_in(self, added: bytes, removed: bytes, after: int | None) -> bool:
        return after in self.blobs or not (
            self.added.isdisjoint(array("I", added)) and self.removed.isdisjoint(array("I", removed))
        )


def credit(cx: Context, commit: Commit, file: FileChange) -> dict[Line, LineEdit]:
    """For each of a file's changed lines, the last edit before the commit that made the same change."""
    rest, found, earlier = lines_of(file), {}, _EarlierChanges(cx, commit, file.path)
    after = blob_key(file.after)
    sought = Sought.of([(_packed(file.added), _packed(file.removed), after)])
    under_each_name = (
        edits_of(cx, path, *window_of(commit)) for path in distinct([file.path, file.old_path])
    )
    for edit in chain.from_iterable(under_each_name) if rest else ():
        if not sought.may_be_in(edit.added, edit.removed, edit.after):
            continue
        if shared := rest & (edit.lines | ({WHOLE} if edit.after == after else set())):
            # An edit is committed once. The same line, added again later, is someone's new work.
            for change in earlier.since(edit.at - SLACK):
                if not shared.isdisjoint(change.lines):
                    shared -= change.lines if Graph.of(cx).reaches(commit.seq, change.seq) else set()
            found |= dict.fromkeys(shared, edit)
            if not (rest := rest - shared):
                break
    return found


@dataclass
class _Change:
    seq: int
    at: int
    """The author's date."""
    row: tuple

    @cached_property
    def lines(self) -> set[Line]:
        return lines_of(load_file(self.row))


class _EarlierChanges:
    """The changes that the commits before one made to a file, whether or not they are its ancestors."""

    def __init__(self, cx: Context, commit: Commit, path: str) -> None:
        self._cx, self._commit, self._path = cx, commit, path
        self._read: list[_Change] = []
        self._reached = FOREVER

    @cached_property
    def _rows(self) -> Iterator[tuple]:
        cx, commit = self._cx, self._commit
        query = (
            f"SELECT f.at, c.seq, coalesce(nullif(authored_at, 0), claimed), {FILE_COLUMNS} FROM {FILES}"
            " JOIN commits c ON c.seq = f.seq WHERE f.path = ? AND f.at BETWEEN ? AND ?"
            f" ORDER BY f.at DESC, f.seq DESC, f.rowid DESC LIMIT {_MOST_EARLIER}"
        )
        path = LineIndex(cx, commit.repo).find_path(self._path)
        return cx.db.execute(query, (path, window_of(commit)[0], max(commit.at, commit.claimed)))

    def since(self, at: int) -> list[_Change]:
        """Those authored from a time on. None is authored after it is committed, so no older commit is read."""
        while self._reached >= at and (row := next(self._rows, None)):
            self._reached = row[0]
            if row[1] < self._commit.seq:
                self._read.append(_Change(row[1], row[2], row[3:]))
        return [change for change in self._read if change.at >= at]
