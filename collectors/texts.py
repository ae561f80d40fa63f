"""From bytes to text, and from one text to its JSON or TOML value."""

import codecs
import json
import re
from typing import Any

import orjson

from ..schemas.delivery import Reject
from ..schemas.errors import BadInput, TooLarge
from ..schemas.limits import MAX_TOML, MAX_VALUES, size_text

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")
BLANKS = "\ufeff\x1a\0 \t\r\n\xa0"
REMARK = re.compile(r"^[ \t]*+(?:```\w*+[ \t]*$|(?://|# ).*)", re.MULTILINE)
"""A comment, or the fence of a block that was copied from Markdown."""


def encoding_of(head: bytes) -> str:
    """The encoding of the bytes that begin so. It leaves a byte-order mark in the text."""
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    if len(head) >= 4 and head[1] == head[3] == 0 and head[0] and head[2]:
        return "utf-16-le"
    if len(head) >= 4 and head[0] == head[2] == 0 and head[1] and head[3]:
        return "utf-16-be"
    return "utf-8"


def error_handler(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "replace"


def mended(text: str) -> str:
    """Bytes that are not UTF-8 were most likely saved by a Windows program."""
    return text if text.isascii() or not _NOT_UTF_8.search(text) else text.translate(_WINDOWS_1252)


def decode(data: bytes, encoding: str | None = None) -> str:
    """Text from bytes in any common encoding, with every line ending as a newline."""
    encoding = encoding or encoding_of(data)
    text = mended(data.decode(encoding, error_handler(encoding))).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_toml(text: str, name: str) -> dict[str, Any]:
    import tomllib

    # The parser needs time and memory by the square of the dots in a key.
    if len(text) > MAX_TOML or re.search(r"(?m)^[^=#\n.]*+(?:\.[^=#\n.]*+){500}", text):
        raise TooLarge(f"{name} is over {size_text(MAX_TOML)}, or has a key of over 500 parts.")
    try:
        return tomllib.loads(REMARK.sub(lambda line: "" if "```" in line[0] else line[0], text))
    except RecursionError:
        raise BadInput(f"{name} is nested too deeply.") from None
    except ValueError as error:
        hint = "; write a path with backslashes in single quotes" if re.search(r'"[A-Z]:\\\w', text) else ""
        hint = hint or ("; it has curly quotes or no-break spaces" if re.search("[“”\xa0]", text) else "")
        raise BadInput(f"{name} is not valid TOML: {error}{hint}.") from None


def has_too_many_values(text: str | bytes) -> bool:
    """Counts marks inside strings too, which prose has far too few of to matter."""
    if len(text) <= MAX_VALUES:
        return False
    return sum(map(text.count, "{[,") if isinstance(text, str) else map(text.count, b"{[,")) > MAX_VALUES


def parse_line(text: str, where: str) -> Any:
    """The one JSON value in a text, or a Reject."""
    if len(text) > MAX_VALUES and has_too_many_values(text):
        return Reject(where, f"made of over {MAX_VALUES:,} values", text)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        try:
            # What a writer that is not strict leaves: a trailing comma, half a surrogate pair, NaN.
            loose = json.loads(text.strip(BLANKS + ","), strict=False, parse_constant=lambda _: None)
            return orjson.loads(json.dumps(loose, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            below = text.count("\n", 0, min(error.pos, len(text.rstrip())))
            place = f"in line {below + 1} of the value" if below else f"at character {error.pos + 1}"
            return Reject(where, f"not valid JSON ({error.msg}, {place})", text.strip())


def holds_no_value(line: str) -> bool:
    """A blank line, a remark, or a bracket of the array whose items stand on the other lines."""
    return line.strip(BLANKS) in ("[", "]", ",") or is_remark(line)


class Indented:
    """An object that a pretty-printer wrote over several lines: `{`, deeper lines, and then `}`."""

    def __init__(self, opening: str) -> None:
        self._indent = opening.lstrip("\ufeff").partition("{")[0]
        self.closed = False

    @staticmethod
    def opens(line: str) -> bool:
        return line.strip(BLANKS) == "{"

    def takes(self, line: str) -> bool:
        """Whether the next line belongs to it."""
        if self.closed:
            return False
        self.closed = line.startswith(self._indent + "}")
        return self.closed or line.startswith((self._indent + " ", self._indent + "\t")) or not line.strip()


def is_remark(line: str) -> bool:
    """A blank line, a comment, or a Markdown fence."""
    line = line.strip(BLANKS)
    return not line or bool(REMARK.match(line))


def opens_a_document(line: str) -> bool:
    return line.lstrip(BLANKS).startswith(("[", "{")) and isinstance(parse_line(line, ""), Reject)
