"""From bytes to text, and from one text to its JSON or TOML value."""

import codecs
import json
import re
from typing import Any

import orjson

from ..schemas.delivery import Reject
from ..schemas.errors import BadInput, TooLarge
from ..schemas.limits import MAX_TOML, MAX_VALUES, size_text
from ..schemas.surrogates import json_without_surrogates

BLANKS = "\ufeff\x1a\0 \t\r\n\xa0"
COMMENT = re.compile(r"^[ \t]*+(?:```\w*+[ \t]*$|(?://|# ).*)", re.MULTILINE)
"""A line that holds no data: a comment, or a Markdown fence."""


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


OR_WINDOWS_1252 = "turfwatch-windows-1252"
"""A codec error handler. It takes only the bytes that are not UTF-8, so one stray byte garbles no others."""
codecs.register_error(OR_WINDOWS_1252, _as_windows_1252)


def decode(data: bytes, encoding: str | None = None) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending as a newline."""
    text = data.decode(encoding or json.detect_encoding(data), OR_WINDOWS_1252).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_toml(text: str, name: str) -> dict[str, Any]:
    import tomllib

    # The parser needs time and memory by the square of the dots in a key.
    if len(text) > MAX_TOML or re.search(r"(?m)^[^=#\n.]*+(?:\.[^=#\n.]*+){500}", text):
        raise TooLarge(f"{name} is over {size_text(MAX_TOML)}, or has a key of over 500 parts.")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise BadInput(f"{name} is nested too deeply.") from None
    except ValueError as error:
        raise BadInput(f"{name} is not valid TOML: {error}{_toml_hint(text)}.") from None


def _toml_hint(text: str) -> str:
    if text.lstrip().startswith("```"):
        return "; remove the Markdown fence around it"
    if re.search(r'"[A-Z]:\\\w', text):
        return "; write a path with backslashes in single quotes"
    if re.search("[“”\xa0]", text):
        return "; it has curly quotes or no-break spaces"
    return ""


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
            return json_without_surrogates(loose)
        except (ValueError, RecursionError):
            below = text.count("\n", 0, min(error.pos, len(text.rstrip())))
            place = f"in line {below + 1} of the value" if below else f"at character {error.pos + 1}"
            return Reject(where, f"not valid JSON ({error.msg}, {place})", text.strip())


def holds_no_value(line: str) -> bool:
    """A blank line, a comment, or a bracket of the array whose items stand on the other lines."""
    return line.strip(BLANKS) in ("[", "]", ",") or is_comment(line)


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


def is_comment(line: str) -> bool:
    """A blank line, a comment, or a Markdown fence."""
    line = line.strip(BLANKS)
    return not line or bool(COMMENT.match(line))


def opens_a_document(line: str) -> bool:
    return line.lstrip(BLANKS).startswith(("[", "{")) and isinstance(parse_line(line, ""), Reject)
