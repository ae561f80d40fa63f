"""`disputes`: list them, read one, and rule on one."""

import os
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
    facts,
    print_json,
    say,
    show,
    table,
    when,
)

if TYPE_CHECKING:
    from ..schemas.findings import Dispute, Moment

app = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="DISPUTE", help="Its id, or the start of it.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in the log.")]
Holder = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who is in the right, where that is not plain.")
]

COLUMNS: Columns["Dispute"] = {
    "id": lambda row: row.id,
    "severity": lambda row: row.severity,
    "kind": lambda row: row.kind,
    "holder": lambda row: row.ruling.holder,
    "basis": lambda row: row.ruling.basis,
    "status": lambda row: row.status,
    "summary": lambda row: row.summary,
}


@app.callback(invoke_without_command=True)
@app.command("list")
def list_disputes(
    context: typer.Context,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="Such as trespass or lost_work.")
    ] = None,
    status: Annotated[
        str | None, typer.Option("--status", metavar="STATUS", help="Such as open or withdrawn.")
    ] = None,
    path: Annotated[
        str | None, typer.Option("--path", metavar="PATH", help="Only those that name this path.")
    ] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Disputes and their rulings, the latest first.

    Example: turfwatch disputes --since yesterday --agent ada
    """
    if context.invoked_subcommand:
        return
    with connect() as client:
        rows = client.call(
            api.DISPUTES,
            kind=kind,
            status=status,
            path=path,
            cwd=path and os.getcwd(),
            since=since,
            until=until,
            repo=repo,
            agent=agent,
            limit=limit,
        )
    show(
        rows,
        as_json,
        COLUMNS,
        "No dispute on record matches. `turfwatch status` says which sources were live.",
    )


@app.command("show")
def show_dispute(id: Id, as_json: AsJson = False) -> None:
    """One dispute: the ruling, and a timeline with claimed beside observed times."""
    with connect() as client:
        dispute = client.call(api.DISPUTES_SHOW, id=id)
    print_json(dispute) if as_json else _case_file(dispute)


@app.command()
def uphold(id: Id, reason: Reason = "", holder: Holder = None, as_json: AsJson = False) -> None:
    """Confirm a ruling, and close the dispute.

    Example: turfwatch disputes uphold 3f9a --reason "ada was assigned billing"
    """
    _rule(as_json, id=id, action="uphold", reason=reason, holder=holder)


@app.command()
def overturn(id: Id, reason: Reason = "", holder: Holder = None, as_json: AsJson = False) -> None:
    """Rule for the other party, and close the dispute. Contested territory passes to that party.

    Example: turfwatch disputes overturn 3f9a --reason "I asked bo to take over"
    """
    _rule(as_json, id=id, action="overturn", reason=reason, holder=holder)


def _rule(as_json: bool, **params: str | None) -> None:
    with connect() as client:
        dispute = client.call(api.DISPUTES_RULE, **params)
    print_json(dispute) if as_json else _case_file(dispute)


def _case_file(dispute: "Dispute") -> None:
    ruling = dispute.ruling
    say(dispute.summary, bold=True)
    facts(
        {
            "Dispute": f"{dispute.id} ({dispute.kind}, {dispute.status})",
            "Severity": dispute.severity,
            "Repository": dispute.repo,
            "Holder": ruling.holder or "cannot tell",
            "Basis": ruling.basis,
            "Margin": None if ruling.margin_seconds is None else f"{ruling.margin_seconds:,} s",
            "Reason": ruling.reason,
            "Known by": dispute.how,
            "Paths": dispute.paths,
            "Commits": [commit[:12] for commit in dispute.commits],
            "Note": dispute.status_note if ruling.basis != "operator" else None,
        }
    )
    say()
    columns: Columns[Moment] = {
        "seq": lambda row: row.seq,
        "observed": lambda row: when(row.observed),
        "claimed": lambda row: when(row.claimed),
        "party": lambda row: row.party,
        "what": lambda row: row.what,
    }
    table(dispute.timeline, columns)
