"""`territory`: the map, and claiming, releasing and handing over."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..service import api
from ..service.endpoint import Endpoint
from .output import Agent, AsJson, Columns, Limit, Repo, Since, Until, connect, print_json, say, show, when

if TYPE_CHECKING:
    from ..schemas.territory import ContestedFile, Holding, Sharing
    from ..service.ops.territory import Outcome

app = typer.Typer(help="Who holds which paths; claim, release, hand over.", no_args_is_help=True)

Patterns = Annotated[
    list[str] | None,
    typer.Argument(metavar="PATTERN...", help="Paths, gitignore-style patterns, or resources: deploy:prod."),
]
Holder = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="By default, the agent that runs this.")
]
Lease = Annotated[
    str | None, typer.Option("--for", metavar="DURATION", help="How long: 30m, 2h. By default, 8h.")
]

_PATHS_SHOWN = 6


def _paths(row: "Holding") -> str:
    paths, more = row.paths[:_PATHS_SHOWN], len(row.paths) - _PATHS_SHOWN
    notes = {"only": row.only_paths, "except": row.except_paths, "contested by": row.contested_by}
    text = ", ".join(paths) + (f" and {more:,} more" if more > 0 else "")
    return text + "".join(f" ({label} {', '.join(names)})" for label, names in notes.items() if names)


@app.command("list")
def list_holdings(
    at: Annotated[str | None, typer.Option(metavar="TIME", help="The map as it was then.")] = None,
    path: Annotated[
        str | None, typer.Option("--path", metavar="PATH", help="Only who holds this path.")
    ] = None,
    basis: Annotated[
        str | None, typer.Option(metavar="KIND", help="declared, codeowners or inferred.")
    ] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Who holds what: declared claims, then CODEOWNERS, then who wrote the surviving lines.

    Example: turfwatch territory list --at yesterday
    """
    with connect() as client:
        rows = client.call(
            api.TERRITORY,
            at=at,
            path=path,
            cwd=path and os.getcwd(),
            basis=basis,
            since=since,
            until=until,
            repo=repo,
            agent=agent,
            limit=limit,
        )
    columns: Columns[Holding] = {
        "holder": lambda row: row.holder,
        "basis": lambda row: row.basis,
        "repo": lambda row: row.repo,
        "until": lambda row: when(row.expires),
        "paths": _paths,
    }
    empty = (
        "Nobody holds anything that matches. Scan a repository, or see `turfwatch territory claim --help`."
    )
    show(rows, as_json, columns, empty)


@app.command()
def claim(
    paths: Patterns = None,
    agent: Holder = None,
    duration: Lease = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Claim paths or shared resources. Claiming them again renews the lease.

    Example: turfwatch territory claim 'src/billing/**' deploy:prod --agent ada --for 2h
    """
    _act(api.TERRITORY_CLAIM, as_json, paths=paths, agent=agent, duration=duration, repo=repo)


@app.command()
def release(paths: Patterns = None, agent: Holder = None, repo: Repo = None, as_json: AsJson = False) -> None:
    """Give up some paths, or with no pattern all that the agent holds.

    Example: turfwatch territory release 'src/billing/**' --agent ada
    """
    _act(api.TERRITORY_RELEASE, as_json, paths=paths, agent=agent, repo=repo)


@app.command()
def handoff(
    to: Annotated[str, typer.Option(metavar="NAME", help="Who receives it.")],
    paths: Patterns = None,
    agent: Annotated[
        str | None, typer.Option("--agent", "--from", metavar="NAME", help="Who gives it.")
    ] = None,
    duration: Lease = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Hand some paths, or with no pattern all that the agent holds, to another agent.

    Example: turfwatch territory handoff 'src/billing/**' --agent ada --to bo
    """
    _act(api.TERRITORY_HANDOFF, as_json, paths=paths, agent=agent, to=to, duration=duration, repo=repo)


def _act(endpoint: Endpoint["Outcome"], as_json: bool, **params: Any) -> None:
    with connect() as client:
        outcome = client.call(endpoint, cwd=os.getcwd(), **params)
    if as_json:
        print_json(outcome)
    else:
        ends = f" The lease runs until {when(outcome.expires)}." if outcome.expires else ""
        say(outcome.summary + ends, colour="yellow" if outcome.contested else None)


@app.command()
def contested(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The most contested files: by disputes, then by how often they changed hands.

    Example: turfwatch territory contested --since 7d --limit 10
    """
    with connect() as client:
        rows = client.call(
            api.TERRITORY_CONTESTED, since=since, until=until, repo=repo, agent=agent, limit=limit
        )
    columns: Columns[ContestedFile] = {
        "disputes": lambda row: row.disputes,
        "turns": lambda row: row.turns,
        "writes": lambda row: row.writes,
        "parties": lambda row: len(row.parties),
        "path": lambda row: row.path,
    }
    show(rows, as_json, columns, "No file on record was changed by more than one party.")


@app.command()
def sharing(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Which live sessions share a file, a checkout or a branch now."""
    with connect() as client:
        rows = client.call(
            api.TERRITORY_SHARING, since=since, until=until, repo=repo, agent=agent, limit=limit
        )
    columns: Columns[Sharing] = {
        "kind": lambda row: row.kind,
        "repo": lambda row: row.repo,
        "parties": lambda row: row.parties,
        "shared": lambda row: row.name,
    }
    show(rows, as_json, columns, "No two live parties on record share a file, a checkout or a branch.")
