"""The `fleet` commands on the payoff of teams, reviews against runs, and unusual activity."""

from typing import TYPE_CHECKING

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
    note,
    print_json,
    say,
    show,
    table,
)

if TYPE_CHECKING:
    from ..schemas.measures import Activity, Reviewer, Yield


def payoff(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Findings and surviving commits for each million tokens, teams beside solo agents."""
    with connect() as client:
        result = client.call(api.FLEET_PAYOFF, since=since, until=until, repo=repo, agent=agent, limit=limit)
    if as_json:
        print_json(result)
        return
    if result.units:
        columns: Columns[Yield] = {
            "who": lambda unit: unit.name,
            "kind": lambda unit: unit.kind,
            "tokens": lambda unit: unit.tokens and f"{unit.tokens:,}",
            "findings": lambda unit: f"{unit.distinct_findings} (+{unit.duplicated_findings} repeats)",
            "findings/M": lambda unit: unit.findings_per_million,
            "surviving commits": lambda unit: f"{unit.surviving_commits} of {unit.commits}",
            "commits/M": lambda unit: unit.commits_per_million,
            "duplicated": lambda unit: unit.duplicated_commits,
            "undone": lambda unit: unit.undone_commits,
        }
        table([*result.totals, *result.units], columns)
    say(result.summary)
    note(result.caveat)


def reviews(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Each commit's reviews apart from its runs, and the share of failures that each reviewer passed."""
    with connect() as client:
        result = client.call(api.FLEET_REVIEWS, since=since, until=until, repo=repo, agent=agent, limit=limit)
    if as_json:
        print_json(result)
        return
    if result.commits:
        table(
            result.commits,
            {
                "commit": lambda row: row.commit[:10],
                "reviewed": lambda row: row.reviewed,
                "ran": lambda row: row.ran,
                "summary": lambda row: row.summary,
            },
        )
        say()
    if result.reviewers:
        columns: Columns[Reviewer] = {
            "reviewer": lambda row: row.reviewer,
            "reviewed": lambda row: row.reviewed,
            "passed": lambda row: row.passed,
            "failures passed": lambda row: row.summary,
        }
        table(result.reviewers, columns)
        say()
    say(result.summary)


def activity(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Each agent's activity against its own baseline and the fleet's."""
    with connect() as client:
        rows = client.call(api.FLEET_ACTIVITY, since=since, until=until, repo=repo, agent=agent, limit=limit)
    columns: Columns[Activity] = {
        "agent": lambda row: row.agent,
        "windows": lambda row: row.windows,
        "verdict": lambda row: row.verdict,
        "plan": lambda row: row.registration.status,
        "summary": lambda row: row.summary,
    }
    show(rows, as_json, columns, "No agent's activity is on record.")
