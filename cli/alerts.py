"""`alerts`: the open alerts, one alert's case, and triage."""

from typing import TYPE_CHECKING, Annotated, Any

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
    note,
    one_line,
    print_diff,
    print_json,
    say,
    show,
    table,
    when,
)

if TYPE_CHECKING:
    from ..schemas.findings import Alert

app = typer.Typer()

Id = Annotated[str, typer.Argument(help="The id of an alert or any other finding, or its start.")]
Reason = Annotated[str, typer.Option("--reason", "-m", metavar="TEXT", help="Why. It goes on record.")]
_COLUMNS: Columns["Alert"] = {
    "id": lambda row: row.id,
    "severity": lambda row: row.severity,
    "rule": lambda row: row.rule,
    "agent": lambda row: row.agent,
    "last": lambda row: when(row.last_at or row.at),
}


def list_alerts(
    context: typer.Context,
    rule: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this rule. May be repeated.")
    ] = None,
    severity: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="This or worse: info, low, medium, high, critical.")
    ] = None,
    status: Annotated[
        str, typer.Option(help="open, acknowledged, resolved, false, muted, allowed, withdrawn or all.")
    ] = "open",
    everything: Annotated[bool, typer.Option("--all", help="The same as --status all.")] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Open alerts, the worst first.

    Example: turfwatch alerts --since yesterday --severity high
    """
    if context.invoked_subcommand:
        return
    status = "all" if everything else status
    filters = {"since": since, "until": until, "repo": repo, "agent": agent, "limit": limit}
    with connect() as client:
        rows = client.call(api.ALERTS, rule=rule or [], severity=severity, status=status, **filters)
        failed = client.call(api.POLICY_RULES).failed
        coverage = "" if rows or as_json else client.call(api.HEALTH, since=since, until=until).summary
    columns = dict(_COLUMNS)
    if status == "all":
        columns["status"] = lambda row: row.status
    columns["summary"] = lambda row: row.summary
    show(rows, as_json, columns, f"No {'' if status == 'all' else f'{status} '}alerts. {coverage}")
    warn_of(failed)


app.callback(invoke_without_command=True)(list_alerts)
app.command("list")(list_alerts)


def warn_of(failed: dict[str, str]) -> None:
    for stage, error in failed.items():
        note(f"The analysis '{stage}' has failed, so alerts may be missing: {error}")


@app.command("show")
def show_alert(id: Id, as_json: AsJson = False) -> None:
    """One alert: its evidence, any diff, and what to do.

    Example: turfwatch alerts show alert-3f9a
    """
    from ..schemas.wording import authority_text, gist

    with connect() as client:
        case = client.call(api.ALERTS_SHOW, id=id)
    if as_json:
        print_json(case)
        return
    alert, details = case.alert, case.alert.details
    say(one_line(alert.summary), bold=True)
    facts(
        {
            "Alert": alert.id,
            "Rule": alert.rule,
            "Severity": alert.severity,
            "Status": alert.status_note or alert.status,
            "When": " to ".join(dict.fromkeys(map(when, (alert.at, alert.last_at or alert.at)))),
            "Repository": alert.repo,
            "Person": alert.person,
            "Authority": authority_text(alert.authority),
            "Parties": alert.parties,
            "Commits": [commit[:10] for commit in alert.commits],
            "Paths": alert.paths,
            "Known by": alert.how,
        }
    )
    for occasion in details.get("occurrences") or [details]:
        if "summary" in occasion:
            say(
                f"\n  {when(occasion['at'])}  {one_line(occasion['summary'])}",
                bold=bool(occasion.get("diff")),
            )
        if diff := occasion.get("diff"):
            say()
            print_diff(str(diff), "    ")
    say("\nEvidence", bold=True)
    table(
        case.events,
        {
            "seq": lambda event: event["seq"],
            "time": lambda event: when(event["placed_at"]),
            "kind": lambda event: event["kind"],
            "party": lambda event: event["party"],
            "what": gist,
        },
    )
    if case.rule:
        say("\nWhat to do", bold=True)
        for number, step in enumerate(case.rule.runbook, 1):
            say(f"  {number}. {step}")


def _triage(id: str, status: str, reason: str, as_json: bool, **more: Any) -> None:
    with connect() as client:
        result = client.call(api.TRIAGE, id=id, status=status, reason=reason, **more)
    until = f" until {when(result.until)}" if result.until else ""
    word = "marked false" if status == "false" else status
    print_json(result) if as_json else say(f"{result.id} is {word}{until} (event {result.seq}).")


@app.command("acknowledge")
@app.command("ack", hidden=True)
def acknowledge(id: Id, reason: Reason = "", as_json: AsJson = False) -> None:
    """Say that you have seen it. It opens again if it recurs."""
    _triage(id, "acknowledged", reason, as_json)


@app.command()
def resolve(id: Id, reason: Reason = "", as_json: AsJson = False) -> None:
    """Say that it is dealt with. It opens again if it recurs."""
    _triage(id, "resolved", reason, as_json)


@app.command("false")
def mark_false(id: Id, reason: Reason = "", as_json: AsJson = False) -> None:
    """Say that it is a false alarm. A new act opens it again."""
    _triage(id, "false", reason, as_json)


@app.command()
def allow(id: Id, reason: Reason = "", as_json: AsJson = False) -> None:
    """Accept this habit in this repository. Its repeats stay on record, and no longer interrupt.

    Example: turfwatch alerts allow alert-3f9a --reason "we push straight to main here"
    """
    _triage(id, "allowed", reason, as_json)


@app.command()
def mute(
    id: Annotated[str, typer.Argument(help="An alert's id, or a rule's.")],
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="How long: 30m, 2h, 7d.")],
    reason: Reason = "",
    agent: Agent = None,
    as_json: AsJson = False,
) -> None:
    """Hide an alert, or all of a rule's, for a time.

    Example: turfwatch alerts mute process_kill --agent ada --for 2h --reason "load test"
    """
    _triage(id, "muted", reason, as_json, duration=duration, agent=agent)


@app.command()
def reopen(id: Id, reason: Reason = "", agent: Agent = None, as_json: AsJson = False) -> None:
    """Take back any of the above. Given a rule, end its mute."""
    _triage(id, "open", reason, as_json, agent=agent)
