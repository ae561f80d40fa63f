"""Field types shared by the models, and plain wording for their errors."""

import reprlib
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, ValidationError, WithJsonSchema

from .times import iso, parse_duration, parse_time, require_unit, stored_time


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Lower = BeforeValidator(_lower)
Strings = Annotated[list[str], BeforeValidator(_as_list)]
"""A list of strings; one bare string is a list of one."""

TimeText = Annotated[str, BeforeValidator(stored_time)]
"""Any spelling of a time, kept as RFC 3339 in UTC."""

Instant = Annotated[
    int,
    BeforeValidator(lambda value: value if isinstance(value, int) else parse_time(value)),
    PlainSerializer(iso, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
"""Microseconds in Python, RFC 3339 in JSON."""

Duration = Annotated[
    int,
    BeforeValidator(parse_duration),
    PlainSerializer(lambda span: f"{span / 1e6:.6f}".rstrip("0").rstrip(".") + "s", when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["2h"]}),
]
"""Written as `2h` or a number of seconds; held as microseconds. A default is given in microseconds."""

StatedDuration = Annotated[Duration, BeforeValidator(require_unit)]
"""One that must have its unit."""


def explain(error: ValidationError) -> str:
    """The first fault of a failed validation, as a clause that names the field."""
    fault = error.errors(include_url=False)[0]
    field = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "missing":
        return f"'{field}' is missing"
    if fault["type"] == "extra_forbidden":
        return f"'{field}' is not known"
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if fault["type"] != "value_error":
        cause += f", not {reprlib.repr(fault['input'])[:40]}"
    return f"'{field}': {cause}" if field else cause


def suggestion(word: str, known: list[str]) -> str:
    """` (did you mean 'x'?)`, or nothing when no known word is close."""
    close = get_close_matches(word, known, n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""
