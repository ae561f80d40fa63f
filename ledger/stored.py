"""An event as a row, and its reading. Imports no database, so that the analysis process need not."""

import orjson

from ..schemas.entry import Entry
from .leaf import entry_of

Stored = tuple[int, int, str, str, str | bytes | None]
"""An event before its body is parsed: `seq`, `recorded_at`, `source`, `kind` and the body."""


def parse(row: Stored) -> Entry:
    seq, recorded_at, source, kind, body = row
    if body is None:
        return entry_of(seq, recorded_at or 0, source, kind, {"erased": True})
    try:
        return entry_of(seq, recorded_at or 0, source, kind, orjson.loads(body))
    except (ValueError, AttributeError, TypeError):
        return entry_of(seq, recorded_at or 0, source, kind, {"damaged": True})  # `verify` says more
