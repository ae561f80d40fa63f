"""Reading calls, for later stages and for operations."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...schemas.times import FOREVER, HOUR, MINUTE
from ..context import Context, same_repo
from . import table
from .model import Call, related

LONGEST_CALL = 2 * HOUR
"""A call that took longer is not found by a time in its later part."""
UNFINISHED_FOR = 15 * MINUTE
"""How long a call is taken to be running when no source has seen it end."""


def get_call(cx: Context, id: int) -> Call | None:
    return next(iter(table.select(cx.db, "WHERE c.id = ?", (id,))), None)


def calls_with_id(cx: Context, call_id: str, session: str | None = None) -> list[Call]:
    """The calls that a client gave this id: in one session, or in its subagents, if one is named."""
    calls = table.select(cx.db, "WHERE key = ? AND call_id = ?", (table.name_hash(call_id), call_id))
    return [call for call in calls if session is None or related(call.session, call.root, session, None)]


def calls_between(
    cx: Context,
    start: int,
    end: int,
    session: str | None = None,
    repo: str | None = None,
    *,
    party: str | None = None,
) -> list[Call]:
    """Calls placed between two times, oldest first. Both ends count."""
    return list(_scan(cx, start, end, session, party, repo, "ASC"))


def calls_running(
    cx: Context, at: int, session: str | None = None, repo: str | None = None, *, margin: int = 0
) -> list[Call]:
    """Calls under way at a time, give or take `margin`, oldest first. A denied call never ran."""
    during = "at + started - :margin <= :at AND at + coalesce(ended, :unfinished) + :margin >= :at"
    values = {"at": at, "margin": margin, "unfinished": UNFINISHED_FOR}
    calls = [
        call
        for kind, reach in (("NOT lasting", table.NEAR), ("lasting", LONGEST_CALL))
        for call in table.select(
            cx.db,
            f"WHERE {kind} AND at BETWEEN :at - :reach AND :at + :reach AND {during}",
            {**values, "reach": reach + margin},
        )
        if call.outcome != "denied" and same_repo(call.repo, repo) and session in (None, call.session)
    ]
    return sorted(calls, key=lambda call: (call.at, call.id))


def list_calls(
    cx: Context,
    *,
    since: int | None = None,
    until: int | None = None,
    session: str | None = None,
    party: str | None = None,
    repo: str | None = None,
    outcome: str | None = None,
    tool: str | None = None,
    newest_first: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> list[Call]:
    start, end = -FOREVER if since is None else since, FOREVER if until is None else until
    calls = _scan(
        cx, start, end, session, party, repo, "DESC" if newest_first else "ASC", outcome, tool, offset
    )
    return list(islice(calls, limit))


def count_calls(cx: Context, session: str) -> int:
    """From the index alone, since a page of sessions asks this for each."""
    return cx.db.execute("SELECT count(*) FROM calls WHERE who = ?", (table.who(session, None),)).fetchone()[
        0
    ]


def _scan(
    cx: Context,
    start: int,
    end: int,
    session: str | None,
    party: str | None,
    repo: str | None,
    direction: str,
    outcome: str | None = None,
    tool: str | None = None,
    offset: int = 0,
) -> Iterator[Call]:
    where = ["at BETWEEN :start AND :end"]
    values: dict[str, Any] = {"start": start, "end": end, "repo": repo, "outcome": outcome, "tool": tool}
    if names := [session] if session else party and [party, *cx.parties.sessions_of(party)]:
        where.append(f"who IN ({', '.join(str(table.name_hash(name)) for name in names)})")
    if repo is not None:
        where.append("(s.repo IS NULL OR s.repo = :repo)")
    if outcome is not None:
        where.append("(outcome = :outcome OR state & 1)")
    if tool is not None:
        where.append("tool = :tool COLLATE NOCASE")
    query = f"{table.SELECT} WHERE {' AND '.join(where)} ORDER BY at {direction}, c.id {direction}"
    if session is None and party is None and outcome is None:
        return map(table.load, cx.db.execute(f"{query} LIMIT -1 OFFSET {int(offset)}", values))
    # For these three the query only narrows the search.
    found = (
        call
        for call in map(table.load, cx.db.execute(query, values))
        if session in (None, call.session)
        and outcome in (None, call.outcome)
        and (party is None or cx.parties.name(call.agent, call.session) == party)
    )
    return islice(found, offset, None)
