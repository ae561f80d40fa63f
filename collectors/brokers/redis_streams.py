"""Reads a Redis stream through a consumer group.

The ledger's position is the truth: on connecting, the group is set to it. An entry's id is its time.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from ...schemas.config.buses import BusConfig
from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import BadInput, Unavailable
from ...schemas.events import Json
from ..base import Setup
from ..lines import add_value
from ..texts import decode, parse_line
from .base import BATCH, BATCH_BYTES, BrokerBus, file_in

DEFAULT_STREAM = "turfwatch"
_FIRST_BATCH = 16
_WAIT_MS = 500
_START = "0-0"
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[]")
_WORDS = frozenset({"text", "command", "goal"})
"""Fields that are text even when they look like JSON."""


class RedisBus(BrokerBus):
    def __init__(self, setup: Setup, bus: BusConfig) -> None:
        super().__init__(setup, bus)
        parts = urlsplit(bus.source)
        database, _, named = parts.path.strip("/").partition("/")
        if not database.isdecimal():
            database, named = "", parts.path.strip("/")
        options = dict(parse_qsl(parts.query))
        if stream := options.pop("stream", None):
            self.source += f"/{stream}"
        self._stream = bus.stream or stream or unquote(named) or DEFAULT_STREAM
        self._url = parts._replace(path=f"/{database}", query=urlencode(options)).geturl()
        self._redis: Any = None
        self._last = _START
        self._passed = 0
        """How many entries had ever been added, up to the last that was stored."""
        self._count = _FIRST_BATCH
        """Redis limits a read only by count, so that follows the size of the entries."""

    def close(self) -> None:
        if self._redis:
            self._redis.close()

    def brokers_time(self) -> int | None:
        from redis import ResponseError

        try:
            seconds, microseconds = self._redis.time()
        except ResponseError:
            return None
        return seconds * 1_000_000 + microseconds

    def poll(self, *, live: bool) -> Iterator[Batch]:
        try:
            import redis
        except ImportError:
            raise BadInput("Redis needs an extra package: pip install 'turfwatch[redis]'.") from None
        try:
            if self._redis is None:
                self._connect()
            yield from self._read()
        except redis.RedisError as error:
            raise Unavailable(f"Redis at {self.address}: {str(error).rstrip('.')}.") from None

    def _connect(self) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        certificate = file_in(self.setup.home, self.bus.certificate)
        # A read that is quietly tried again would skip the entries whose answer was lost.
        self._redis = redis.Redis.from_url(
            self._url, protocol=2, retry=Retry(NoBackoff(), 0), socket_timeout=10, socket_connect_timeout=5,
            **({"ssl_ca_certs": certificate} if certificate else {}),
        )  # fmt: skip
        stream, group = self._stream, self.bus.consumer
        # Asked first, because a Redis that is out of memory refuses to make even a group that exists.
        groups = self._redis.xinfo_groups(stream) if self._redis.exists(stream) else []
        if group.encode() not in (one["name"] for one in groups):
            self._redis.xgroup_create(stream, group, _START, mkstream=True)
        self._last, self._passed = self.position.get("last", _START), self.position.get("passed", 0)
        info = self._redis.xinfo_stream(stream)
        behind = _order(info["last-generated-id"].decode()) < _order(self._last)
        if behind or info.get("entries-added", self._passed) < self._passed:
            self._last, self._passed = _START, 0  # the stream was made anew; repeats are known by their ids
        self._redis.xgroup_setid(stream, group, self._last)
        # What was delivered and never acknowledged is either stored already, or will now be delivered again.
        self._redis.xgroup_delconsumer(stream, group, group)

    def _read(self) -> Iterator[Batch]:
        stream, group = self._stream, self.bus.consumer
        self._redis.xread({stream: self._last}, count=1, block=_WAIT_MS)
        # In one packet, or a writer that caps the stream would trim it between the two.
        both = self._redis.pipeline(transaction=False)
        info, answer = (
            both.xinfo_stream(stream).xreadgroup(group, group, {stream: ">"}, self._count).execute()
        )
        entries = answer[0][1] if answer else []
        yield from self._trimmed(info)
        if not entries:
            return
        largest = max(sum(map(len, (fields or {}).values())) for _, fields in entries)
        self._count = max(1, min(BATCH, 4 * self._count, BATCH_BYTES // (largest + 1)))
        batch = self.new_batch()
        for entry_id, fields in entries:
            # A writer may choose its own ids, and then they tell no time.
            now, stamped = self.setup.clock() - self.offset().shift, _order(entry_id.decode())[0] * 1000
            seen = self.seen(entry_id.decode(), stamped if 10**15 < stamped < now else now)
            self._take(batch, seen, {decode(name): value for name, value in (fields or {}).items()})
        self._last, self._passed = entries[-1][0].decode(), self._passed + len(entries)
        batch.position = {"last": self._last, "passed": self._passed}
        yield batch
        self._redis.xack(stream, group, *(entry_id for entry_id, _ in entries))

    def _trimmed(self, info: Json) -> Iterator[Batch]:
        """If the stream holds nothing that we have read, count what went before. This needs Redis 7."""
        removed, first = info.get("entries-added", 0) - info["length"], info["first-entry"]
        if removed > self._passed and (not first or _order(first[0].decode()) > _order(self._last)):
            if self._last != _START:
                yield self.gap(removed - self._passed, f"{self._last} {self._passed}")
            self._passed = removed
            yield Batch(self.source, position={"last": self._last, "passed": removed})

    def _take(self, batch: Batch, seen: Record, fields: dict[str, bytes]) -> None:
        """An entry has one field that holds JSON, or else its fields are the event's."""
        headers = {
            name.replace("ce_", "ce-", 1): decode(value) for name, value in fields.items() if name != "data"
        }
        if "ce-specversion" in headers:
            self.add_body(batch, seen, fields.get("data", b""), headers)
        elif len(fields) == 1 and _JSON_START.match(body := next(iter(fields.values()))):
            self.add_body(batch, seen, body)
        else:
            add_value(
                batch, {name: _field(name, decode(value)) for name, value in fields.items()}, seen, self.bus
            )


def _field(name: str, text: str) -> Any:
    """Redis has only strings, so a list or an object is JSON in one."""
    value = parse_line(text, "") if text[:1] in ("[", "{") and name not in _WORDS else text
    return text if isinstance(value, Reject) else value


def _order(entry_id: str) -> tuple[int, int]:
    milliseconds, _, sequence = entry_id.partition("-")
    return int(milliseconds), int(sequence)
