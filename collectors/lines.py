"""JSON values to records: the step that buses, imported files and requests share."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import orjson

from ..schemas.config.buses import BusConfig
from ..schemas.delivery import Batch, Record, Reject
from ..schemas.errors import BadInput, TooLarge
from ..schemas.limits import MAX_NESTING, MAX_REQUEST, MAX_REQUEST_EVENTS, MAX_VALUES
from .base import Setup
from .dialects import to_events
from .documents import Document
from .formats import Format

BATCH = 5000


def add_value(batch: Batch, value: Any, template: Record, bus: BusConfig | None = None) -> None:
    """Put a value's events in a batch, each seen as `template` says. A Reject goes to the batch's rejects."""
    if isinstance(value, Reject):
        batch.rejects.append(value)
        return
    try:
        if type(value) is list:
            events = [event for item in value for event in to_events(item, bus)]
        else:
            events = to_events(value, bus)
    except (ValueError, RecursionError) as error:
        cause = str(error) if isinstance(error, ValueError) else f"is nested deeper than {MAX_NESTING} levels"
        batch.rejects.append(Reject(template.where, cause, _as_text(value)))
        return
    if not events:
        batch.skipped["maps to no event"] += 1
    for n, event in enumerate(events):
        key = template.key and f"{template.key}/{n}"
        batch.records.append(Record(event, template.observed_at, template.after, key, template.where))


def _as_text(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return ""


def message_values(body: bytes, name: str = "request") -> list[tuple[str, Any]]:
    """The values in a request or in a broker's message. Past a limit it is refused whole."""
    data = Document(name, content=body).data(MAX_REQUEST)
    if data.startswith(b"\x1f\x8b"):
        raise BadInput(f"The {name} is gzipped twice.")
    if len(data) > MAX_VALUES and len(data) - len(data.translate(None, b"{[,\r\n")) > MAX_VALUES:
        raise TooLarge(f"The {name} has over {MAX_VALUES:,} values or lines; send it in smaller parts.")
    values = list(islice(Document(name, content=data).values(), MAX_REQUEST_EVENTS + 1))
    if len(values) > MAX_REQUEST_EVENTS:
        raise TooLarge(f"The {name} has over {MAX_REQUEST_EVENTS:,} events; send it in smaller parts.")
    return values


def batches_of(source: str, values: Iterable[tuple[str, Any]]) -> Iterator[Batch]:
    batch, template = Batch(source), Record(None)
    for template.where, value in values:
        add_value(batch, value, template)
        if len(batch.records) + len(batch.rejects) >= BATCH:
            yield batch
            batch = Batch(source)
    yield batch


def _read(document: Document, setup: Setup) -> Iterator[Batch]:
    return batches_of(document.path.name if document.path else document.name, document.values())


EVENTS = Format("events", lambda document: True, _read)
"""What a file is read as when no other format recognises it, so that each bad line gets its own message."""
