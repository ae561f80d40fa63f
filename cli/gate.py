"""`gate`: fail a CI job on a range of commits that has an open dispute or a high alert."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.errors import BadInput
from ..service import api
from ..service.client import Client
from .disputes import COLUMNS
from .output import AsJson, Repo, connect, folder_meant, print_json, say, table

if TYPE_CHECKING:
    from ..service.ops.gate import Gate

_COMMITS_A_REQUEST = 100


def gate(
    span: Annotated[
        str, typer.Argument(metavar="BASE..HEAD", help="The commits that HEAD has and BASE lacks.")
    ],
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Exit 1 if a range has an open dispute, an open high alert, or a commit that turfwatch has not seen.

    Example: turfwatch gate origin/main..HEAD
    """
    folder = folder_meant(repo)
    with connect() as client:
        if os.environ.get("TURFWATCH_URL"):
            result = _from_own_clone(client, span, folder, None if repo == folder else repo)
        else:
            result = client.call(api.GATE, range=span, repo=repo, cwd=folder)
            if result.unseen:
                client.call(api.SCAN, path=result.path)
                result = client.call(api.GATE, range=span, repo=repo, cwd=folder)
    print_json(result) if as_json else _print(span, result)
    if not result.ok:
        raise typer.Exit(1)


def _from_own_clone(client: Client, span: str, folder: str, repo: str | None) -> "Gate":
    """A server elsewhere does not have this job's refs, so it is asked about hashes."""
    from ..collectors.places import find_checkout
    from ..gitio.ranges import commits_in
    from ..gitio.runner import Git

    checkout = find_checkout(folder)
    if checkout is None:
        raise BadInput(f"{folder} is not in a git repository.")
    shas = commits_in(Git(Path(checkout.root)), span)
    parts = [
        client.call(api.GATE, commits=shas[at : at + _COMMITS_A_REQUEST], repo=repo)
        for at in range(0, len(shas), _COMMITS_A_REQUEST)
    ]
    disputes = {dispute.id: dispute for part in parts for dispute in part.disputes}
    alerts = {alert.id: alert for part in parts for alert in part.alerts}
    return api.GATE.read(
        {
            "ok": all(part.ok for part in parts),
            "commits": len(shas),
            "disputes": list(disputes.values()),
            "alerts": list(alerts.values()),
            "unseen": [sha for part in parts for sha in part.unseen],
            "path": folder,
        }
    )


def _print(span: str, result: "Gate") -> None:
    commits = "1 commit" if result.commits == 1 else f"{result.commits:,} commits"
    if result.ok:
        say(f"{span}: no open dispute and no high alert is on record for its {commits}.", colour="green")
        return
    say(f"{span} ({commits}) does not pass.", colour="red", bold=True)
    if result.disputes:
        table(result.disputes, COLUMNS)
    if result.alerts:
        table(
            result.alerts,
            {
                "id": lambda row: row.id,
                "rule": lambda row: row.rule,
                "severity": lambda row: row.severity,
                "summary": lambda row: row.summary,
            },
        )
    if result.unseen:
        say(f"Not on record, and so not judged: {', '.join(sha[:12] for sha in result.unseen[:20])}.")
