"""Files as people save them: any encoding, gzip, JSON Lines, one JSON value, or several."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

import orjson

from ..schemas.delivery import Reject
from ..schemas.errors import BadInput, TooLarge
from ..schemas.limits import MAX_DOCUMENT, MAX_LINE, size_text

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_HEAD = 64 * 1024
_GAP = re.compile(r"[\s,\ufeff\x1a]*")


def _windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 were most likely saved by a Windows program."""
    assert isinstance(error, UnicodeDecodeError)
    bad = error.object[error.start : error.end]
    return (bad.decode("cp1252", "replace") if error.encoding.startswith("utf-8") else "\ufffd"), error.end


codecs.register_error("turfwatch", _windows_1252)


def encoding_of(head: bytes) -> str:
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    if len(head) >= 4 and head[1] == head[3] == 0 and head[0] and head[2]:
        return "utf-16-le"
    if len(head) >= 4 and head[0] == head[2] == 0 and head[1] and head[3]:
        return "utf-16-be"
    return "utf-8"


def decode(data: bytes) -> str:
    """Text from bytes in any common encoding, with every line ending as a newline."""
    return data.decode(encoding_of(data), "turfwatch").replace("\r\n", "\n").replace("\r", "\n")


def parse_line(text: str, where: str) -> Any:
    """The JSON value on one line, or a Reject."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        try:
            # What a writer that is not strict leaves: a trailing comma, half a surrogate pair, NaN.
            loose = json.loads(
                text.strip("\ufeff\x1a\0 \t\r\n,"), strict=False, parse_constant=lambda _: None
            )
            return orjson.loads(json.dumps(loose, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            return Reject(where, f"not valid JSON ({error.msg}, at character {error.pos + 1})", text.strip())


@dataclass
class Document:
    """A file, or bytes that stand for one. It can be read more than once."""

    name: str
    path: Path | None = None
    content: bytes | None = None

    def _open(self) -> IO[bytes]:
        try:
            stream = (
                self.path.open("rb")
                if self.content is None and self.path
                else io.BytesIO(self.content or b"")
            )
        except OSError as error:
            raise BadInput(f"Cannot read {self.name}: {error.strerror}.") from None
        zipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        if not zipped:
            return stream
        unzipped = gzip.GzipFile(fileobj=stream)
        unzipped.myfileobj = stream  # type: ignore[assignment] - closes the file with its reader
        return unzipped  # type: ignore[return-value]

    def _read(self, most: int) -> bytes:
        try:
            with self._open() as stream:
                return stream.read(most)
        except (OSError, EOFError, zlib.error) as error:
            raise BadInput(f"Cannot read {self.name}: {error}.") from None

    @cached_property
    def head(self) -> bytes:
        """The first bytes, after gzip."""
        return self._read(_HEAD)

    def data(self) -> bytes:
        """All the bytes, after gzip."""
        data = self._read(MAX_DOCUMENT + 1)
        if len(data) > MAX_DOCUMENT:
            raise TooLarge(
                f"{self.name} is over {size_text(MAX_DOCUMENT)}, the limit for all but JSON Lines."
            )
        return data

    def text(self) -> str:
        return decode(self.data())

    def lines(self) -> Iterator[tuple[int, str | Reject]]:
        """Each line that is not blank, with its number. Memory stays bounded."""
        try:
            with io.TextIOWrapper(self._open(), encoding_of(self.head), "turfwatch") as stream:
                number = 0
                while line := stream.readline(MAX_LINE + 1):
                    number += 1
                    if len(line) > MAX_LINE:
                        yield (
                            number,
                            Reject(f"{self.name}:{number}", f"longer than {size_text(MAX_LINE)}", line),
                        )
                        while line and not line.endswith("\n"):
                            line = stream.readline(MAX_LINE)
                    elif line[0] == "{" or line.strip("\ufeff\x1a\0 \t\n\xa0"):
                        yield number, line
        except (OSError, EOFError, zlib.error) as error:
            yield 0, Reject(self.name, f"cannot be read to its end ({error})")

    def values(self) -> Iterator[tuple[str, Any]]:
        """Each JSON value with its place, or a Reject in its stead. An array gives its items."""
        lines = self.lines()
        first = next(lines, None)
        if first is None:
            return
        if self._spans_lines(first[1]) and (whole := self._whole_values()) is not None:
            found = iter(whole)
        else:
            found = (
                (where, parse_line(line, where) if isinstance(line, str) else line)
                for number, line in chain([first], lines)
                for where in [f"{self.name}:{number}"]
            )
        for where, value in found:
            if isinstance(value, list):
                yield from ((f"{where}, item {n}", item) for n, item in enumerate(value, 1))
            else:
                yield where, value

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The first few JSON objects, by which a format is recognised."""
        if not self.head.decode(encoding_of(self.head), "ignore").count("{"):
            return []
        values = (value for _, (_, value) in zip(range(20), self.values(), strict=False))
        return [value for value in values if isinstance(value, dict)]

    def _spans_lines(self, line: str | Reject) -> bool:
        return isinstance(line, Reject) or (
            line.lstrip()[:1] in "[{" and isinstance(parse_line(line, ""), Reject)
        )

    def _whole_values(self) -> list[tuple[str, Any]] | None:
        """The document as JSON values one after another, or None if it is not that."""
        try:
            text = self.text()
        except TooLarge:
            if self.head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"["):
                raise
            return None
        try:
            return [(f"{self.name}:1", orjson.loads(text))]
        except orjson.JSONDecodeError:
            return self._several_values(text)

    def _several_values(self, text: str) -> list[tuple[str, Any]] | None:
        decoder, found, at, line = json.JSONDecoder(strict=False), [], 0, 1
        while (start := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", at, start)
            try:
                _, at = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                return None
            found.append((f"{self.name}:{line}", parse_line(text[start:at], f"{self.name}:{line}")))
            line += text.count("\n", start, at)
        return found
