"""`commits`."""

from typing import Annotated

import typer

from .output import (
    Agent,
    AsJson,
    Columns,
    Limit,
    Repo,
    Since,
    Until,
    connect,
    note_if_cut,
    screenful,
    show,
    when,
)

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
    with connect() as opened:
        rows = opened.get("commits/count" if count else "commits", **filters, limit=screenful(limit, as_json))
    columns = {name: name for name in ("client", "confidence", "commits")} if count else _COLUMNS
    show(rows, as_json, columns, _NOTHING)
    if not count:
        note_if_cut(len(rows), limit, as_json)
