"""Follows the JSON Lines files of a bus.

A file is known by its inode and by what it held when last read. So it is followed through a rename,
a copy or an editor's save, and is read from the top again once it has been truncated or rewritten.
"""

import codecs
import glob
import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from stat import S_ISREG
from typing import IO, NamedTuple
from zlib import crc32

from ..schemas.config.buses import BusConfig
from ..schemas.delivery import Batch, Record, Reject
from ..schemas.limits import MAX_LINE, MIB, size_text
from ..schemas.times import MINUTE
from .base import Collector, Setup, Watch
from .lines import add_value
from .texts import BLANKS, Indented, decode, holds_no_value, parse_line

_CHUNK = 2 * MIB
_SAMPLE = 512
_BARE_RETURN = re.compile(rb"\r(?=\{)")
NO_FILE = "There is no file"
_COUNTER, _LOOKED = "files", "looked"


@dataclass(frozen=True)
class Mark:
    """How far one file has been read."""

    number: int
    """Counts the files of this bus, so that equal lines of two files are two events."""
    path: str
    offset: int = 0
    line: int = 0
    check: int = 0
    """A checksum of the first bytes and of those just before `offset`."""
    overlong: bool = False
    """`offset` is inside a line that was rejected for its length."""


def collectors(setup: Setup) -> list[Collector]:
    return [FileBus(setup, bus) for bus in setup.config.buses if "://" not in bus.source]


def matching(pattern: str) -> list[str]:
    """The files that a configured path or glob names."""
    if os.path.isfile(pattern):
        return [pattern]
    return sorted(glob.glob(pattern, recursive=True, include_hidden=True))


def watch_for(pattern: str) -> Watch:
    fixed = Path(re.split(r"[*?\[]", pattern)[0] + "x").parent
    return Watch(fixed, recursive=fixed != Path(pattern).parent)


def _checksum(file: IO[bytes], offset: int) -> int:
    head = os.pread(file.fileno(), min(offset, _SAMPLE), 0)
    tail = os.pread(file.fileno(), min(offset, _SAMPLE), max(0, offset - _SAMPLE))
    return crc32(tail, crc32(head))


