"""The clients' own records of their sessions, imported or followed as they grow."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePath
from typing import Any

from ....schemas.delivery import Batch, Record, Reject
from ....schemas.events import Json
from ...base import Setup
from ...documents import Document
from ...formats import Format
from ..batches import in_batches
from ..claude.transcript import ClaudeTranscript
from ..known import CLIENTS
from ..reading import Reading
from .base import Transcript


@cache
def _kinds() -> list[type[Transcript]]:
    """Claude's rows have the fewest marks of their own, so its reader is asked last."""
    kinds = [client.load(client.reader) for client in CLIENTS.values()]
    return sorted(kinds, key=lambda kind: kind is ClaudeTranscript)


def kind_of(rows: list[Json]) -> type[Transcript] | None:
    """Which client's transcript begins with these rows."""
    return next((kind for row in rows for kind in _kinds() if kind.recognises(row)), None)


def _is_side_file(rows: list[Any]) -> bool:
    """Claude keeps a small file of settings beside each subagent's transcript."""
    return len(rows) == 1 and "agentType" in rows[0] and "kind" not in rows[0]


def records_of(document: Document, transcript: Transcript) -> Iterator[Record | Reject]:
    for where, row in document.values():
        if isinstance(row, Reject):
            yield row
        elif not isinstance(row, dict):
            yield Reject(where, "a row of a transcript is a JSON object")
        else:
            yield from transcript.records(row, where)


def _read_file(document: Document, setup: Setup) -> Iterator[Batch]:
    reading = Reading(setup.config, elsewhere=setup.elsewhere)
    path = PurePath(document.path.absolute() if document.path else document.name)
    transcript = (kind_of(document.sample) or ClaudeTranscript)(reading, path)
    return in_batches(f"import:{document.name}", records_of(document, transcript), reading)


FORMAT = Format(
    "transcript",
    lambda document: bool(kind_of(document.sample)) or _is_side_file(document.sample),
    _read_file,
)
