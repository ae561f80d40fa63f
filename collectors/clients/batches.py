"""Cuts a stream of records into batches."""

from collections.abc import Iterable, Iterator

from ...schemas.delivery import Batch, Record, Reject
from ..lines import BATCH
from .reading import Reading


def in_batches(source: str, found: Iterable[Record | Reject], reading: Reading) -> Iterator[Batch]:
    batch = Batch(source)
    for one in found:
        if isinstance(one, Reject):
            # The input may hold file contents and prompts, which the quarantine must not keep either.
            batch.rejects.append(Reject(one.where, one.cause))
        else:
            batch.records.append(one)
        if len(batch.records) + len(batch.rejects) >= BATCH:
            yield batch
            batch = Batch(source)
    batch.skipped = reading.take_skipped()
    yield batch
