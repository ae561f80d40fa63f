"""`serve` and `open`."""

import os
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..intake.home import home_path
from ..service import api
from .output import AsJson, connect, print_json, say
from .progress import ProgressBar

if TYPE_CHECKING:
    from ..service.core import Service
    from ..service.server import Options

Host = Annotated[str | None, typer.Option(help="The address to bind.", show_default="127.0.0.1")]
Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="0 takes any free port.", show_default="7318")
]


def serve(
    repos: Annotated[list[Path] | None, typer.Argument(help="Repositories to watch from now on.")] = None,
    host: Host = None,
    port: Port = None,
    collect: Annotated[bool, typer.Option(help="Run the collectors in this process.")] = True,
    reports: Annotated[bool, typer.Option(help="Run the report schedule in this process.")] = True,
    browser: Annotated[bool, typer.Option("--open", help="Open the console in a browser.")] = False,
    tls_cert: Annotated[
        Path | None, typer.Option(resolve_path=True, metavar="FILE", help="A certificate chain, as PEM.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(resolve_path=True, metavar="FILE", help="Its private key.")
    ] = None,
    insecure: Annotated[bool, typer.Option("--insecure", help="Allow plain HTTP beyond loopback.")] = False,
) -> None:
    """Run the console, the API, OTLP, the collectors and the report schedule, on one port.

    In a repository, with none watched yet, it watches that one and reads its existing transcripts. It changes no setting.

    Example: turfwatch serve ~/src/shop
    """
    from ..collectors.places import find_checkout
    from ..service.server import Options

    here = find_checkout(os.getcwd()) if collect and not repos else None
    # A repository of dotfiles would take in every project below it.
    first = here.main if here and here.main != Path.home().resolve() else None
    home = Path(home_path())
    is_first_run = first is not None and not (home / "ledger.duckdb").exists() and sys.stdout.isatty()
    options = Options(repos or (), host, port, tls_cert, tls_key, insecure, collect, reports, first)
    run_server(home, options, browser or is_first_run)


def run_server(home: Path, options: "Options", browser: bool) -> None:
    from ..service import server

    def ready(service: "Service", url: str, link: str) -> None:
        watched = ", ".join(repo.name or repo.path for repo in service.config.repos)
        say(f"turfwatch is serving {home} at {url}", bold=True)
        say(
            f"Watching {watched}."
            if watched
            else "No repository is connected yet: run `turfwatch serve REPO`, or `turfwatch init` in one."
        )
        say(f"Sign in: {link}")
        if sys.stderr.isatty():
            _show_progress(service)
        if browser:
            threading.Thread(target=_show_in_browser, args=(link,), daemon=True).start()

    server.serve(home, options, ready)


def open_console(as_json: AsJson = False) -> None:
    """Open the console in a browser, signed in. Where there is none, print a link that works once."""
    with connect() as client:
        made = client.call(api.TOKENS_LINK)
    if as_json:
        print_json(made)
    elif not _show_in_browser(made.link):
        say(f"Sign in: {made.link}")


def _show_in_browser(link: str) -> bool:
    """With no display, the browser that opened would be a text one, in this terminal."""
    import webbrowser

    shows = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return shows and webbrowser.open(link)


def _show_progress(service: "Service") -> None:
    def follow() -> None:
        while True:
            with ProgressBar() as bar:
                while state := service.doing():
                    bar.update(*state)
                    time.sleep(0.2)
            time.sleep(0.5)

    threading.Thread(target=follow, daemon=True).start()
