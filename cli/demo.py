"""`demo`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..intake.home import home_path
from ..service import connection
from .output import AsJson, print_json, say
from .progress import ProgressBar
from .serve import Host, Port, run_server


def demo(
    serve: Annotated[bool, typer.Option(help="Open the console on it afterwards.")] = True,
    host: Host = None,
    port: Port = None,
    as_json: AsJson = False,
) -> None:
    """Play a scripted fleet through the real collectors, in a home of its own unless TURFWATCH_HOME is set."""
    from ..service.demo.script import EARLIER, play

    chosen = bool(os.environ.get("TURFWATCH_HOME"))
    home = Path(home_path() if chosen else f"{home_path()}-demo")
    if not as_json:
        say(
            "This fleet is scripted: three agents are told to move one Python back end to Rust, Go and TypeScript."
        )
        say(
            "Its commits, bus files and flags are real, and every finding comes from the collectors and the analysis."
        )
    with ProgressBar() as bar:
        repo = play(home, bar.update)
    with connection.connect(home) as opened:
        counts = {
            name: len(opened.get(name)) for name in ("commits", "disputes", "authority/claims", "alerts")
        }
    if as_json:
        print_json({"scripted": True, "home": str(home), "repo": str(repo), **counts})
    else:
        say(
            "\nFound {} commits, {} disputes, {} claims of authority and {} open alerts.".format(
                *counts.values()
            ),
            bold=True,
        )
        for earlier in sorted(home.glob(f"{EARLIER}*")):
            say(f"An earlier demo, with your decisions, is in {earlier}.")
        say(f"The repository is {repo}. To ask from a terminal:\n")
        say(f"  {'' if chosen else f'TURFWATCH_HOME={shlex.quote(str(home))} '}turfwatch status\n")
    if serve:
        from ..service.server import Options

        run_server(home, Options(host=host, port=port), browser=True)
