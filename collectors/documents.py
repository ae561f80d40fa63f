"""Files as people save them: any encoding, gzip or zstd, JSON Lines, one JSON value, or several."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from ..schemas.delivery import Reject
from ..schemas.errors import BadInput, TooLarge
from ..schemas.limits import MAX_DOCUMENT, MAX_LINE, MAX_UNREADABLE, MAX_VALUES, size_text
from .texts import (
    BLANKS,
    COMMENT,
    OR_WINDOWS_1252,
    Indented,
    decode,
    has_too_many_values,
    holds_no_value,
    is_comment,
    opens_a_document,
    parse_line,
)

_HEAD = 64 * 1024
_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_TWO_JSON_LINES = re.compile(r"^\{.*\}\n\{.*\}$", re.MULTILINE)
_ZSTD, _GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
READ_ERRORS = (OSError, EOFError, zlib.error)


def is_packed(content: bytes) -> bool:
    return content.startswith((_ZSTD, _GZIP))


def unpacked(stream: IO[bytes]) -> IO[bytes]:
    """The stream's content, through gzip or zstd if it begins as they do."""
    mark = stream.read(4)
    stream.seek(0)
    if mark == _ZSTD:
        import pyarrow  # slow to import, and seldom needed

        return io.BufferedReader(pyarrow.CompressedInputStream(stream, "zstd"))
    return gzip.GzipFile(fileobj=stream) if mark.startswith(_GZIP) else stream  # type: ignore[return-value]


