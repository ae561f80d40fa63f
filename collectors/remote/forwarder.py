"""Takes batches from the buffer to the server, in order, for as long as it takes."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import Protocol

import orjson

from ...schemas.errors import TooLarge, TurfwatchError, Unavailable
from ...schemas.events import Json
from ...schemas.times import SECOND
from .clock import Offset, measure
from .outbox import PIECE, Outbox, Piece

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0
_MEASURE_EVERY = 60
_STEP = SECOND // 2
"""A change in the clock's offset that is more than noise."""


class Link(Protocol):
    """A way to the server. Its failures are `schemas.errors`."""

    def time(self) -> int: ...

    def send(self, parcel: Json) -> None:
        """Returns once the parcel is durable at the other end."""

    def close(self) -> None:
        """Drop the connection. The next use makes a new one."""


class Forwarder(threading.Thread):
    def __init__(self, outbox: Outbox, link: Link, host: str, clock: Callable[[], int]) -> None:
        super().__init__(name="forwarder", daemon=True)
        self.error: str | None = None
        self._outbox = outbox
        self._link = link
        self._host = host
        self._clock = clock
        self._offset = Offset()
        self._measured: tuple[float, int] | None = None
        """When the offset was measured, by a clock that cannot be set and by the one that can."""
        self._most = PIECE
        self._stopping = threading.Event()

    def stop(self, grace: float = 5) -> None:
        """Deliver what can be delivered at once. The rest waits in the buffer for the next start."""
        self._stopping.set()
        self._outbox.filled.set()
        self.join(grace)

    def run(self) -> None:
        pause = 0.0
        while True:
            self._outbox.filled.clear()
            asked = 0.0
            last_try = self._stopping.is_set()
            try:
                while self.deliver():
                    pass
                if self.error:
                    log.warning("Delivering again.")
                self.error, pause = None, 0.0
            except Exception as error:
                self._failed(error)
                pause = min(max(pause * 2, _FIRST_PAUSE), _LONGEST_PAUSE)
                asked = error.retry_after if isinstance(error, Unavailable) else 0
            if last_try:
                self._link.close()
                return
            if pause:
                # Hosts that lost the server together must not all come back together.
                self._stopping.wait(asked + pause * random.uniform(0.5, 1))
            else:
                self._outbox.filled.wait(_MEASURE_EVERY)

    def deliver(self) -> bool:
        """Send the oldest pieces. False if nothing waits."""
        self._check_clock()
        if not (pieces := self._outbox.oldest(self._most)):
            return False
        doubt = self._doubt(pieces[0])
        pieces = list(takewhile(lambda piece: abs(self._doubt(piece) - doubt) < _STEP, pieces))
        error = self._offset.error + max(map(self._doubt, pieces))
        batches = [orjson.Fragment(piece.batch) for piece in pieces]
        try:
            self._link.send(
                {
                    "parcel": 1,
                    "host": self._host,
                    "shift": self._offset.shift,
                    "error": error,
                    "batches": batches,
                }
            )
        except TooLarge as refusal:
            if len(pieces) > 1:
                self._most = sum(len(piece.batch) for piece in pieces) // 2
                return True
            lost = orjson.loads(pieces[0].batch)
            self._outbox.note_gap(
                lost["source"], f"{len(lost['records'])} events could not be delivered. {refusal}"
            )
        self._outbox.remove(pieces)
        return True

    def _doubt(self, piece: Piece) -> int:
        """If the clock was set while a piece waited, there is no telling which setting its times are by."""
        return 0 if piece.shift is None else abs(piece.shift - self._offset.shift)

    def _check_clock(self) -> None:
        if self._measured:
            passed = time.monotonic() - self._measured[0]
            was_set = abs(self._clock() - self._measured[1] - passed * SECOND) > _STEP
            if passed < _MEASURE_EVERY and not was_set:
                return
        first = self._outbox.shift is None
        self._offset = measure(self._clock, self._link.time)
        self._measured = time.monotonic(), self._clock()
        self._outbox.shift = self._offset.shift
        if first and abs(self._offset.shift) > 2 * SECOND:
            log.warning(
                "This host's clock is off by %.1f s; its times are corrected.", -self._offset.shift / SECOND
            )

    def _failed(self, error: Exception) -> None:
        message = str(error) if isinstance(error, TurfwatchError) else f"{type(error).__name__}: {error}"
        if message != self.error:
            log.warning("%s Events wait in the buffer.", message)
        self.error, self._measured = message, None
        with suppress(Exception):
            self._link.close()
