"""Finding sessions and agents by what is known of them."""

import json
from collections.abc import Iterable
from typing import Any

from ....schemas.times import DAY
from ..context import Context
from .parties import SessionFacts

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
