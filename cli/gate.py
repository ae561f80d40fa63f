"""`gate`: fail a CI job on a range of commits, by git's history and by the ledger if there is one."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..intake.home import home_path
from ..schemas.errors import BadInput
from ..service import api, connection
from ..service.client import Client
from .output import AsJson, Repo, connect, folder_meant, say

if TYPE_CHECKING:
    from ..schemas.gate import Verdict
    from ..service.gate.branch import Branch
    from ..service.ops.gate import Gate

_COMMITS_A_REQUEST = 100
_NO_LEDGER = "Disputes, alerts and what agents did outside their commits:"


class Format(StrEnum):
    text = "text"
    md = "md"
    sarif = "sarif"


def gate(
    span: Annotated[
        str, typer.Argument(metavar="BASE..HEAD", help="The commits that HEAD has and BASE lacks.")
    ],
    repo: Repo = None,
    format: Annotated[Format, typer.Option(help="Text, Markdown for a job summary, or SARIF.")] = Format.text,
    as_json: AsJson = False,
) -> None:
    """Exit 1 if a range silently undoes recent work or weakens a guard. With a ledger, also if it has an open dispute, an open high alert, or a commit that turfwatch has not seen.

    Example: turfwatch gate origin/main..HEAD
    """  # noqa: E501
    from ..reports import gate as report

    if as_json and format != Format.text:
        raise BadInput(f"Give either --json or --format {format}, not both.")
    verdict = _verdict(span, repo)
    render = {Format.text: report.text, Format.md: report.markdown, Format.sarif: report.sarif}[format]
    say(report.as_json(verdict.model_dump(mode="json")) if as_json else render(span, verdict))
    if not verdict.ok:
        raise typer.Exit(1)


def _verdict(span: str, repo: str | None) -> "Verdict":
    from ..service.gate.verdict import judge, with_record
    from ..service.settings import Settings

    home, elsewhere = Path(home_path()), bool(os.environ.get("TURFWATCH_URL"))
    config, folder = Settings(home).config, folder_meant(repo)
    if repo and repo != folder and not elsewhere:
        if not (named := config.repo(repo)):
            raise BadInput(
                f"{repo} is not a watched repository; give its path, or run `turfwatch scan` on it."
            )
        folder = folder if _main_of(folder) == named.path else named.path
    elif not repo and not _main_of(folder) and (only := config.repo(None)):
        folder = only.path
    branch = _branch(folder, span)
    watched = next((one.name for one in config.repos if one.path == _main_of(folder)), None)
    if elsewhere:
        with connect() as client:
            record = _ask(client, branch, None if repo == folder else repo)
    elif watched and ((home / "ledger.duckdb").exists() or connection.find_server(home)):
        with connect() as client:
            record = _ask(client, branch, watched)
            if any(part.unseen for part in record):
                client.call(api.SCAN, path=str(branch.git.folder))
                record = _ask(client, branch, watched)
    else:
        branch.not_checked.append(f"{_NO_LEDGER} no ledger here watches this repository.")
        record = []
    return with_record(judge(branch, config, {path for part in record for path in part.ruled_on}), record)


def _main_of(folder: str) -> str | None:
    from ..collectors.places import find_checkout

    checkout = find_checkout(folder)
    return checkout and str(checkout.main)


def _branch(folder: str, span: str) -> "Branch":
    from ..collectors.places import find_checkout
    from ..gitio.runner import Git
    from ..service.gate.branch import read_branch

    if (checkout := find_checkout(folder)) is None:
        raise BadInput(f"{folder} is not in a git repository.")
    return read_branch(Git(checkout.root), span)


def _ask(client: Client, branch: "Branch", repo: str | None) -> "list[Gate]":
    """By hashes, since a server elsewhere does not have this job's refs."""
    shas = [commit.id for commit in branch.commits]
    return [
        client.call(api.GATE, commits=shas[at : at + _COMMITS_A_REQUEST], repo=repo)
        for at in range(0, len(shas), _COMMITS_A_REQUEST)
    ]
