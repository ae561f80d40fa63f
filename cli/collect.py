"""`collect`."""

from pathlib import Path
from typing import Annotated

import typer

from ..intake.home import home_path
from .output import say
from .signals import stop_on_signal


def collect(
    to: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A server on another host (https://…), or its broker (nats://…)."),
    ] = None,
    token: Annotated[str | None, typer.Option(envvar="TURFWATCH_TOKEN", help="A collector token.")] = None,
) -> None:
    """Run the collectors alone, for this home's server or for one elsewhere. They never open the ledger.

    Example: TURFWATCH_TOKEN=… turfwatch collect --to https://watch.example:7318
    """
    from ..service import remote

    home, stop = Path(home_path()), stop_on_signal()
    if to and not remote.is_served_at(home, to):
        remote.collect_for(home, to, token, stop, say)
    else:
        say(f"Collecting for {home}.")
        remote.collect(home, stop)
