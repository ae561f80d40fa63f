"""History is read in the process that draws pages, where one thread runs at a time. So it waits while a person does."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT = 3.0
_TURN = 1.0
"""Seconds for which history goes on after the longest wait, however busy the console is."""


class RightOfWay:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._takers = 0
        self._kept_until = self._turn_until = 0.0

    @contextmanager
    def taken(self, and_for: float = 0) -> Iterator[None]:
        """During the block, and for some seconds more, `give` waits."""
        with self._changed:
            self._takers += 1
        try:
            yield
        finally:
            with self._changed:
                self._takers -= 1
                self._kept_until = max(self._kept_until, time.monotonic() + and_for)
                self._changed.notify_all()

    def give(self) -> None:
        """Called between the steps of long work."""
        limit = time.monotonic() + _LONGEST_WAIT
        with self._changed:
            while (now := time.monotonic()) >= self._turn_until and (self._takers or now < self._kept_until):
                if now >= limit:
                    self._turn_until = now + _TURN
                else:
                    self._changed.wait((limit if self._takers else min(limit, self._kept_until)) - now)
