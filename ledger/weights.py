"""Where the log holds large events.

DuckDB packs and unpacks 2,048 bodies at a time, so a run of large events needs memory in proportion. Under one
fixed limit such a run could be stored and then never read, or fail every later checkpoint. So the ledger keeps the
weight of each block of that many events, sets DuckDB's limit by the heaviest, and reads them in shorter pages.
"""

from collections.abc import Iterator, Mapping
from heapq import nlargest

from ..schemas.limits import EVENTS_A_BLOCK, MIB
from .database import ROW_GROUP

LIGHT = 2048
"""A body of up to this many bytes weighs nothing: the base limit covers any number of them."""
BLOCKS_A_PAGE = 3
_PAGE_WEIGHT = 16 * MIB
_COPIES = 6
"""DuckDB rounds a buffer up to a power of two, and a rewrite holds the rows as read and as written."""


def block_of(seq: int) -> int:
    return (seq - 1) // EVENTS_A_BLOCK


class BlockSizes:
    def __init__(self) -> None:
        self.by_block: dict[int, int] = {}

    def memory(self, changed: Mapping[int, int]) -> int:
        """The bytes that DuckDB needs beyond its base, once these blocks have their new weights."""
        return _COPIES * sum(nlargest(ROW_GROUP // EVENTS_A_BLOCK, {**self.by_block, **changed}.values()))

    def pages(self, after: int, last: int) -> Iterator[tuple[int, int]]:
        """Spans of `seq`, each as the number before it and its last, that are light enough to read at once."""
        while after < last:
            first = block_of(after + 1)
            end, weight = first + 1, self.by_block.get(first, 0)
            while (
                end < first + BLOCKS_A_PAGE and (weight := weight + self.by_block.get(end, 0)) < _PAGE_WEIGHT
            ):
                end += 1
            yield after, (after := min(end * EVENTS_A_BLOCK, last))
