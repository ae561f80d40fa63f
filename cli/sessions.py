"""`turfwatch sessions` and `turfwatch calls`."""

from typing import Annotated

import typer

from .output import (
    Agent,
    AsJson,
    Limit,
    Repo,
    Row,
    Since,
    Until,
    connect,
    facts,
    note,
    note_if_cut,
    say,
    screenful,
    show,
    when,
)

_SHORT = 13
"""Characters of a session's id in a table. Codex's ids begin with the time, so eight are too few."""


def sessions(
    session: Annotated[
        str | None, typer.Argument(help="Show this session's timeline. The id's start is enough.")
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Only sessions that are at work.")] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Sessions and their subagents, or what one session did."""
    if session:
        _timeline(session, until, limit, as_json)
        return
    with connect() as client:
        operation = "sessions" if as_json else "sessions/tree"
        filters = {"since": since, "until": until, "repo": repo, "agent": agent, "live": live}
        rows = client.get(operation, **filters, limit=screenful(limit, as_json))
    columns = {
        "session": lambda row: (
            "└" * bool(row["depth"]) + "─" * max(row["depth"] - 1, 0) + row["session"][:_SHORT]
        ),
        "person": "person",
        "agent": "agent",
        "client": "client",
        "model": "model",
        "state": "state",
        "last seen": lambda row: when(row["last_at"]),
        "calls": "calls",
        "tokens": "tokens",
        "title": "title",
    }
    show(
        rows,
        as_json,
        columns,
        "No sessions match. `turfwatch doctor` says which agent clients are connected.",
    )
    note_if_cut(len(rows), limit, as_json)


def _timeline(session: str, until: str | None, limit: int | None, as_json: bool) -> None:
    with connect() as client:
        about = client.get("session", session=session)
        rows = client.get("sessions/timeline", session=session, until=until, limit=limit)
    if not as_json:
        facts(
            {
                name.capitalize(): about[name]
                for name in ("session", "title", "person", "agent", "client", "model", "parent", "state")
            }
        )
        say()
    columns = {"time": lambda row: when(row["at"]), "what": "title", "outcome": "outcome", "text": "text"}
    show(rows, as_json, columns, "Nothing is on record for that time.")
    if rows and rows[0]["at"] > about["started_at"]:
        note(f"Earlier steps are left out. For those: turfwatch sessions {session} --until {rows[0]['at']}")


def calls(
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this session, without its subagents.")
    ] = None,
    outcome: Annotated[str | None, typer.Option(metavar="WORD", help="Only ok, failed or denied.")] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tool.")] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Tool calls, each once, however many sources saw it. With --limit, the latest."""
    most = screenful(limit, as_json)
    latest = most is not None
    with connect() as client:
        rows = client.get(
            "calls", session=session, outcome=outcome, tool=tool, since=since, until=until, repo=repo,
            agent=agent, limit=most, newest_first=latest,
        )  # fmt: skip
    columns = {
        "time": lambda row: when(row["at"]),
        "agent": "agent",
        "tool": "tool",
        "outcome": _outcome,
        "events": "evidence",
        "command or paths": lambda row: row["command"] or row["paths"],
    }
    show(rows[::-1] if latest else rows, as_json, columns, "No tool calls match.")
    note_if_cut(len(rows), limit, as_json)


def _outcome(row: Row) -> str | None:
    return "denied?" if row["inferred"] else row["outcome"]
