"""`collect`: the collectors in a process of their own, delivering to a server."""

import logging
import os
import re
import socket
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from ..analysis.facts.coverage import HEARTBEAT
from ..collectors.base import Collector, Setup
from ..collectors.brokers.base import file_in, public_address
from ..collectors.brokers.nats_link import NatsLink
from ..collectors.remote.forwarder import Forwarder, Link
from ..collectors.remote.outbox import OUTBOX_FILE, Outbox
from ..collectors.runner import Runner, Sink
from ..collectors.texts import decode
from ..schemas import times
from ..schemas.config.buses import NATS_SCHEMES
from ..schemas.config.hosts import HostsConfig
from ..schemas.delivery import Batch, Receipt, Reject
from ..schemas.errors import BadInput, Unavailable
from ..schemas.events import Json
from ..schemas.limits import MIB
from .address import server_url
from .client import Client, HttpClient
from .connection import find_server
from .core import make_home
from .settings import Settings
from .sources import all_collectors

log = logging.getLogger(__name__)


class ClientSink:
    """Delivers through a client, and waits while there is none. Positions are kept by the server."""

    def __init__(self, find: Callable[[], Client | None], stop: threading.Event) -> None:
        self._find = find
        self._stop = stop
        self._client: Client | None = None

    def _ask(self, question: Callable[[Client], Any]) -> Any:
        pause = 0.2
        while True:
            try:
                if client := self._client or self._find():
                    answer = question(client)
                    self._client = client
                    return answer
            except Unavailable as error:
                if self._client:
                    log.warning("%s Waiting for it.", error)
            self._client = None
            if self._stop.wait(pause):
                raise Unavailable("The server is away.")
            pause = min(2 * pause, 2)

    def ingest(self, batch: Batch) -> Receipt:
        answer = self._ask(lambda client: client.post("batches", batch=batch))
        return Receipt(
            answer["accepted"], answer["duplicates"], [Reject(**error) for error in answer["errors"]]
        )

    def position(self, source: str) -> Json:
        return self._ask(lambda client: client.get("position", source=source))


class HttpLink:
    """Delivers a host's parcels straight to a server."""

    def __init__(self, url: str, token: str, certificate: str | None) -> None:
        self._client = HttpClient(url, token, certificate=certificate, timeout=30)

    def time(self) -> int:
        return self._client.get("hosts/clock")

    def send(self, parcel: Json) -> None:
        for error in self._client.post("hosts/parcels", parcel=parcel)["errors"][:3]:
            log.warning("The server rejected an event: %s: %s", error["where"], error["cause"])

    def close(self) -> None:
        """Each request has its own connection."""


def collect(home: Path, stop: threading.Event) -> None:
    """Deliver to this home's server, which drains the spool itself, until `stop`."""

    def build(setup: Setup) -> list[Collector]:
        return [collector for collector in all_collectors(setup) if collector.source != "hook"]

    _run(Settings(home), build, ClientSink(lambda: find_server(home, "collector"), stop), HEARTBEAT, stop)


def is_served_at(home: Path, url: str) -> bool:
    """Whether an address is that of this home's own server."""
    return server_url(home) == url.rstrip("/").replace("//localhost", "//127.0.0.1")


def collect_for(
    home: Path, url: str, token: str | None, stop: threading.Event, tell: Callable[[str], None]
) -> None:
    """Deliver to a server on another host, through the disk buffer, until `stop`."""
    make_home(home)
    settings = Settings(home)
    hosts = settings.config.hosts
    link = _link(home, url, token, hosts)
    name = hosts.name or re.sub(r"[^\w.-]", "-", socket.gethostname())[:100] or "host"
    try:
        held = FileLock(home / "outbox.lock").acquire(timeout=0)
    except Timeout:
        raise BadInput(f"`turfwatch collect --to` is already running for {home}.") from None
    with held, closing(Outbox(home / OUTBOX_FILE, round(hosts.buffer_mb * MIB), times.now)) as outbox:
        tell(f"Collecting on {name} for {public_address(url)}.")
        forwarder = Forwarder(outbox, link, name, times.now)
        forwarder.start()
        try:
            _run(settings, all_collectors, outbox, hosts.heartbeat, stop)
        finally:
            forwarder.stop()
        if outbox.size:
            tell(f"{outbox.size / 1024:,.0f} KiB wait in the buffer until the next start.")


def _link(home: Path, url: str, token: str | None, hosts: HostsConfig) -> Link:
    certificate = file_in(home, hosts.certificate)
    if certificate and not os.path.isfile(certificate):
        raise BadInput(f"The certificate {certificate} does not exist.")
    try:
        address = urlsplit(url)
        usable = address.hostname and address.port != 0 and address.scheme in ("http", "https", *NATS_SCHEMES)
    except ValueError:
        usable = False
    if not usable:
        raise BadInput("--to takes an address like https://host:7318 or nats://host:4222.")
    if url.lower().startswith(NATS_SCHEMES):
        return NatsLink(url, file_in(home, hosts.credentials), certificate)
    if not token and (file := file_in(home, hosts.token_file)):
        token = decode(Path(file).read_bytes()).strip()
    if not token:
        raise BadInput(
            "Delivery needs a token: run `turfwatch token create --role collector` on the server, "
            "and set TURFWATCH_TOKEN or `hosts.token_file` here."
        )
    if url.lower().startswith("http:") and urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1"):
        log.warning("The token and the events cross the network in the clear; https:// would protect them.")
    return HttpLink(url, token, certificate)


def _run(
    settings: Settings,
    build: Callable[[Setup], list[Collector]],
    sink: Sink,
    heartbeat: int,
    stop: threading.Event,
) -> None:
    def setup() -> Setup:
        try:
            settings.reload()
        except BadInput as error:
            log.warning("%s The last good configuration stays in force.", error)
        return Setup(settings.home, settings.config, github=settings.github.current())

    runner = Runner(setup, build, sink, heartbeat)
    runner.start()
    try:
        stop.wait()
    finally:
        stop.set()
        runner.stop()
