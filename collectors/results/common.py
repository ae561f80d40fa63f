"""What the readers of results share."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import PurePath

from ...schemas.delivery import Batch, Record, Reject
from ...schemas.times import iso, parse_time
from ..documents import Document
from ..lines import BATCH

MAX_FINDINGS = 1000
"""Listed in one `check` event. Its counts cover the rest."""

_HASH = re.compile(r"(?<![0-9a-z])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{7,40}(?![0-9a-z])")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def source_of(document: Document) -> str:
    return PurePath(document.name).name


def checked_batches(
    document: Document, items: Callable[[], Iterator[Record | Reject | str]]
) -> Iterator[Batch]:
    """`items` gives events, rejects and reasons for skipping a row.

    It is run to its end first, so a file that it refuses leaves nothing half imported.
    """
    deque(items(), maxlen=0)
    batch = Batch(source_of(document))
    for item in items():
        if isinstance(item, Record):
            batch.records.append(item)
        elif isinstance(item, Reject):
            batch.rejects.append(item)
        else:
            batch.skipped[item] += 1
        if len(batch.records) + len(batch.rejects) == BATCH:
            yield batch
            batch = Batch(batch.source)
    yield batch


def commit_in_name(document: Document) -> str | None:
    """The hash in a name such as `junit-3f9a2c1.xml`, if there is exactly one."""
    found = _HASH.findall(_UUID.sub("", source_of(document).lower()))
    return found[0] if len(found) == 1 else None


def time_or_none(value: object) -> str | None:
    """A report's time is a convenience, so one that cannot be read does not cost the report."""
    try:
        return iso(parse_time(value))
    except ValueError:
        return None
