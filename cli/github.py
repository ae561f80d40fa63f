"""`github`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.wording import counted
from ..service import api
from .output import AsJson, Columns, Repo, connect, note, print_json, say, show, when
from .progress import ProgressBar

if TYPE_CHECKING:
    from ..service.ops.github import Connected, Read

app = typer.Typer(
    help="Read pull requests, reviews, checks and forced pushes from GitHub.", no_args_is_help=True
)


@app.command("connect")
def connect_repo(
    repo: Repo = None,
    name: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="By default, that of the remote `origin`.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="A GitHub Enterprise host.")] = None,
    token_file: Annotated[
        str | None, typer.Option(help="A file with the token. By default, $GH_TOKEN or that of `gh`.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="How far back to read. By default, 90d.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Read GitHub for a watched repository from now on: by default, the one that you are in.

    Example: turfwatch github connect --since 30d
    """
    given = {
        "name": name,
        "host": host,
        "since": since,
        "token_file": token_file and os.path.abspath(token_file),
    }
    with connect() as client:
        made = client.call(api.GITHUB_CONNECT, repo=repo or os.getcwd(), **given)
    if as_json:
        print_json(made)
    else:
        say(f"{made.repo} is connected to {made.host}/{made.name}, with history from {when(made.since)}.")
        note("The server reads it every minute. To read it now: turfwatch github read")


@app.command()
def disconnect(repo: Repo = None, as_json: AsJson = False) -> None:
    """Stop reading GitHub for a repository. What is on record stays."""
    with connect() as client:
        ended = client.call(api.GITHUB_DISCONNECT, repo=repo)
    print_json(ended) if as_json else say(f"{ended.host}/{ended.name} is no longer read.")


@app.command("list")
def list_connected(as_json: AsJson = False) -> None:
    """The connected repositories."""
    with connect() as client:
        rows = client.call(api.GITHUB)
    columns: Columns[Connected] = {
        "repo": lambda row: row.repo,
        "on": lambda row: f"{row.host}/{row.name}",
        "since": lambda row: when(row.since),
        "waiting": lambda row: row.waiting,
        "problem": lambda row: row.problem,
    }
    show(rows, as_json, columns, "No repository is connected to GitHub.")


def _read_all(first: "Read") -> "Read":
    """Poll for as long as that shortens the backlog. The home is let go between polls."""
    last, accepted = first, first.accepted
    with ProgressBar() as bar:
        while last.waiting:
            bar.update(f"Reading {first.name}", max(0, first.waiting - last.waiting), first.waiting)
            with connect() as client:
                before, (last,) = last.waiting, client.call(api.GITHUB_READ, repo=first.repo)
            accepted += last.accepted
            if last.waiting >= before:
                break
    return api.GITHUB_READ.read([dict(last, accepted=accepted)])[0]


@app.command()
def read(repo: Repo = None, as_json: AsJson = False) -> None:
    """Read what is new on GitHub, once, with the server up or down. Exits 2 if it cannot."""
    with connect() as client:
        results = client.call(api.GITHUB_READ, repo=repo)
    results = [_read_all(one) for one in results]
    if as_json:
        print_json(results)
    for one in results:
        if not as_json:
            say(f"{one.repo}: {counted(one.accepted, 'new event')}.")
        if one.problem:
            note(f"{one.repo}: {one.problem}")
        elif one.waiting:
            note(f"{one.repo}: {one.waiting:,} older pull requests wait, to spare the token's hourly quota.")
    if any(one.problem for one in results):
        raise typer.Exit(2)
