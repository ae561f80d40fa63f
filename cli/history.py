"""`history`: each version of a file."""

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
    folder_meant,
    note_if_cut,
    screenful,
    show,
    when,
)

if TYPE_CHECKING:
    from ..schemas.work import FileVersion

_COLUMNS: Columns["FileVersion"] = {
    "version": lambda row: row.version[:10],
    "time": lambda row: when(row.at),
    "by": lambda row: row.agent or row.person,
    "copy": lambda row: "kept" if row.kept else "none",
    "how": lambda row: row.how,
}


def history(
    path: Annotated[
        str, typer.Argument(help="A file of a repository that has been scanned. It may be gone.")
    ],
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Each version of a file, committed or not, newest first. `recover --path` gives one back.

    Example: turfwatch history src/cart.py
    """
    filters = {
        "since": since,
        "until": until,
        "repo": repo,
        "agent": agent,
        "limit": screenful(limit, as_json),
    }
    with connect() as client:
        rows = client.call(api.HISTORY, path=path, folder=folder_meant(repo), **filters)
    show(rows, as_json, _COLUMNS, "No version matches.")
    note_if_cut(len(rows), limit, as_json)
