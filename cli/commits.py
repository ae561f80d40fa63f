"""`commits`."""

import sys
from typing import Annotated

import typer

from .output import Agent, AsJson, Columns, Limit, Repo, Since, Until, connect, note, show, when

_SCREENFUL = 50
_NOTHING = "No commit matches. `turfwatch scan REPO` reads a repository."
_COLUMNS: Columns = {
    "commit": lambda row: row["commit"][:10],
    "time": lambda row: when(row["at"]),
    "written by": "party",
    "client": lambda row: row["attribution"]["client"],
    "confidence": lambda row: row["attribution"]["confidence"],
    "subject": "subject",
}


def commits(
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this client: claude, codex, ….")
    ] = None,
    confidence: Annotated[
        str | None,
        typer.Option(metavar="WORD", help="verified, witnessed, claimed, contradicted or unknown."),
    ] = None,
    path: Annotated[
        str | None, typer.Option(metavar="FILE", help="Only commits that changed this file.")
    ] = None,
    count: Annotated[bool, typer.Option("--count", help="Print how many there are of each client.")] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Commits and who made them, newest first.

    Example: turfwatch commits --agent ada --since 2h
    """
    filters = {"client": client, "confidence": confidence, "path": path}
    filters |= {"since": since, "until": until, "repo": repo, "agent": agent}
    screenful = limit is None and not as_json and sys.stdout.isatty()
    with connect() as door:
        rows = door.get(
            "commits/count" if count else "commits", **filters, limit=_SCREENFUL if screenful else limit
        )
    show(
        rows,
        as_json,
        {name: name for name in ("client", "confidence", "commits")} if count else _COLUMNS,
        _NOTHING,
    )
    if screenful and not count and len(rows) == _SCREENFUL:
        note(f"These are the newest {_SCREENFUL}; --limit or a pipe gives more.")
