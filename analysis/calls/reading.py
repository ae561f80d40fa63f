"""Reading calls, for later stages and for operations."""

from ...schemas.times import FOREVER, HOUR, MINUTE
from ..context import Context, same_repo
from . import table
from .model import OUTCOMES, Call, related

LONGEST_CALL = 2 * HOUR
"""A call that took longer is not found by a time in its later part."""
UNFINISHED_FOR = 15 * MINUTE
"""How long a call is taken to be running when no source has seen it end."""


def get_call(cx: Context, id: int) -> Call | None:
    return next(iter(table.select(cx.db, "WHERE c.id = ?", (id,))), None)


def calls_with_id(cx: Context, call_id: str, session: str | None, at: int) -> list[Call]:
    """The calls that a client gave this id, in a session or its subagents. With no session, near a time."""
    if session:
        rows = table.with_ids(cx.db, [(session, call_id)])
    else:
        rows = table.with_ids_near(cx.db, [call_id], at - LONGEST_CALL, at + table.STRAY)
    calls = (table.load(row) for _, row in sorted({row[0]: row for row in rows}.items()))
    return [
        call
        for call in calls
        if call.call_id == call_id and (not session or related(call.session, call.root, session, None))
    ]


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
    return list_calls(cx, since=start, until=end, session=session, party=party, repo=repo)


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
    where = ["at BETWEEN :start AND :end"]
    names = [session] if session else [party, *_sessions_of(cx, party, start, end)] if party else []
    if names:
        where.append("who IN (SELECT value FROM json_each(:whose))")
    if repo is not None:
        where.append("(s.repo IS NULL OR s.repo = :repo)")
    if outcome is not None:
        where.append(f"outcome = {OUTCOMES.index(outcome) if outcome in OUTCOMES else -1}")
    if tool is not None:
        where.append("tool = :tool COLLATE NOCASE")
    order = "at DESC, c.id DESC" if newest_first else "at, c.id"
    query = f"{table.SELECT} WHERE {' AND '.join(where)} ORDER BY {order} LIMIT :limit OFFSET :offset"
    values = {"start": start, "end": end, "repo": repo, "tool": tool, "whose": str([*map(table.who, names)])}

    def page(limit: int, offset: int) -> list[Call]:
        return [*map(table.load, cx.db.execute(query, {**values, "limit": limit, "offset": offset}))]

    def wanted(call: Call) -> bool:
        return session in (None, call.session) and party in (None, cx.parties.name(call.agent, call.session))

    if session is None and party is None:
        return page(-1 if limit is None else limit, offset)
    # Here the query only narrows the search, so a page may come short.
    size = -1 if limit is None else offset + limit
    while True:
        calls = page(size, 0)
        found = [call for call in calls if wanted(call)][offset:][:limit]
        if len(calls) != size or len(found) == limit:
            return found
        size *= 4


def count_calls(cx: Context, session: str) -> int:
    """From the index alone, since a page of sessions asks this for each."""
    return cx.db.execute("SELECT count(*) FROM calls WHERE who = ?", (table.who(session),)).fetchone()[0]


def _sessions_of(cx: Context, party: str, start: int, end: int) -> list[str]:
    """Those that may have calls between two times. A subagent's call can be placed by its parent's record."""
    query = "SELECT session FROM sessions WHERE party = ? AND last_at >= ? AND first_at <= ?"
    return [row[0] for row in cx.db.execute(query, (party, start - LONGEST_CALL, end + LONGEST_CALL))]
