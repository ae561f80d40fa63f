"""The events that are stored and not judged yet, a batch at a time."""

import threading
from collections import deque

from ...ledger.store import Ledger
from ...ledger.stored import Stored
from ...ledger.weights import BLOCKS_A_PAGE
from ...schemas.limits import EVENTS_A_BLOCK, MIB

BATCH = BLOCKS_A_PAGE * EVENTS_A_BLOCK
_BATCH_BYTES = 8 * MIB
"""A batch of large events is shorter, since a parsed body takes several times its bytes."""
_HELD_BYTES = 6 * MIB
"""New events stay in memory up to this much. The rest are read back from the ledger."""


class Backlog:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._lock = threading.Lock()
        self._held: deque[Stored] = deque()
        self._bytes = 0

    def __bool__(self) -> bool:
        """Whether any events are held in memory."""
        return bool(self._held)

    def hold(self, rows: list[Stored]) -> None:
        """Keep events that were just committed, if there is room."""
        with self._lock:
            if self._bytes < _HELD_BYTES:
                self._held.extend(rows)
                self._bytes += _size(rows)

    def clear(self) -> None:
        with self._lock:
            self._held.clear()
            self._bytes = 0

    def take(self, after: int) -> list[Stored]:
        """The batch that follows a `seq`. It is empty only if the ledger has no later row."""
        self.read_ahead(after)
        batch, size = [], 0
        with self._lock:
            while self._held and len(batch) < BATCH and size < _BATCH_BYTES:
                if batch and self._held[0][0] != batch[-1][0] + 1:
                    break
                batch.append(self._held.popleft())
                size += len(batch[-1][4] or "")
            self._bytes -= size
        return batch

    def read_ahead(self, after: int) -> None:
        """Have the events that follow a `seq` in memory."""
        with self._lock:
            while self._held and self._held[0][0] <= after:
                self._bytes -= _size([self._held.popleft()])
            last = self._held[0][0] - 1 if self._held else self._ledger.size
        if rows := next(self._ledger.read.stored(after, last), None):
            with self._lock:
                # The commit that `size` counted may have been handed over meanwhile.
                rows = [row for row in rows if row[0] < self._held[0][0]] if self._held else rows
                self._held.extendleft(reversed(rows))
                self._bytes += _size(rows)


def _size(rows: list[Stored]) -> int:
    return sum(len(row[4] or "") for row in rows)
