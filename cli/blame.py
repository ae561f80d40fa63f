"""`blame`: each line of a file, with its session and its prompt."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.wording import excerpt
from ..service import api
from .output import AsJson, Repo, connect, folder_meant, one_line, print_json, say

if TYPE_CHECKING:
    from ..schemas.commits import BlamedLine


def blame(
    file: Annotated[str, typer.Argument(help="A file of a repository that has been scanned.")],
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Each line of a file: its commit, the session that wrote it, who ran that, and what they asked.

    Example: turfwatch blame src/billing/tax.py
    """
    with connect() as client:
        lines = client.call(api.BLAME, path=file, repo=repo, folder=folder_meant(repo))
    if as_json:
        print_json(lines)
        return
    width = len(str(len(lines)))
    for heading, run in groupby(lines, _heading):
        say(heading, bold=True)
        say("\n".join(f"  {row.line:>{width}}  {row.text}" for row in run))


def _heading(row: "BlamedLine") -> str:
    who = (
        f"{row.agent}{f' for {row.person}' if row.person else ''}, {row.confidence}"
        if row.agent
        else row.person
    )
    asked = f": “{excerpt(row.prompt, 100)}”" if row.prompt else ""
    return one_line(
        f"{row.commit[:10] if row.commit else 'not committed'} {who or 'no agent on record'}{asked}"
    )