class FileBus(Collector):
    interval = 1.0

    def __init__(self, setup: Setup, bus: BusConfig) -> None:
        super().__init__(setup, f"bus:{bus.source}")
        self._bus = bus
        self._pattern = os.path.join(bus.source, "*.jsonl") if os.path.isdir(bus.source) else bus.source
        self._unchanged: dict[str, tuple[int, int]] = {}

    def watches(self) -> list[Watch]:
        return [watch_for(self._pattern)]

    def poll(self, *, live: bool) -> Iterator[Batch]:
        began = self.setup.clock()
        marks = {inode: Mark(**mark) for inode, mark in self.position.items() if isinstance(mark, dict)}
        files = self._files(marks)
        self.missing = None if files else f"{NO_FILE} {self._pattern}."
        changed = {
            inode: (path, status)
            for inode, (path, status) in files.items()
            if self._unchanged.get(inode) != (status.st_size, status.st_mtime_ns)
        }
        kept = {
            inode
            for inode in files
            if inode in marks and (inode not in changed or self._fits(files[inode][0], marks[inode]))
        }
        # Marks whose file is gone or holds something else now: their content may have moved to another file.
        vacant = sorted(
            (mark for inode, mark in marks.items() if inode not in kept), key=lambda mark: -mark.offset
        )
        for inode, (path, status) in sorted(
            changed.items(), key=lambda item: (item[0] not in kept, item[1][1].st_mtime_ns)
        ):
            mark = (
                marks[inode]
                if inode in kept
                else next((m for m in vacant if m.offset and self._fits(path, m)), None)
            )
            if mark in vacant:
                vacant.remove(mark)
            yield from self._read(inode, path, mark, live)
            self._unchanged[inode] = (status.st_size, status.st_mtime_ns)
        gone = dict.fromkeys(marks.keys() - files.keys())
        self._unchanged = {inode: seen for inode, seen in self._unchanged.items() if inode in files}
        if gone or changed or began - (self.last_look(_LOOKED) or 0) > 5 * MINUTE:
            yield Batch(self.source, position={**gone, _LOOKED: began})

    def _files(self, marks: dict[str, Mark]) -> dict[str, tuple[str, os.stat_result]]:
        """By inode: the files that match, and known files that were rotated to a name that does not."""

        def by_inode(paths: list[str]) -> Iterator[tuple[str, tuple[str, os.stat_result]]]:
            for path in paths:
                try:
                    status = os.stat(path)
                except OSError:
                    continue
                if S_ISREG(status.st_mode) and not path.endswith((".gz", ".zst", ".bz2", ".xz")):
                    yield f"{status.st_dev}:{status.st_ino}", (path, status)

        files = dict(by_inode(matching(self._pattern)))
        for folder in {os.path.dirname(mark.path) for inode, mark in marks.items() if inode not in files}:
            for inode, found in by_inode(glob.glob(os.path.join(glob.escape(folder), "*"))):
                if (
                    inode in marks
                    and inode not in files
                    and marks[inode].offset
                    and self._fits(found[0], marks[inode])
                ):
                    files[inode] = found
        return files

    def _fits(self, path: str, mark: Mark) -> bool:
        try:
            with open(path, "rb") as file:
                return (
                    os.fstat(file.fileno()).st_size >= mark.offset
                    and _checksum(file, mark.offset) == mark.check
                )
        except FileNotFoundError:
            return False

    def _read(self, inode: str, path: str, mark: Mark | None, live: bool) -> Iterator[Batch]:
        saved = self.position.get(inode)
        mark = replace(mark, path=path) if mark else Mark(self.position.get(_COUNTER, 0) + 1, path)
        try:
            file = open(path, "rb")  # noqa: SIM115 - closed below
        except FileNotFoundError:
            return
        with file:
            while True:
                batch = Batch(self.source, trusted=self._bus.trusted)
                mark = self._take_lines(file, mark, batch, live)
                if asdict(mark) == saved:
                    return
                saved = asdict(mark)
                batch.position = {inode: saved, _COUNTER: max(mark.number, self.position.get(_COUNTER, 0))}
                yield batch

    def _take_lines(self, file: IO[bytes], mark: Mark, batch: Batch, live: bool) -> Mark:
        """Put the next whole lines into a batch, and return the mark after them."""
        encoding = _line_encoding(os.pread(file.fileno(), 4, 0))
        for size in (_CHUNK, MAX_LINE + 8):
            data = os.pread(file.fileno(), size, mark.offset)
            *pieces, rest = _pieces(data, encoding)
            if pieces or len(data) < size:
                break
        offset, number, overlong = mark.offset, mark.line, mark.overlong
        seen = Record(None, self.setup.clock()) if live else Record(None, after=self.last_look(_LOOKED))
        for piece in [*pieces, rest]:
            whole, text = piece is not rest, piece.text.strip(BLANKS)
            seen.where, seen.key = f"{mark.path}:{number + 1}", f"{mark.number}:{offset}:{crc32(piece.raw)}"
            if len(piece.raw) > MAX_LINE and not overlong:
                batch.rejects.append(Reject(seen.where, f"longer than {size_text(MAX_LINE)}", text))
                overlong = True
            elif not overlong and not holds_no_value(text):
                value = parse_line(text, seen.where)
                if not whole and not isinstance(value, dict | list):
                    break  # half written: the rest will come
                add_value(batch, value, seen, self._bus)
            elif not overlong and not whole:
                break
            offset, number, overlong = offset + piece.size, number + piece.lines, overlong and not whole
        return replace(mark, offset=offset, line=number, overlong=overlong, check=_checksum(file, offset))


def _line_encoding(head: bytes) -> str:
    """A line from the middle of a file has no byte-order mark, so its codec must name the byte order."""
    encoding = json.detect_encoding(head).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return f"{encoding}-le" if head.startswith(codecs.BOM_LE) else f"{encoding}-be"
    return encoding


class _Piece(NamedTuple):
    """One line, or the lines of one indented object."""

    raw: bytes
    text: str
    size: int
    """Its bytes with the newline after it."""
    lines: int


def _pieces(data: bytes, encoding: str) -> list[_Piece]:
    """The last is what has no end yet, and may be empty."""
    newline = "\n".encode(encoding)
    lines, pieces, start = _split(data[: len(data) - len(data) % len(newline)], newline), [], 0
    texts = [decode(line, encoding).rstrip("\n") for line in lines]
    while start < len(lines):
        end = start + 1
        if Indented.opens(texts[start]):
            block = Indented(texts[start])
            while end < len(lines) and block.takes(texts[end]):
                end += 1
        raw, ended = newline.join(lines[start:end]), end < len(lines)
        text = "\n".join(texts[start:end])
        if ended:
            pieces.append(_Piece(raw, text, len(raw) + len(newline), end - start))
        else:
            pieces.append(_Piece(raw, text, len(raw), end - start - 1))
        start = end
    return pieces


def _split(data: bytes, newline: bytes) -> list[bytes]:
    width = len(newline)
    if width == 1:
        return _BARE_RETURN.sub(newline, data).split(newline)
    # In UTF-16 the two bytes of a newline can also be the halves of two other characters.
    ends = [at for at in range(0, len(data), width) if data[at : at + width] == newline]
    return [data[start + width : end] for start, end in zip([-width, *ends], [*ends, len(data)], strict=True)]
