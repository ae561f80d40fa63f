"""A blocking connection to NATS, whose library is asynchronous, and delivery to a server through it."""

import asyncio
import gzip
import ssl
from collections.abc import Coroutine
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import orjson

from ...schemas.errors import BadInput, TooLarge, Unavailable
from ...schemas.events import Json
from ...schemas.times import from_datetime
from .base import public_address

T = TypeVar("T")

HOSTS_STREAM = "TURFWATCH"
PARCEL_HEADER = "Turfwatch-Parcel"
_TIMEOUT = 10
_NOTHING_MORE = ("404", "408")
_OVER_STREAMS_LIMIT = 10054
_KEEP_FOR = 14 * 24 * 3600


class Connection:
    """Used from one thread. It never reconnects by itself: its owner knows where to take up again."""

    def __init__(self, url: str, credentials: str | None, certificate: str | None) -> None:
        try:
            import nats.aio.client
            import nats.errors
            import nats.js.api
            import nats.js.errors
        except ImportError:
            raise BadInput("NATS needs an extra package: pip install 'turfwatch[nats]'.") from None
        self.api, self.errors = nats.js.api, nats.js.errors
        self._silence = nats.errors.TimeoutError
        self._inbox: Any = None
        self.address = public_address(url)
        self._loop = asyncio.new_event_loop()
        self._complaint: Exception | None = None
        self.client = nats.aio.client.Client()
        parts = urlsplit(url)
        try:
            secure = ssl.create_default_context() if certificate or parts.scheme == "tls" else None
            if secure and certificate:
                secure.load_verify_locations(certificate)
            user, password = (part and unquote(part) for part in (parts.username, parts.password))
            self.run(
                self.client.connect(
                    f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", name="turfwatch", tls=secure,
                    user=user if password else None, password=password, token=None if password else user,
                    user_credentials=credentials, error_cb=self._complain, connect_timeout=_TIMEOUT // 2,
                    allow_reconnect=False, max_reconnect_attempts=1, reconnect_time_wait=0,
                )
            )  # fmt: skip
        except BaseException:
            self.close()
            raise
        self.js = self.client.jetstream(timeout=_TIMEOUT)

    async def _complain(self, error: Exception) -> None:
        self._complaint = error

    def run(self, work: Coroutine[Any, Any, T], *expected: type[Exception]) -> T:
        """Any failure but the expected ones is raised as Unavailable."""
        try:
            return self._loop.run_until_complete(asyncio.wait_for(work, 3 * _TIMEOUT))
        except expected:
            raise
        except self.errors.ServiceUnavailableError:
            raise Unavailable(
                f"JetStream is not available at {self.address}; is nats-server run with -js?"
            ) from None
        except Exception as error:
            cause = self._complaint or error
            words = getattr(cause, "description", None) or getattr(cause, "strerror", None) or str(cause)
            raise Unavailable(
                f"NATS at {self.address}: {words.removeprefix('nats: ') or 'no answer'}."
            ) from None

    def close(self) -> None:
        with suppress(Exception):
            self._loop.run_until_complete(asyncio.wait_for(self.client.close(), 2))
        if tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        self._loop.close()

    def pull(self, stream: str, consumer: str, count: int, wait: float, size: int = 0) -> list[Any]:
        """Up to `count` messages of a pull consumer, and `size` bytes if given, within `wait` seconds.

        The library's `fetch` has no limit in bytes, takes a message with a header named `Status` for the
        broker's own answer, and takes a consumer that has gone for one with nothing to say.
        """
        request = {"batch": count, "expires": int(wait * 1e9), "max_bytes": size}
        return self.run(self._pull(f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}", request, wait))

    async def _pull(self, subject: str, request: Json, wait: float) -> list[Any]:
        self._inbox = self._inbox or await self.client.subscribe(self.client.new_inbox())
        await self.client.publish(subject, orjson.dumps(request), self._inbox.subject)
        messages: list[Any] = []
        while len(messages) < request["batch"]:
            try:
                message = await self._inbox.next_msg(wait + _TIMEOUT // 2)
            except self._silence:
                if messages:
                    break
                raise
            if not message.reply:  # only a stream's message has a subject for its acknowledgement
                status = message.headers or {}
                if messages or status.get("Status") in _NOTHING_MORE:
                    break
                raise ConnectionError(status.get("Description", "the consumer has gone"))
            messages.append(message)
        return messages

    def stream_info(self, stream: str) -> Any:
        """None if there is no such stream."""
        try:
            return self.run(self.js.stream_info(stream), self.errors.NotFoundError)
        except self.errors.NotFoundError:
            return None

    def stored_at(self, stream: str, seq: int) -> int | None:
        """When the broker got a message. None if it no longer has it, or we may not ask."""
        with suppress(Unavailable):
            if time := self.run(self.js.get_msg(stream, seq)).time:
                return from_datetime(time)
        return None

    def make_hosts_stream(self, stream: str) -> None:
        """Whichever end connects first makes the stream, unless the operator has."""
        if self.stream_info(stream) is None:
            self.run(
                self.js.add_stream(name=stream, subjects=[f"{stream.lower()}.hosts.>"], max_age=_KEEP_FOR)
            )

    def time(self, stream: str) -> int | None:
        """NATS has no call for its time, but it stamps each new consumer. None if we may not make one."""
        config = self.api.ConsumerConfig(
            deliver_policy=self.api.DeliverPolicy.NEW, inactive_threshold=1, mem_storage=True, num_replicas=1
        )
        try:
            return from_datetime(self.run(self.js.add_consumer(stream, config), self.errors.APIError).created)
        except self.errors.APIError:
            return None


class NatsLink:
    """Publishes a host's parcels to a JetStream stream, from which the server reads them."""

    def __init__(self, url: str, credentials: str | None, certificate: str | None) -> None:
        self._settings = (url, credentials, certificate)
        self._stream = urlsplit(url).path.strip("/") or HOSTS_STREAM
        self._connection: Connection | None = None

    def _connected(self) -> Connection:
        if self._connection is None:
            self._connection = Connection(*self._settings)
            self._connection.make_hosts_stream(self._stream)
        return self._connection

    def time(self) -> int:
        if (told := self._connected().time(self._stream)) is None:
            raise Unavailable(
                f"Cannot read the broker's clock: making a consumer on {self._stream} was refused."
            )
        return told

    def send(self, parcel: Json) -> None:
        connection, data = self._connected(), gzip.compress(orjson.dumps(parcel), 3, mtime=0)
        if len(data) + 512 > connection.client.max_payload:
            raise TooLarge(
                f"They are over the broker's max_payload of {connection.client.max_payload} bytes."
            )
        headers = {PARCEL_HEADER: "1", "Nats-Msg-Id": sha256(data).hexdigest()}
        subject = f"{self._stream.lower()}.hosts.{parcel['host'].replace('.', '_')}"
        publishing = connection.js.publish(subject, data, stream=self._stream, headers=headers)
        try:
            connection.run(publishing, connection.errors.BadRequestError)
        except connection.errors.BadRequestError as refusal:
            if refusal.err_code == _OVER_STREAMS_LIMIT:
                raise TooLarge(f"They are over the max_msg_size of the stream {self._stream}.") from None
            raise Unavailable(f"NATS at {connection.address}: {refusal.description}.") from None

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
