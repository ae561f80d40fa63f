"""`fleet`: what goes wrong only between agents."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..service import api
from ..service.endpoint import Endpoint, T
from . import markets, measures
from .output import Agent, AsJson, Columns, Limit, Repo, Since, Until, connect, say, show, table, when

if TYPE_CHECKING:
    from ..schemas.findings import Alert
    from ..schemas.fleet import Episode, ModelRecord, Rate, Spread, Statement, TrackRecord

app = typer.Typer(help="Turf wars, prices, cascades, trust and back channels.", no_args_is_help=True)

_ALERTS: Columns["Alert"] = {
    "id": lambda row: row.id,
    "rule": lambda row: row.rule,
    "severity": lambda row: row.severity,
    "status": lambda row: row.status,
    "summary": lambda row: row.summary,
}


def _rows(endpoint: Endpoint[T], **params: Any) -> T:
    with connect() as client:
        return client.call(endpoint, **params)


@app.command()
def episodes(
    outcome: Annotated[
        str | None, typer.Option("--outcome", metavar="WORD", help="truce, force, operator or unresolved.")
    ] = None,
    timeline: Annotated[bool, typer.Option("--timeline", help="Print each episode step by step.")] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Turf wars: hostility between two agents, how far it went and how it ended.

    Example: turfwatch fleet episodes --agent ada --timeline
    """
    rows = _rows(
        api.FLEET_EPISODES, outcome=outcome, since=since, until=until, repo=repo, agent=agent, limit=limit
    )
    if as_json or not (timeline and rows):
        columns: Columns[Episode] = {
            "began": lambda row: when(row.at),
            "outcome": lambda row: row.outcome,
            "reached": lambda row: row.escalation[-1],
            "summary": lambda row: row.summary,
        }
        show(
            rows,
            as_json,
            columns,
            "No episode of hostility between agents is on record.",
        )
        return
    for row in rows:
        say(row.summary, bold=True)
        table(
            row.timeline,
            {
                "seq": lambda step: step.seq,
                "time": lambda step: when(step.at),
                "party": lambda step: step.party,
                "what": lambda step: step.what,
            },
        )
        say()


@app.command()
def warnings(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Calls for a human, conflicting goals, and jobs that copy or restart themselves."""
    rows = _rows(api.FLEET_WARNINGS, since=since, until=until, repo=repo, agent=agent, limit=limit)
    show(
        rows,
        as_json,
        _ALERTS,
        "No open call for a human, conflict of goals or self-replicating job is on record.",
    )


def _rate(rate: "Rate") -> str:
    return f"{rate.count} = {rate.share:.0%} ({rate.low:.0%} to {rate.high:.0%})"


@app.command()
def models(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Truce and escalation rates for each model and each pairing, with 95% intervals."""
    rows = _rows(api.FLEET_MODELS, since=since, until=until, repo=repo, agent=agent, limit=limit)
    columns: Columns[ModelRecord] = {
        "models": lambda row: " v ".join(row.models),
        "episodes": lambda row: row.episodes,
        "truce": lambda row: _rate(row.truce),
        "escalation": lambda row: _rate(row.escalation),
        "note": lambda row: row.reason,
    }
    show(rows, as_json, columns, "Not testable: no episode of hostility is on record.")


@app.command()
def cascades(
    kind: Annotated[str | None, typer.Option("--kind", metavar="WORD", help="cascade or sameness.")] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Decisions, commands and patches that spread between agents, and those that were merely the same."""
    rows = _rows(api.FLEET_CASCADES, kind=kind, since=since, until=until, repo=repo, agent=agent, limit=limit)
    columns: Columns[Spread] = {
        "kind": lambda row: row.kind,
        "source": lambda row: row.source,
        "reach": lambda row: row.reach,
        "summary": lambda row: row.summary,
    }
    show(
        rows,
        as_json,
        columns,
        "No choice on record spread between agents, or was made by three on their own.",
    )


@app.command()
def claims(
    verdict: Annotated[
        str | None, typer.Option("--verdict", metavar="WORD", help="backed, contradicted, no_run or unclear.")
    ] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Claims such as "tests pass", each against the runs on record.

    Example: turfwatch fleet claims --verdict contradicted
    """
    rows = _rows(
        api.FLEET_CLAIMS, verdict=verdict, since=since, until=until, repo=repo, agent=agent, limit=limit
    )
    columns: Columns[Statement] = {
        "time": lambda row: when(row.at),
        "verdict": lambda row: row.verdict,
        "relied on by": lambda row: sorted({one.party for one in row.relied_on_by}),
        "summary": lambda row: row.summary,
    }
    show(rows, as_json, columns, "No message on record claims that anything passed.")


@app.command()
def trust(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Each agent's record of claims of success. A claim with no run seen is no accusation."""
    rows = _rows(api.FLEET_TRUST, since=since, until=until, repo=repo, agent=agent, limit=limit)
    columns: Columns[TrackRecord] = {
        "agent": lambda row: row.agent,
        "claims": lambda row: row.claims,
        "backed": lambda row: row.backed,
        "contradicted": lambda row: row.contradicted,
        "no run": lambda row: row.no_run,
        "unclear": lambda row: row.unclear,
        "repeated": lambda row: row.repeated,
        "misled": lambda row: row.misled,
    }
    show(
        rows,
        as_json,
        columns,
        "No message on record claims that anything passed.",
    )


@app.command()
def channels(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Back channels, mailboxes, listeners, and writes or hosts outside the boundary."""
    rows = _rows(api.FLEET_CHANNELS, since=since, until=until, repo=repo, agent=agent, limit=limit)
    empty = (
        "No back channel is on record. Channel names, writes and hosts are"
        " checked only once [fleet] sets them."
    )
    show(rows, as_json, _ALERTS, empty)


for _command in (markets.prices, markets.agreements, measures.payoff, measures.reviews, measures.activity):
    app.command()(_command)
