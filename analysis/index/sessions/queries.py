"""Finding sessions and agents by what is known of them."""

import json
from collections.abc import Iterable
from typing import Any, Literal

from ....schemas.times import DAY
from ..context import SAME_REPO, Context
from .parties import SessionFacts

Order = Literal["first_at", "first_at DESC", "last_at DESC"]

SESSIONS_OF_PARTY = "SELECT session FROM sessions WHERE party = :party"
BY_PARTY = (
    "(agent = :party OR agent IS NULL AND EXISTS"
    " (SELECT 1 FROM sessions s WHERE s.session = d.session AND party = :party))"
)
"""For another fact's query of a table `d` that has `agent` and `session` columns."""
SESSIONS_SINCE = "SELECT session FROM sessions WHERE last_at >= :since"


def _select(cx: Context, clauses: str, values: Any = ()) -> list[SessionFacts]:
    return [SessionFacts(*row) for row in cx.db.execute(f"SELECT * FROM sessions WHERE {clauses}", values)]


def live_sessions(cx: Context, client: str, at: int) -> list[SessionFacts]:
    """The first few of a client that had begun by a time, had not ended, and were heard from in the day before."""
    cx.depends_on(f"client:{client}")
    cx.depends_on("session_end")
    live = "last_at >= ? AND first_at <= ? AND client = ? AND (ended_at IS NULL OR ended_at > ?)"
    return _select(cx, f"{live} ORDER BY first_seq LIMIT 10", (at - DAY, at, client, at))


def session_with_pid(cx: Context, pid: str) -> SessionFacts | None:
    cx.depends_on(f"process:{pid}")
    query = "SELECT session FROM session_processes WHERE process BETWEEN ? AND ? ORDER BY process LIMIT 1"
    row = cx.db.execute(query, (f"{pid}:", f"{pid};")).fetchone()
    return row and cx.parties.session(row[0])


def team_of(cx: Context, lead: str, since: int) -> list[SessionFacts]:
    """A session's subagents and teammates that were heard from since a time."""
    facts = cx.parties.session(lead)
    return _select(
        cx,
        "last_at >= ? AND session != ? AND (parent = ? OR team = ?)",
        (since, lead, lead, facts and facts.team),
    )


def begun_between(cx: Context, start: int, end: int) -> list[SessionFacts]:
    return _select(
        cx, "last_at >= ?1 AND first_at BETWEEN ?1 AND ?2 ORDER BY first_at, first_seq", (start, end)
    )


def sessions_during(cx: Context, party: str, start: int, end: int) -> list[str]:
    query = "SELECT session FROM sessions WHERE party = ? AND last_at >= ? AND first_at <= ?"
    return [row[0] for row in cx.db.execute(query, (party, start, end))]


def has_another_session(cx: Context, party: str | None, besides: str | None, at: int) -> bool:
    """One that had begun by a time, and not ended."""
    ended = "SELECT 1 FROM session_ends e WHERE e.session = s.session AND e.at <= ?3"
    query = f"SELECT 1 FROM sessions s WHERE party = ? AND session != ? AND first_at <= ? AND NOT EXISTS ({ended})"
    return bool(cx.db.execute(query, (party, besides, at)).fetchone())


def was_heard_since(cx: Context, agent: str | None, at: int) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM agents WHERE name = ? AND last_at >= ?", (agent, at)).fetchone())


def any_new_agent(cx: Context, since: int) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM agents WHERE first_at >= ?", (since,)).fetchone())


def parties_among(cx: Context, words: Iterable[str], by: int) -> list[str]:
    """Those of some words that were a party's name by a time."""
    among = "IN (SELECT value FROM json_each(?1)) AND first_at <= ?2"
    query = f"SELECT name FROM agents WHERE name {among} UNION SELECT party FROM sessions WHERE party {among}"
    return [row[0] for row in cx.db.execute(query, (json.dumps([*words]), by))]


def list_sessions(
    cx: Context,
    *,
    since: int,
    until: int,
    repo: str | None,
    party: str | None,
    ended_within: int | None,
    order: Order,
    limit: int,
    offset: int,
    among: list[str] | None = None,
    tops: bool = False,
) -> list[SessionFacts]:
    """With `ended_within`, it leaves out those that ended no longer than that before their last event."""
    where = f"last_at >= :since AND first_at <= :until AND {SAME_REPO}"
    if party:
        where += " AND party = :party"
    if tops:
        where += " AND (parent IS NULL OR parent NOT IN (SELECT session FROM sessions))"
    if among is not None:
        where += " AND session IN (SELECT value FROM json_each(:among))"
    if ended_within is not None:
        where += f" AND (ended_at IS NULL OR last_at > ended_at + {ended_within})"
    page = f"ORDER BY {order}, first_seq LIMIT {limit} OFFSET {offset}"
    values = {"since": since, "until": until, "repo": repo, "party": party, "among": json.dumps(among)}
    return _select(cx, f"{where} {page}", values)


def tops_during(cx: Context, start: int, end: int, repo: str | None) -> list[SessionFacts]:
    """The sessions, less subagents, whose lives meet a span."""
    where = f"last_at >= :start AND first_at <= :end AND parent IS NULL AND {SAME_REPO} ORDER BY first_at"
    return _select(cx, where, {"start": start, "end": end, "repo": repo})


def ids_starting(cx: Context, start: str, *, top_only: bool = False) -> list[str]:
    """Up to two."""
    top = "AND parent IS NULL" if top_only else ""
    return [
        one.session
        for one in _select(cx, f"session >= ?1 AND session < ?1 || char(1114111) {top} LIMIT 2", (start,))
    ]


def children_of(cx: Context, session: str) -> list[SessionFacts]:
    return _select(cx, "parent = ?", (session,))


def members_of(cx: Context, lead: SessionFacts, most: int) -> list[SessionFacts]:
    """Its subagents, and the teammates in a team that is named for it. Newest first."""
    where = "parent = :session"
    if lead.team == f"session-{lead.session[:8]}":
        where += " OR (parent IS NULL AND team = :team AND session != :session)"
    return _select(
        cx,
        f"{where} ORDER BY first_at DESC, first_seq DESC LIMIT {most}",
        {"session": lead.session, "team": lead.team},
    )


def latest_of_client(cx: Context, client: str, most: int) -> list[str]:
    return [one.session for one in _select(cx, "client = ? ORDER BY last_at DESC LIMIT ?", (client, most))]


def working_above(cx: Context, path: str) -> SessionFacts | None:
    """A session whose checkout is the nearest one that holds a path."""
    holds = "repo IS NOT NULL AND instr(? || '/', worktree || '/') = 1 ORDER BY length(worktree) DESC LIMIT 1"
    return next(iter(_select(cx, holds, (path,))), None)


def party_names(cx: Context, limit: int | None = None, offset: int = 0) -> list[str]:
    """The most recently active first."""
    query = (
        "SELECT name FROM (SELECT name, last_at FROM agents UNION ALL SELECT party, last_at FROM sessions)"
        " GROUP BY name ORDER BY max(last_at) DESC, name LIMIT ? OFFSET ?"
    )
    return [row[0] for row in cx.db.execute(query, (-1 if limit is None else limit, offset))]
