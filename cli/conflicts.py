"""`conflicts`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..service import api
from .output import Agent, AsJson, Columns, Limit, Repo, Since, Until, connect, show

if TYPE_CHECKING:
    from ..schemas.work import Collision, MergeWarning


def _places(warning: "MergeWarning") -> list[str]:
    def runs(file: "Collision") -> str:
        return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in file.lines)

    return [f"{f.path}:{runs(f)}" if f.lines else f"{f.path} ({f.why})" for f in warning.files]


def conflicts(
    branches: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BRANCH]…", help="One: against every live branch. More: among these."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if there is a warning.")] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Warn of live branches that touch the same lines, before they are merged.

    Example: turfwatch conflicts feature/tax main --check
    """
    filters = {"since": since, "until": until, "repo": repo, "agent": agent, "limit": limit}
    with connect() as client:
        rows = client.call(api.CONFLICTS, branches=branches, **filters)
    columns: Columns[MergeWarning] = {
        "repo": lambda row: row.repo,
        "branches": lambda row: row.branches,
        "parties": lambda row: row.parties,
        "same lines": _places,
    }
    show(rows, as_json, columns, "No two live branches of a known repository touch the same lines.")
    if check and rows:
        raise typer.Exit(1)
