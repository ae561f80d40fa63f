"""`collect`."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from ..intake.home import home_path
from .output import say


def collect(
    to: Annotated[str | None, typer.Option(metavar="URL", help="The server; by default, that of this home.")] = None,
    token: Annotated[str | None, typer.Option(envvar="TURFWATCH_TOKEN", help="A collector token.")] = None,
) -> None:
    """Run the collectors alone. They never open the ledger: they wait for the server and deliver to it."""
    from ..service import remote
    from ..service.client import HttpDoor
    from ..service.door import find_server

    home, stop = Path(home_path()), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    say(f"Collecting for {to or home}.")
    door = HttpDoor(to, token or "") if to else None
    remote.collect(home, lambda: door or find_server(home, "collector"), stop, spool=bool(to))
