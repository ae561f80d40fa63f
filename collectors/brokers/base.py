"""What the brokers' collectors share."""

import os
import time
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...schemas.config.buses import BusConfig
from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import TurfwatchError
from ...schemas.limits import MIB
from ..base import Collector, Setup
from ..dialects.cloudevents import from_binary
from ..lines import add_value, message_values
from ..remote.clock import Offset, measure

BATCH = 1000
BATCH_BYTES = 16 * MIB
"""About the most that is asked for at once. NATS drops a client for which 64 MiB are waiting."""
_MEASURE_EVERY = 300


def public_address(url: str) -> str:
    """An address without its password, token or options, fit for the log and for messages."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def file_in(home: Path, path: str | None) -> str | None:
    return path and str(home / os.path.expanduser(path))


class BrokerBus(Collector):
    """A poll waits briefly at the broker and takes one batch, so the next poll follows at once."""

    interval = 0.0

    def __init__(self, setup: Setup, bus: BusConfig) -> None:
        self.address = public_address(bus.source)
        super().__init__(setup, "/".join(filter(None, (f"bus:{self.address}", bus.stream, bus.subject))))
        self.bus = bus
        self._offset = Offset()
        self._measured: float | None = None

    @abstractmethod
    def brokers_time(self) -> int | None:
        """None if the broker will not tell."""

    def offset(self) -> Offset:
        """From the broker's clock to ours."""
        if self._measured is None or time.monotonic() - self._measured > _MEASURE_EVERY:
            found = measure(self.setup.clock, lambda: self.brokers_time() or self.setup.clock())
            self._offset, self._measured = found.reversed(), time.monotonic()
        return self._offset

    def new_batch(self) -> Batch:
        shift, error = self.offset().settled()
        via = {"host": urlsplit(self.address).hostname, "slack": error} if shift else {}
        return Batch(self.source, trusted=self.bus.trusted, via=via)

    def seen(self, key: str, stored_at: int) -> Record:
        """The broker saw a message arrive, however much later it is read."""
        return Record(
            None, stored_at + self.offset().settled().shift, key=key, where=f"{self.address} #{key}"
        )

    def add_body(
        self, batch: Batch, seen: Record, body: bytes, headers: Mapping[str, str] | None = None
    ) -> None:
        """A message holds one JSON value, several, or the data of a binary CloudEvent."""
        try:
            cloud = headers and from_binary(headers, body)
            values: list[Any] = [cloud] if cloud else [one for _, one in message_values(body, "message")]
        except TurfwatchError as error:
            values = [Reject(seen.where, str(error).rstrip("."))]
        if not values:
            batch.skipped["empty message"] += 1
        for n, value in enumerate(values):
            add_value(
                batch,
                value,
                Record(None, seen.observed_at, key=f"{seen.key}.{n}", where=seen.where),
                self.bus,
            )

    def gap(self, count: int, after: object) -> Batch:
        messages = "1 message" if count == 1 else f"{count} messages"
        cause = f"The broker dropped {messages} that turfwatch had not read."
        now, event = self.setup.clock(), {"kind": "coverage", "collector": self.source}
        records = [
            Record({**event, "state": "gap", "error": cause}, now, key=f"gap {self.source} {after}"),
            Record({**event, "state": "alive"}, now, key=f"resumed {self.source} {after}"),
        ]
        return Batch("service", records, own=True)
