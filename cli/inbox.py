"""`inbox`."""

from typing import TYPE_CHECKING

from ..service import api
from .output import Agent, AsJson, Columns, Limit, Repo, Since, Until, connect, show, when

if TYPE_CHECKING:
    from ..service.ops.inbox import Item


def _where(row: "Item") -> str | None:
    return ": ".join(filter(None, (row.person, row.title))) or None


def _what(row: "Item") -> str:
    return row.summary + (f" See also {', '.join(row.related[:8])}." if row.related else "")


COLUMNS: Columns["Item"] = {
    "severity": lambda row: row.severity,
    "id": lambda row: row.id,
    "session": _where,
    "what happened": _what,
}


def inbox(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """All that needs you, each incident once, the gravest first.

    Example: turfwatch inbox --since yesterday
    """
    with connect() as client:
        rows = client.call(api.INBOX, since=since, until=until, repo=repo, agent=agent, limit=limit)
        coverage = "" if rows or as_json else client.call(api.HEALTH, since=since, until=until).summary
    show(rows, as_json, {"last": lambda row: when(row.at), **COLUMNS}, f"The inbox is empty. {coverage}")