@dataclass
class Document:
    """A file, or bytes that stand for one. It can be read more than once."""

    name: str
    path: Path | None = None
    content: bytes | None = None
    first_line: int = 1
    """The number of its first line, where it is a piece of a longer stream."""

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            in_memory = self.path is None or self.content is not None
            stream = io.BytesIO(self.content or b"") if in_memory else open(self.path or "", "rb")  # noqa: SIM115
        except OSError as error:
            raise BadInput(f"Cannot read {self.name}: {error.strerror}.") from None
        with stream:
            yield unpacked(stream)

    def _read(self, most: int) -> bytes:
        try:
            with self._open() as stream:
                return stream.read(most)
        except READ_ERRORS as error:
            raise BadInput(f"Cannot read {self.name}: {error}.") from None

    @cached_property
    def head(self) -> bytes:
        """The first bytes, unpacked."""
        return self._read(_HEAD)

    @cached_property
    def head_text(self) -> str:
        return decode(self.head).lstrip(BLANKS)

    def start(self, most: int) -> str:
        """The text of the first bytes."""
        return decode(self._read(most))

    def forget(self) -> None:
        """Let go of what was read to recognise it, so that thousands of files can wait their turn."""
        for name in ("head", "head_text", "sample"):
            self.__dict__.pop(name, None)

    def data(self, most: int = MAX_DOCUMENT) -> bytes:
        """All the bytes, unpacked."""
        data = self._read(most + 1)
        if len(data) > most:
            raise TooLarge(f"{self.name} is over {size_text(most)}, the limit for what is read whole.")
        return data

    def text(self) -> str:
        return decode(self.data())

    def lines(self) -> Iterator[tuple[int, str | Reject]]:
        """Each line with its number. Memory stays bounded."""
        encoding = json.detect_encoding(self.head)
        try:
            with self._open() as raw, io.TextIOWrapper(raw, encoding, OR_WINDOWS_1252) as stream:
                number = self.first_line
                while line := stream.readline(MAX_LINE + 1):
                    if len(line) <= MAX_LINE:
                        yield number, line.removeprefix("\ufeff")  # files that were joined have a mark each
                    else:
                        yield number, self._too_long(number, line)
                        while line and not line.endswith("\n"):
                            line = stream.readline(MAX_LINE)
                    number += 1
        except READ_ERRORS as error:
            yield 0, Reject(self.name, f"cannot be read to its end ({error})")

    def _too_long(self, number: int, text: str) -> Reject:
        return Reject(f"{self.name}:{number}", f"longer than {size_text(MAX_LINE)}", text)

    def values(self) -> Iterator[tuple[str, Any]]:
        """Each JSON value with its place, or a Reject in its stead. An array gives its items."""
        whole = self._whole_values() if self._may_span_lines() else None
        unreadable = 0
        for where, value in self._values_by_line() if whole is None else whole:
            if type(value) is list:
                yield from ((f"{where}, item {n}", item) for n, item in enumerate(value, 1))
                continue
            yield where, value
            unreadable = unreadable + 1 if type(value) is Reject else 0
            if unreadable == MAX_UNREADABLE:
                raise BadInput(f"{where}: {unreadable:,} lines in a row are not JSON; the rest is not read.")

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The first few JSON objects, by which a format is recognised."""
        if "{" not in self.head_text:
            return []
        return [value for _, value in islice(self.values(), 20) if isinstance(value, dict)]

    def _values_by_line(self) -> Iterator[tuple[str, Any]]:
        lines = self.lines()
        while entry := next(lines, None):
            number, line = entry
            where = f"{self.name}:{number}"
            if isinstance(line, Reject):
                yield where, line
            elif line.startswith('{"'):
                yield where, parse_line(line, where)
            else:
                # An indented object that is never closed ends where the next value begins.
                while isinstance(line, str) and Indented.opens(line):
                    value, (number, line) = self._indented(number, line, lines)
                    yield where, value
                    where = f"{self.name}:{number}"
                if isinstance(line, Reject):
                    yield where, line
                elif not holds_no_value(line):
                    yield where, parse_line(line, where)

    def _indented(
        self, number: int, opening: str, lines: Iterator[tuple[int, str | Reject]]
    ) -> tuple[Any, tuple[int, str | Reject]]:
        """The object that opens here, and the line after it."""
        block, text, following = Indented(opening), io.StringIO(), (0, "")
        text.write(opening)
        for entry in lines:
            if isinstance(entry[1], Reject) or not block.takes(entry[1]):
                following = entry
                break
            if text.tell() <= MAX_LINE:
                text.write("\n" if COMMENT.match(entry[1]) else entry[1])
        if text.tell() > MAX_LINE:
            return self._too_long(number, text.getvalue()), following
        return parse_line(text.getvalue(), f"{self.name}:{number}"), following

    def _may_span_lines(self) -> bool:
        """Whether it opens with JSON that its first line does not finish, and is not JSON Lines further on."""
        lines = (line for _, line in self.lines() if isinstance(line, Reject) or not is_comment(line))
        first = next(lines, "")
        if isinstance(first, Reject):
            return first.text.lstrip(BLANKS).startswith(("[", "{"))
        return opens_a_document(first) and not _TWO_JSON_LINES.search(self.head_text)

    def _whole_values(self) -> list[tuple[str, Any]] | None:
        """The document as JSON values one after another, or None if it has to be read line by line."""
        try:
            text = self.text()
            if has_too_many_values(text):
                raise TooLarge(f"{self.name} has over {MAX_VALUES:,} values; write it as JSON Lines.")
        except TooLarge:
            if self.head_text.startswith("[") and "\n" not in self.head_text.rstrip():
                raise
            return None
        try:
            return [(f"{self.name}:{self.first_line}", orjson.loads(text))]
        except orjson.JSONDecodeError:
            return self._several_values(COMMENT.sub("", text))

    def _several_values(self, text: str) -> list[tuple[str, Any]] | None:
        decoder, found, at, line = json.JSONDecoder(strict=False), [], 0, self.first_line
        while (start := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", at, start)
            try:
                _, at = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                return None
            found.append((f"{self.name}:{line}", parse_line(text[start:at], f"{self.name}:{line}")))
            line += text.count("\n", start, at)
        return found
