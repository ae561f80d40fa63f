"""Reading calls, for later stages and for operations."""

from ....schemas.times import FOREVER, HOUR, MINUTE
from ...index.context import Context, same_repo
from ...index.sessions.queries import sessions_during
from ...index.subjects import Timeline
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
    values = {"start": start, "end": end, "repo": repo, "tool": tool}
    tests = {
        "(s.repo IS NULL OR s.repo = :repo)": repo,
        "tool = :tool COLLATE NOCASE": tool,
        # Spelled out, or SQLite could not use the index of refused calls.
        f"outcome = {OUTCOMES.index(outcome) if outcome in OUTCOMES else -1}": outcome,
    }
    where = "".join(f" AND {test}" for test, value in tests.items() if value is not None)
    order = "ORDER BY at DESC, c.id DESC" if newest_first else "ORDER BY at, c.id"
    if not (session or party):
        clauses = f"WHERE at BETWEEN :start AND :end{where} {order} LIMIT :limit OFFSET :offset"
        return table.select(
            cx.db, clauses, values | {"limit": -1 if limit is None else limit, "offset": offset}
        )

    # A party has many sessions, so its calls are first put in order in the index alone. That only
    # narrows the search, and a page may come short.
    names = [session] if session or not party else [party, *_sessions_of(cx, party, start, end)]
    values["whose"] = str([*map(table.who, names)])
    narrowing = (
        "SELECT id FROM calls c WHERE who IN (SELECT value FROM json_each(:whose))"
        f" AND at BETWEEN :start AND :end {order} LIMIT :size"
    )
    size = -1 if limit is None else offset + limit
    while True:
        if not (ids := [row[0] for row in cx.db.execute(narrowing, values | {"size": size})]):
            return []
        clauses = f"WHERE c.id IN (SELECT value FROM json_each(:ids)){where} {order}"
        found = [
            call
            for call in table.select(cx.db, clauses, values | {"ids": str(ids)})
            if session in (None, call.session) and party in (None, cx.parties.name(call.agent, call.session))
        ][offset:][:limit]
        if len(ids) != size or len(found) == limit:
            return found
        size *= 8


def count_calls(cx: Context, session: str) -> int:
    """From the index alone, since a page of sessions asks this for each."""
    return cx.db.execute("SELECT count(*) FROM calls WHERE who = ?", (table.who(session),)).fetchone()[0]


def _sessions_of(cx: Context, party: str, start: int, end: int) -> list[str]:
    """Those that may have calls between two times. A subagent's call can be placed by its parent's record."""
    return sessions_during(cx, party, start - LONGEST_CALL, end + LONGEST_CALL)


CALLS = Timeline(
    lambda call: f"c{call.id}",
    lambda cx, key: get_call(cx, int(key[1:])),
    lambda _, batch: batch.changed("call").values(),
    lambda cx, start, end: table.stream(cx.db, start, end),
)


def active_spans(cx: Context, sessions: list[str], pause: int) -> list[tuple[int, int]]:
    """When some sessions made calls. A longer pause ends a span."""
    query = "SELECT at FROM calls WHERE who IN (SELECT value FROM json_each(?)) ORDER BY at"
    spans: list[tuple[int, int]] = []
    for (at,) in cx.db.execute(query, (str([*map(table.who, sessions)]),)):
        if spans and at - spans[-1][1] <= pause:
            spans[-1] = spans[-1][0], at
        else:
            spans.append((at, at))
    return spans
