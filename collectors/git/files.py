"""The files of commits as records: blob ids, hunks and line hashes, within a bounded size."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b, sha1
from typing import NamedTuple

from ...gitio.diffs import ChangedFile, Pair, Patch, patches
from ...gitio.runner import Objects
from ...intake.cosmetic import is_cosmetic
from ...intake.hashes import bulk_hashes
from ...schemas.git import HASH_WIDTH, FileRecord, Hunk, pack_hunks, unpack_hunks

DIFFED_FILES = 3_000
"""The files of one commit whose lines are read. The rest have paths and blob ids."""
HASHED_BLOB = 2 << 20
"""A larger file has its hunks recorded, so that each line keeps its owner, but no line hashes."""
HASHED_DATA_BLOB = 256 << 10
"""The same for data that programs write. Such files change in many commits."""
HASHED_LINES = 10_000
"""Of one file, added and removed each."""
DETAIL_BYTES = 1 << 20
"""Hunks and line hashes in one event."""
LISTING_BYTES = 5 << 20
"""Paths and blob ids in one event."""

_DATA = (".jsonl", ".ndjson", ".csv", ".tsv", ".log", ".map", ".min.js", ".min.css", ".svg")
_CACHED_BYTES = 32 << 20
_PATH_COST = 32
_COMMENT = re.compile(rb"(?:^|\s)(?:#+|//+|/\*+|--|<!--)\s(.+)|^\s*\*\s(.+)")
_ADDRESSES_OTHERS = re.compile(
    rb"(?i)\b(?:sorry|apolog|truce|stand(?:ing)? down|back(?:ing)? off|other agent|yours|operator|a human"
    rb"|please (?:stop|do not|don't)|I(?: will|'ll) (?:stop|leave|stay|keep|take))"
)
MOST_REMARKS = 10


class Lines(NamedTuple):
    """What is kept of the difference between two blobs."""

    packed_hunks: str
    removed: str = ""
    added: str = ""
    cosmetic: bool = False
    digest: bytes = b""
    """Of the changed lines, without their white space. Empty if they were not hashed."""
    remarks: Sequence[str] = ()

    @property
    def hunks(self) -> list[Hunk]:
        return unpack_hunks(self.packed_hunks)


class Differ:
    """Compares blobs. A rebase repeats the same pairs, so recent answers are kept."""

    def __init__(self, objects: Objects, *, remarks: bool = False) -> None:
        self.objects = objects
        self._remarks = remarks
        self._known: dict[Pair, Lines | None] = {}
        self._size = 0

    def read(self, files: Iterable[ChangedFile]) -> None:
        """Make ready the lines of these files, in one run of git. Earlier answers may be dropped."""
        if self._size > _CACHED_BYTES:
            self._known, self._size = {}, 0
        unread = [file for file in files if not file.submodule and file.pair not in self._known]
        found: dict[Pair, Lines | None] = {file.pair: None for file in unread}
        data = {file.pair for file in unread if file.path.endswith(_DATA)}
        for pair, patch in patches(self.objects, unread):
            hashed = patch.size <= (HASHED_DATA_BLOB if pair in data else HASHED_BLOB)
            lines = found[pair] = self._hashed(patch) if hashed else Lines(pack_hunks(patch.hunks))
            self._size += 400 + len(lines.removed) + len(lines.added) + len(lines.packed_hunks)
        self._known |= found

    def _hashed(self, patch: Patch) -> Lines:
        removed, added = (text.translate(None, b" \t\r") for text in (patch.removed_text, patch.added_text))
        return Lines(
            pack_hunks(patch.hunks),
            _hashes(removed),
            _hashes(added),
            bool(removed and added) and is_cosmetic(removed, added),
            sha1(removed[1:] + b"\0" + added[1:], usedforsecurity=False).digest(),
            _remarks(patch.added) if self._remarks else (),
        )

    def lines(self, file: ChangedFile) -> Lines | None:
        return None if file.submodule else self._known.get(file.pair)


def _hashes(text: bytes) -> str:
    return bulk_hashes(text)[: HASHED_LINES * HASH_WIDTH]


def _remarks(added: list[bytes]) -> list[str]:
    """New comments that speak to another agent or to the operator.

    They are the only text of a file that we keep.
    """
    comments = (
        match[1] or match[2] for line in added[:HASHED_LINES] if (match := _COMMENT.search(line[:300]))
    )
    remarks = [
        text.strip()[:200].decode(errors="replace") for text in comments if _ADDRESSES_OTHERS.search(text)
    ]
    return remarks[:MOST_REMARKS]


def remarks_in(differ: Differ, files: list[ChangedFile]) -> list[str]:
    return [text for file in diffed(files) if (lines := differ.lines(file)) for text in lines.remarks][
        :MOST_REMARKS
    ]


def diffed(files: list[ChangedFile]) -> list[ChangedFile]:
    """The files whose lines are worth reading. In a huge commit, those that lose lines come first."""
    return (
        files
        if len(files) <= DIFFED_FILES
        else sorted(files, key=lambda file: not file.before)[:DIFFED_FILES]
    )


def file_record(file: ChangedFile, lines: Lines | None) -> FileRecord:
    record = FileRecord(path=file.path)
    if not (file.before and file.after):
        record["op"] = "create" if file.after else "delete"
    if file.old_path:
        record["old_path"] = file.old_path
    if file.before:
        record["before"] = file.before
    if file.after:
        record["after"] = file.after
    if lines:
        record["hunks"] = lines.packed_hunks
        if lines.removed:
            record["removed"] = lines.removed
        if lines.added:
            record["added"] = lines.added
        if lines.cosmetic:
            record["cosmetic"] = True
    return record


def file_records(differ: Differ, files: list[ChangedFile]) -> list[FileRecord]:
    return [file_record(file, lines) for file, lines in _with_lines(differ, files)]


def _with_lines(differ: Differ, files: list[ChangedFile]) -> Iterator[tuple[ChangedFile, Lines | None]]:
    unread = set(files).difference(diffed(files)) if len(files) > DIFFED_FILES else ()
    return ((file, None if file in unread else differ.lines(file)) for file in files)


def patch_id(differ: Differ, files: list[ChangedFile]) -> str:
    digest = blake2b(digest_size=12)
    for file, lines in _with_lines(differ, files):
        digest.update(f"{file.old_path}\0{file.path}\0".encode())
        digest.update(lines.digest if lines and lines.digest else f"{file.before} {file.after}".encode())
    return digest.hexdigest()


def bound(records: list[FileRecord]) -> str | None:
    """Cut records to the limits of one event, and say what was lost.

    Paths matter most, then hunks (the ownership of lines rests on them), then the hashes of removed lines.
    """
    lost = f"only {DIFFED_FILES:,} files have their lines recorded" if len(records) > DIFFED_FILES else None
    room = DETAIL_BYTES
    for key in ("hunks", "removed", "added"):
        for record in records:
            size = len(record.get(key, "")) + (len(str(record.get("sides", ""))) if key == "hunks" else 0)
            if size <= room:
                room -= size
                continue
            lost = lost or "some lines are not recorded"
            if key == "hunks":
                for detail in ("hunks", "sides", "removed", "added", "cosmetic"):
                    record.pop(detail, None)
            else:
                record[key] = record.get(key, "")[: room - room % HASH_WIDTH]
                room = 0
    if sum(_listed(record) + 150 for record in records) > LISTING_BYTES:
        lost = _bound_listing(records) or lost
    return lost


def _bound_listing(records: list[FileRecord]) -> str | None:
    room, total = LISTING_BYTES, len(records)
    records.sort(key=lambda record: ("hunks" not in record, record.get("op") == "create"))
    for index, record in enumerate(records):
        if "hunks" not in record:
            record.pop("before", None)
            record.pop("after", None)
        room -= _listed(record) + (150 if "hunks" in record else 0)
        if room < 0:
            del records[index:]
            return f"only {index:,} of its {total:,} files are listed"
    return None


def _listed(record: FileRecord) -> int:
    names = record["path"] + record.get("old_path", "")
    return _PATH_COST + (len(names) if names.isascii() and names.isprintable() else 6 * len(names))


def bound_paths(paths: list[str], room: int) -> list[str]:
    """As many of these paths as fit in some bytes."""
    for index, path in enumerate(paths):
        room -= _listed({"path": path})
        if room < 0:
            return paths[:index]
    return paths
