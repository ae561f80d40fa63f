"""`run`."""

from pathlib import Path
from typing import Annotated

import typer

from ..intake.home import home_path


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The agent's command line.")],
    agent: Annotated[
        str, typer.Option(metavar="NAME", help="The agent's name. Sessions that share one are one party.")
    ],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model behind it.")] = None,
    goal: Annotated[str | None, typer.Option(metavar="TEXT", help="What it was told to do.")] = None,
) -> None:
    """Run any agent as a new session with its own author, trailers and signing key. Its commits are verified.

    Example: turfwatch run --agent ada -- aider --yes
    """
    from ..service.setup import run as sessions

    raise typer.Exit(sessions.run(Path(home_path()), agent, command, model=model, goal=goal))


# Whatever follows the program's name is its own, also when `--` is left out.
run.context_settings = {"allow_interspersed_args": False}  # pyright: ignore[reportFunctionMemberAccess]
