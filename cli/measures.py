"""The `fleet` commands on the payoff of teams, reviews against runs, and unusual activity."""

from .output import Agent, AsJson, Limit, Repo, Since, Until, connect, note, print_json, say, show, table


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
        result = client.get("fleet/payoff", since=since, until=until, repo=repo, agent=agent, limit=limit)
    if as_json:
        print_json(result)
        return
    if result["units"]:
        columns = {
            "who": "name",
            "kind": "kind",
            "tokens": lambda unit: unit["tokens"] and f"{unit['tokens']:,}",
            "findings": lambda unit: f"{unit['distinct_findings']} (+{unit['duplicated_findings']} repeats)",
            "findings/M": "findings_per_million",
            "surviving commits": lambda unit: f"{unit['surviving_commits']} of {unit['commits']}",
            "commits/M": "commits_per_million",
            "duplicated": "duplicated_commits",
            "undone": "undone_commits",
        }
        table([*result["totals"], *result["units"]], columns)
    say(result["summary"])
    note(result["caveat"])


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
        result = client.get("fleet/reviews", since=since, until=until, repo=repo, agent=agent, limit=limit)
    if as_json:
        print_json(result)
        return
    if result["commits"]:
        table(
            result["commits"],
            {
                "commit": lambda row: row["commit"][:10],
                "reviewed": "reviewed",
                "ran": "ran",
                "summary": "summary",
            },
        )
        say()
    if result["reviewers"]:
        columns = {
            "reviewer": "reviewer",
            "reviewed": "reviewed",
            "passed": "passed",
            "failures passed": "summary",
        }
        table(result["reviewers"], columns)
        say()
    say(result["summary"])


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
        rows = client.get("fleet/activity", since=since, until=until, repo=repo, agent=agent, limit=limit)
    columns = {
        "agent": "agent",
        "windows": "windows",
        "verdict": "verdict",
        "plan": lambda row: row["registration"]["status"],
        "summary": "summary",
    }
    show(rows, as_json, columns, "No agent's activity is on record.")
