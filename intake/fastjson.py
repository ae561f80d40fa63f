"""JSON through the interpreter's own C scanner and encoder.

`import json` pulls in `re`, `enum` and `functools`, which costs as much as starting Python. The hook
runs twice for every tool call, so it goes to the same C code directly.
"""

import _json


class _Rules:
    """What the scanner reads from a `json.JSONDecoder`."""

    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = float
    parse_int = int

    @staticmethod
    def parse_constant(name: str) -> None:
        """NaN and Infinity are not JSON, and become null."""


_scan = _json.make_scanner(_Rules())  # pyright: ignore[reportArgumentType]
_quote = _json.encode_basestring_ascii


def loads(data: bytes) -> object:
    """The value of a JSON document. Raises ValueError if it is not one."""
    text = data.decode("utf-8", "replace").lstrip("\ufeff \t\r\n")
    try:
        return _scan(text, 0)[0]
    except (StopIteration, ValueError, SystemError, RecursionError):
        # The scanner cannot build its own error unless `json` is loaded, hence SystemError.
        raise ValueError("not JSON") from None


def dumps(value: object) -> str:
    """One line of ASCII. What JSON cannot hold is written as its text, or as null if it is a number."""
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{_quote(str(key))}:{dumps(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(dumps, value)) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, float):
        return float.__repr__(value) if value - value == 0 else "null"
    return _quote(str(value))
