"""Finding sessions and agents by what is known of them."""

from typing import Any

from ....schemas.times import DAY
from ..context import Context
from .parties import SessionFacts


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
    return _select(cx, "last_at >= ?1 AND first_at BETWEEN ?1 AND ?2", (start, end))
