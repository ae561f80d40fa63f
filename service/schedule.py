"""The loop that keeps the report schedule, in the server or in a process of its own."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from ..schemas.errors import TurfwatchError, Unavailable
from .client import Client
from .connection import find_server

log = logging.getLogger(__name__)

_PAUSE = 2.0
_PAUSE_AFTER_ERROR = 30.0


def run_schedule(client: Client, stop: threading.Event, tell: Callable[[str], None] = log.info) -> None:
    """Keep the schedule until `stop` is set. No error ends it: what was due stays due."""
    _keep(lambda: client, stop, tell)


def follow_server(home: Path, stop: threading.Event, tell: Callable[[str], None]) -> None:
    """The same over HTTP. It never opens the ledger, but waits for the server, on whatever port."""

    def server() -> Client:
        if (client := find_server(home)) is None:
            raise Unavailable("Waiting for `turfwatch serve`.")
        return client

    _keep(server, stop, tell)


def _keep(client: Callable[[], Client], stop: threading.Event, tell: Callable[[str], None]) -> None:
    pause, last_error = 0.0, None
    while not stop.wait(pause):
        try:
            for line in client().post("reports/tick"):
                tell(line)
            pause, last_error = _PAUSE, None
        except Exception as error:
            known = isinstance(error, TurfwatchError)
            if str(error) != last_error and not stop.is_set():
                log.warning(
                    "%s",
                    error if known else "The report schedule failed, and will try again.",
                    exc_info=not known,
                )
            pause, last_error = _PAUSE if isinstance(error, Unavailable) else _PAUSE_AFTER_ERROR, str(error)
