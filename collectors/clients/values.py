"""Typed getters for JSON that an agent client wrote. Any field may be missing, or of another type."""

from hashlib import blake2b
from typing import Any

import orjson

from ...schemas.events import Json
from ...schemas.times import parse_time


def content_hash(value: Any) -> str:
    """The same for equal JSON values, in whatever order their keys stand. Stored keys depend on it."""
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=12).hexdigest()


def fingerprint(value: Any, instead: Any) -> str:
    """What a record is known by when it is read again. `instead` serves for one nested too deeply to write out."""
    try:
        content = orjson.dumps(value)
    except orjson.JSONEncodeError:
        content = repr(instead).encode(errors="replace")
    return blake2b(content, digest_size=12).hexdigest()


def names(words: str) -> frozenset[str]:
    return frozenset(words.split())


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def identifier(value: Any) -> str | None:
    """Entire takes some ids for secrets, and writes one word in place of each."""
    return value if isinstance(value, str) and value and "REDACTED" not in value else None


def word(value: Any) -> str:
    """A string or a number as text, and nothing for any other value."""
    return str(value) if isinstance(value, str | int | float) else ""


def mapping(value: Any) -> Json:
    """An object, also when it is JSON inside a string."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            return {}
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def whole(value: Any) -> int | None:
    """An integer, however it is spelled."""
    if value is None or isinstance(value, bool):
        return None
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) < 2**48 else None


def truth(value: Any) -> bool | None:
    return {"true": True, "false": False}.get(str(value).lower()) if isinstance(value, bool | str) else None


def moment(value: Any) -> int | None:
    try:
        return None if value is None else parse_time(value)
    except (ValueError, OverflowError):
        return None


def prose(content: Any) -> str:
    """The text of a message, which is a string or a list of parts. A model's thoughts are left out."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (
        part.get("text") if isinstance(part, dict) and not part.get("thought") else part for part in parts
    )
    return "\n".join(part for part in texts if isinstance(part, str) and part)
