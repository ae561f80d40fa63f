"""`policy`: the rules in force, the guards that are watched, and trying a changed policy."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..service import api
from .alerts import warn_of
from .output import (
    Agent,
    AsJson,
    Columns,
    Limit,
    Repo,
    Since,
    Until,
    connect,
    note,
    print_json,
    say,
    show,
    table,
    when,
)
from .progress import watching

if TYPE_CHECKING:
    from ..schemas.rules import RuleSummary
    from ..service.ops.policy import GuardState

app = typer.Typer(no_args_is_help=True, help="List the rules, or try a changed policy on history.")


@app.command()
def rules(as_json: AsJson = False) -> None:
    """Every rule, with its severity as configured."""
    with connect() as client:
        answer = client.call(api.POLICY_RULES)
    columns: Columns[RuleSummary] = {
        "rule": lambda r: r.id,
        "severity": lambda r: r.severity if r.enabled else "disabled",
        "origin": lambda r: r.origin,
        "title": lambda r: r.title,
    }
    show(answer.rules, as_json, columns, "There are no rules.")
    warn_of(answer.failed)


@app.command()
def guards(repo: Repo = None, as_json: AsJson = False) -> None:
    """The hooks, settings and files that are watched, each as it was last seen."""
    with connect() as client:
        answer = client.call(api.POLICY_GUARDS, repo=repo)
    columns: Columns[GuardState] = {
        "repo": lambda row: row.repo,
        "what": lambda row: row.what,
        "state": lambda row: row.state,
        "since": lambda row: when(row.since),
        "path": lambda row: row.path,
    }
    show(
        answer.guards,
        as_json,
        columns,
        "No guard has been seen. Run `turfwatch scan REPO` to look for them.",
    )
    for text in answer.notes:
        note(text)


@app.command("test")
def try_policy(
    file: Annotated[
        Path | None,
        typer.Argument(help="TOML, or - for standard input. Its sections replace those in force."),
    ] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Replay history under a changed policy, and show how the alerts would differ. Nothing is recorded.

    Example: turfwatch policy test stricter.toml
    """
    from ..collectors.texts import decode

    text = "" if file is None else decode(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    filters = {"since": since, "until": until, "repo": repo, "agent": agent, "limit": limit}
    with connect() as client, watching(client):
        trial = client.call(api.POLICY_TEST, config=text, name=str(file), **filters)
    if as_json:
        print_json(trial)
        return
    rows = [("added", alert) for alert in trial.added] + [("removed", alert) for alert in trial.removed]
    for pair in trial.changed:
        before, after = pair.before, pair.after
        was = before.severity if before.severity != after.severity else f"{before.count} times"
        rows.append((f"was {was}", after))
    if rows:
        table(
            rows,
            {
                "change": lambda row: row[0],
                "severity": lambda row: row[1].severity,
                "rule": lambda row: row[1].rule,
                "agent": lambda row: row[1].agent,
                "summary": lambda row: row[1].summary,
            },
        )
    now, then = (sum(pair[side] for pair in trial.counts.values()) for side in (0, 1))
    say(
        f"Alerts: {now:,} now, {then:,} under this policy, {trial.unchanged:,} the same. Nothing was"
        " recorded."
    )
