"""`commits`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..service import api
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

if TYPE_CHECKING:
    from ..schemas.commits import CommitCount, CommitRow

_NOTHING = "No commit matches. `turfwatch scan REPO` reads a repository."
_COLUMNS: Columns["CommitRow"] = {
    "commit": lambda row: row.commit[:10],
    "time": lambda row: when(row.at),
    "written by": lambda row: row.party,
    "client": lambda row: row.attribution.client,
    "confidence": lambda row: row.attribution.confidence,
    "subject": lambda row: row.subject,
}
_COUNT_COLUMNS: Columns["CommitCount"] = {
    "client": lambda row: row.client,
    "confidence": lambda row: row.confidence,
    "commits": lambda row: row.commits,
}


def commits(
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this client: claude, codex, ….")
    ] = None,
    confidence: Annotated[
        str | None,
        typer.Option(
            metavar="WORD", help="verified, witnessed, matched, partial, claimed, contradicted or unknown."
        ),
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
        if count:
            counts = opened.call(api.COMMITS_COUNT, **filters, limit=screenful(limit, as_json))
            show(counts, as_json, _COUNT_COLUMNS, _NOTHING)
            return
        rows = opened.call(api.COMMITS, **filters, limit=screenful(limit, as_json))
    show(rows, as_json, _COLUMNS, _NOTHING)
    note_if_cut(len(rows), limit, as_json)
