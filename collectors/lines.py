"""JSON values to records: the step that buses, imported files and requests share."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..schemas.config.buses import BusConfig
from ..schemas.delivery import Batch, Record, Reject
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
        events = (
            [e for item in value for e in to_events(item, bus)]
            if type(value) is list
            else to_events(value, bus)
        )
    except ValueError as error:
        batch.rejects.append(Reject(template.where, str(error), str(value)))
        return
    if not events:
        batch.skipped["maps to no event"] += 1
    for n, event in enumerate(events):
        key = template.key and f"{template.key}/{n}"
        batch.records.append(Record(event, template.observed_at, template.after, key, template.where))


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
