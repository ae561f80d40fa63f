"""`serve`: one process that owns the home, and answers on one port."""

import errno
import ipaddress
import json
import os
import secrets
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy  # noqa: F401  Plotly uses it if it is in `sys.modules`, and fails while another thread is importing it
import uvicorn
from filelock import FileLock, Timeout

from ..analysis.engine.memory import tune_for_batches
from ..analysis.facts.coverage import HEARTBEAT
from ..collectors.base import Setup
from ..collectors.runner import Runner
from ..intake.atomic import write_atomically
from ..schemas.config.server import ServerConfig
from ..schemas.errors import BadInput, Unavailable
from .address import server_url
from .caller import Caller
from .connection import SERVER_FILE, LocalClient
from .core import Busy, Service, make_home
from .moving import watch
from .publishing.loop import keep_published
from .settings import Settings, require_checkout
from .sources import all_collectors, spool_collectors
from .tokens import local_token
from .upkeep import run_upkeep

_WAIT_FOR_COMMANDS = 600
_BROWSER_OPENS = 1.0


@dataclass(frozen=True)
class Options:
    repos: Sequence[Path] = ()
    host: str | None = None
    port: int | None = None
    certificate: Path | None = None
    key: Path | None = None
    insecure: bool = False
    collect: bool = True
    reports: bool = True
    first_repo: Path | None = None
    """A repository to watch if the home watches none, and has never heard of this one."""


def serve(home: Path, options: Options, ready: Callable[[Service, str, str], None]) -> None:
    """Run until a signal. `ready` is given the service, its address and a sign-in link."""
    make_home(home)
    for repo in options.repos:
        require_checkout(repo)
    chosen = {
        "host": options.host,
        "port": options.port,
        "certificate": options.certificate,
        "key": options.key,
    }
    given = {
        name: value if isinstance(value, int) else str(value)
        for name, value in chosen.items()
        if value is not None
    }
    config = Settings(home).config.server.model_copy(update=given)
    certificate = _certificate(home, config)
    with ExitStack() as stack:
        stack.enter_context(_only_server(home))
        listener = stack.enter_context(_listen(config, secure=bool(certificate) or options.insecure))
        try:
            service = stack.enter_context(closing(Service(home, wait=_WAIT_FOR_COMMANDS)))
        except Busy:
            raise Unavailable(f"Another turfwatch command has held {home} for ten minutes.") from None
        for repo in options.repos:
            watch(service, str(repo))
        service.refresh_config()
        if (
            options.first_repo
            and not service.config.repos
            and not service.position(f"git:{options.first_repo.name}")
        ):
            watch(service, str(options.first_repo))
            service.refresh_config()
        # Reading begins before the web application is built, which takes a second or two.
        tune_for_batches()
        with service.right_of_way.taken(and_for=_BROWSER_OPENS):
            stack.enter_context(_background(service, options))
            from .web.app import build

            instance = secrets.token_hex(8)
            app = build(service, instance, [config.host.lower(), socket.gethostname().lower()])
        url = _url(listener, secure=bool(certificate))
        state = {"url": url, "pid": os.getpid(), "instance": instance, "tokens": service.tokens.local()}

        def announce() -> None:
            write_atomically(
                home / SERVER_FILE, json.dumps(state | {"certificate": certificate and certificate[0]})
            )
            # Output that is no terminal's is a log, which others may read, and for long.
            secret = service.sign_ins.link(local_token("operator"), once=not sys.stdout.isatty())
            ready(service, url, f"{url}/?token={secret}")

        stack.callback((home / SERVER_FILE).unlink, missing_ok=True)
        tls = {"ssl_certfile": certificate[0], "ssl_keyfile": certificate[1]} if certificate else {}
        settings = uvicorn.Config(
            app, log_level="warning", access_log=False, timeout_graceful_shutdown=5, **tls
        )  # type: ignore[arg-type]
        # Uvicorn raises the signal again once it has stopped, and by default that would skip the closing of the ledger.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            _Server(settings, announce).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, announce: Callable[[], None]) -> None:
        super().__init__(config)
        self._announce = announce

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._announce()


@contextmanager
def _only_server(home: Path) -> Iterator[None]:
    try:
        held = FileLock(home / "server.lock").acquire(timeout=0)
    except Timeout:
        where = f" at {url}" if (url := server_url(home)) else ""
        raise BadInput(f"A turfwatch server is already running for {home}{where}.") from None
    with held:
        yield


def _certificate(home: Path, config: ServerConfig) -> tuple[str, str | None] | None:
    if not config.certificate:
        return None
    files = str(home / config.certificate), config.key and str(home / config.key)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*files, password="")
    except OSError as error:
        raise BadInput(f"Cannot use the TLS certificate {files[0]} and its key: {error.strerror}.") from None
    return files


def _listen(config: ServerConfig, *, secure: bool) -> socket.socket:
    try:
        family, _, _, _, address = min(socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM))
        if not secure and not ipaddress.ip_address(address[0]).is_loopback:
            raise BadInput(
                f"Listening on {config.host} would send tokens over the network in the clear; "
                "give --tls-cert and --tls-key, or --insecure if a proxy or the network protects them."
            )
        listener = socket.create_server(address, family=family, backlog=512)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(f"Port {config.port} is already in use; choose another with --port.") from None
        raise BadInput(f"Cannot listen on {config.host}:{config.port}: {error.strerror}.") from None
    # Connections inherit this. Without it an answer sent in two writes waits 40 ms for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket, *, secure: bool) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host) or str(host)
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


@contextmanager
def _background(service: Service, options: Options) -> Iterator[None]:
    def setup() -> Setup:
        service.refresh_config()
        return service.setup()

    service.analyst.follow()
    # The spool is the server's own even when other sources are another process's, or an agent's act could go unseen.
    service.runner = Runner(
        setup, all_collectors if options.collect else spool_collectors, service, HEARTBEAT
    )
    stop = threading.Event()
    threads = [
        threading.Thread(target=run_upkeep, args=(service, stop), name="upkeep", daemon=True),
        threading.Thread(target=keep_published, args=(service, stop), name="publish", daemon=True),
    ]
    if options.reports:
        from .schedule import run_schedule

        client = LocalClient(service, Caller("operator", "schedule"))
        threads.append(
            threading.Thread(target=run_schedule, args=(client, stop), name="reports", daemon=True)
        )
    service.runner.start()
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        service.runner.stop()
        for thread in threads:
            thread.join(20)
