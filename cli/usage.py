"""`turfwatch usage`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.wording import cost_text, usage_gaps
from ..service import api
from .output import Agent, AsJson, Columns, Limit, Repo, Since, Until, connect, note, show

if TYPE_CHECKING:
    from ..schemas.usage import UsageRow


def usage(
    by: Annotated[str, typer.Option(metavar="WORD", help="person, client, model, repo or day.")] = "person",
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Sessions, tokens, dollars at list prices, and commits. Each counts at the time when it happened.

    Example: turfwatch usage --by day --since 7d
    """
    with connect() as client:
        rows = client.call(api.USAGE, by=by, since=since, until=until, repo=repo, agent=agent, limit=limit)
    columns: Columns[UsageRow] = {
        by: lambda row: row.key or "(unknown)",
        "sessions": lambda row: row.sessions,
        "commits": lambda row: row.commits,
        "tokens": lambda row: f"{row.tokens:,}" if row.tokens else None,
        "cached": lambda row: f"{row.cache_read / row.tokens:.0%}" if row.cache_read else None,
        "cost": cost_text,
    }
    show(
        rows,
        as_json,
        columns,
        "No sessions match. `turfwatch doctor` says which agent clients are connected.",
    )
    for gap in () if as_json else usage_gaps(rows):
        note(gap)
