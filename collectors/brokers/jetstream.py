"""Reads a NATS JetStream stream through a durable pull consumer.

The ledger's position is the truth. A consumer that disagrees with it, after a crash, a restored backup or
a broker that lost its state, is made again from that position, so that messages keep their order.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import orjson
from pydantic import ValidationError

from ...schemas.config.buses import BusConfig
from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import BadInput, TurfwatchError, Unavailable
from ...schemas.fields import explain
from ...schemas.limits import MAX_REQUEST
from ...schemas.times import from_datetime
from ..base import Setup
from ..documents import Document
from ..remote.parcel import Parcel
from .base import BATCH, BATCH_BYTES, BrokerBus, file_in

if TYPE_CHECKING:
    from .nats_link import Connection

_WAIT = 0.5
_ROUNDING = 2
"""Microseconds by which the library's two readings of one message's time can differ."""


class JetStreamBus(BrokerBus):
    def __init__(self, setup: Setup, bus: BusConfig) -> None:
        super().__init__(setup, bus)
        self._nats: Connection | None = None
        self._stream, self._subject = "", bus.subject
        self._created = ""
        self._last = self._last_at = 0
        self._next_delivery: int | None = None
        """What the consumer must number its next message, if it is ours to make again when it does not."""

    def close(self) -> None:
        if self._nats:
            self._nats.close()

    def brokers_time(self) -> int | None:
        return self._nats and self._nats.time(self._stream)

    def poll(self, *, live: bool) -> Iterator[Batch]:
        nats = self._nats or self._connect()
        if not (messages := self._fetch(nats)):
            return
        batch = self.new_batch()
        for message in messages:
            numbers, stored_at = message.metadata.sequence, from_datetime(message.metadata.timestamp)
            if self._next_delivery is not None:
                if numbers.consumer != self._next_delivery:
                    raise Unavailable(
                        f"A delivery from {self.address} went astray; reading again from the last stored."
                    )
                self._next_delivery += 1
                if self._last and not self._subject and numbers.stream > self._last + 1:
                    yield self.gap(numbers.stream - self._last - 1, f"{self._created} {self._last}")
            self._last, self._last_at = max((self._last, self._last_at), (numbers.stream, stored_at))
            # With its time, so that a stream that was made anew does not repeat the keys of the old one.
            yield from self._take(message, self.seen(f"{numbers.stream}@{stored_at}", stored_at), batch)
        batch.position = {"created": self._created, "last": self._last, "last_at": self._last_at}
        yield batch
        nats.run(self._acknowledge(nats, messages))

    def _take(self, message: Any, seen: Record, batch: Batch) -> Iterator[Batch]:
        from .nats_link import PARCEL_HEADER

        if PARCEL_HEADER not in (message.headers or {}):
            self.add_body(batch, seen, message.data, message.headers)
        elif not self.bus.collectors:
            batch.rejects.append(
                Reject(seen.where, "a collector's delivery, on a bus without `collectors = true`")
            )
        else:
            try:
                parcel = Parcel.model_validate(
                    orjson.loads(Document(seen.where, content=message.data).data(MAX_REQUEST))
                )
            except (ValueError, TurfwatchError) as error:
                cause = explain(error) if isinstance(error, ValidationError) else str(error)
                batch.rejects.append(Reject(seen.where, f"not a collector's delivery ({cause})"))
            else:
                yield from parcel.unpack(self.offset())

    async def _acknowledge(self, nats: "Connection", messages: list[Any]) -> None:
        for message in messages:
            await message.ack()
        await nats.client.flush()

    def _fetch(self, nats: "Connection") -> list[Any]:
        """Waits for one message, then takes only what is known to be there: a larger fetch would linger."""
        stream, consumer = self._stream, self.bus.consumer
        messages = nats.pull(stream, consumer, 1, _WAIT)
        if messages and (more := min(messages[0].metadata.num_pending, BATCH)):
            with suppress(Unavailable):  # an operator's own consumer may allow no batch this large
                messages += nats.pull(stream, consumer, more, 4 * _WAIT, BATCH_BYTES)
        return messages

    def _connect(self) -> "Connection":
        from .nats_link import HOSTS_STREAM, Connection

        bus, home = self.bus, self.setup.home
        self._nats = nats = Connection(
            bus.source, file_in(home, bus.credentials), file_in(home, bus.certificate)
        )
        named = bus.stream or unquote(urlsplit(bus.source).path).strip("/")
        if bus.collectors:
            nats.make_hosts_stream(named := named or HOSTS_STREAM)
        info = self._find_stream(nats, named)
        self._stream, self._created = info.config.name, str(info.created)
        last, last_at = self.position.get("last", 0), self.position.get("last_at", 0)
        same = self.position.get("created") == self._created and last <= info.state.last_seq
        # A broker that lost its newest messages, as in a power cut, gives their numbers to others.
        if same and last_at and (stored_at := nats.stored_at(self._stream, last)):
            same = abs(stored_at - last_at) <= _ROUNDING
        self._last, self._last_at = (last, last_at) if same else (0, 0)
        self._bind(nats, keeps_messages=info.config.retention in (None, nats.api.RetentionPolicy.LIMITS))
        return nats

    def _find_stream(self, nats: "Connection", named: str) -> Any:
        """The address names a stream or a subject. It may name neither if the broker has one stream."""
        if named and not set(named) & set(".*>/\\ ") and (info := nats.stream_info(named)):
            return info
        if subject := named or self._subject:
            try:
                stream = nats.run(nats.js.find_stream_name_by_subject(subject), nats.errors.NotFoundError)
            except nats.errors.NotFoundError:
                raise BadInput(
                    f"{self.address} has no stream, and no stream's subject, '{subject}'."
                ) from None
            self._subject = self._subject or subject
            return nats.stream_info(stream)
        if len(streams := nats.run(nats.js.streams_info())) != 1:
            raise BadInput(
                f"{self.address} has {len(streams)} streams; name one, as in {self.address}/FLEET."
            )
        return streams[0]

    def _bind(self, nats: "Connection", *, keeps_messages: bool) -> None:
        name, api = self.bus.consumer, nats.api
        try:
            info = nats.run(nats.js.consumer_info(self._stream, name), nats.errors.NotFoundError)
        except nats.errors.NotFoundError:
            info = None
        # Other streams drop a message that no consumer waits for, so theirs is left to redeliver.
        if info and keeps_messages and not self._agrees(info):
            nats.run(nats.js.delete_consumer(self._stream, name))
            info = None
        if info is None:
            resumes = keeps_messages and self._last
            config = api.ConsumerConfig(
                durable_name=name, filter_subject=self._subject, ack_policy=api.AckPolicy.EXPLICIT,
                deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE if resumes else api.DeliverPolicy.ALL,
                opt_start_seq=self._last + 1 if resumes else None, ack_wait=60, max_ack_pending=4 * BATCH,
            )  # fmt: skip
            info = nats.run(nats.js.add_consumer(self._stream, config))
        self._next_delivery = (
            (info.delivered.consumer_seq if info.delivered else 0) + 1 if keeps_messages else None
        )

    def _agrees(self, info: Any) -> bool:
        same_filter = (info.config.filter_subject or None) == self._subject
        return same_filter and not info.num_ack_pending and info.delivered.stream_seq == self._last
