"""`service`: keeping the server running for this user."""

from pathlib import Path
from typing import Annotated

import typer

from ..intake.home import home_path
from ..schemas.errors import BadInput
from ..service.address import server_url
from ..service.connection import find_server, local_identity
from ..service.setup.login_service import Manager, manager
from .output import AsJson, connect, note, print_json, say

app = typer.Typer(help="Keep the server running for you, with systemd or launchd.", no_args_is_help=True)


@app.command()
def install(
    start: Annotated[bool, typer.Option(help="Also start it, now and at each login.")] = True,
    as_json: AsJson = False,
) -> None:
    """Run `turfwatch serve` for this home whenever you are logged in. It is safe to repeat."""
    chosen, home = manager(), Path(home_path()).absolute()
    if start and find_server(home) and not chosen.is_active():
        raise BadInput(
            f"A server is already running for {home}; stop it, and the service will take its place."
        )
    _record("install")
    chosen.write(home)
    failure = chosen.start() if start else None
    _report(chosen, as_json)
    if failure:
        note(f"turfwatch: {chosen.file} is written, but {chosen.name} did not start it: {failure}.")
        raise typer.Exit(1)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Whether the service is installed and running."""
    _report(manager(), as_json)


@app.command()
def uninstall(as_json: AsJson = False) -> None:
    """Stop the service and remove it. The log and the hooks stay."""
    chosen = manager()
    if chosen.is_installed():
        _record("uninstall")
        if (failure := chosen.stop()) and chosen.is_active():
            raise BadInput(f"{chosen.name} did not stop the service: {failure}.")
        chosen.file.unlink()
    _report(chosen, as_json)


def _record(action: str) -> None:
    """It is the operator's act: an agent's attempt is recorded and refused."""
    with connect() as client:
        client.post("service/vouch", action=action)


def _report(chosen: Manager, as_json: bool) -> None:
    home, installed = Path(home_path()), chosen.is_installed()
    active = installed and chosen.is_active()
    url = server_url(home) if find_server(home, local=local_identity()) else None
    if as_json:
        print_json(
            {
                "manager": chosen.name,
                "file": str(chosen.file),
                "installed": installed,
                "active": active,
                "url": url,
            }
        )
    elif not installed:
        say(
            "The service is not installed."
            + (f" A server that was started by hand answers at {url}." if url else "")
        )
    else:
        state = f"running at {url}" if active and url else "starting" if active else "not running"
        say(
            f"The service is installed as {chosen.file}, and is {state}."
            + " `turfwatch open` opens the console." * active
        )
