"""`turfwatch sessions` and `turfwatch calls`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.times import iso
from ..schemas.wording import dollars
from ..service import api
from .output import (
    Agent,
    AsJson,
    Columns,
    Limit,
    Repo,
    Since,
    Until,
    connect,
    facts,
    note,
    note_if_cut,
    print_json,
    say,
    screenful,
    show,
    when,
)

if TYPE_CHECKING:
    from ..service.ops.sessions import SessionInTree, ToolCall
    from ..service.ops.timeline import TimelineStep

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
        filters = {"since": since, "until": until, "repo": repo, "agent": agent, "live": live}
        if as_json:
            print_json(client.call(api.SESSIONS, **filters, limit=limit))
            return
        rows = client.call(api.SESSIONS_TREE, **filters, limit=screenful(limit, as_json))
    columns: Columns[SessionInTree] = {
        "session": _indented_id,
        "person": lambda row: row.person,
        "agent": lambda row: row.agent,
        "client": lambda row: row.client,
        "model": lambda row: row.model,
        "state": lambda row: row.state,
        "last seen": lambda row: when(row.last_at),
        "calls": lambda row: row.calls,
        "tokens": lambda row: row.tokens,
        "cost": lambda row: dollars(row.cost),
        "title": lambda row: row.title,
    }
    show(
        rows,
        as_json,
        columns,
        "No sessions match. `turfwatch doctor` says which agent clients are connected.",
    )
    note_if_cut(len(rows), limit, as_json)


def _indented_id(row: "SessionInTree") -> str:
    branch = "└".ljust(row.depth, "─") if row.depth else ""
    return branch + row.session[:_SHORT]


def _timeline(session: str, until: str | None, limit: int | None, as_json: bool) -> None:
    with connect() as client:
        about = client.call(api.SESSION, session=session)
        rows = client.call(api.SESSIONS_TIMELINE, session=session, until=until, limit=limit)
    if not as_json:
        facts(
            {
                "Session": about.session,
                "Title": about.title,
                "Person": about.person,
                "Agent": about.agent,
                "Client": about.client,
                "Model": about.model,
                "Parent": about.parent,
                "State": about.state,
            }
        )
        say()
    columns: Columns[TimelineStep] = {
        "time": lambda row: when(row.at),
        "what": lambda row: row.title,
        "outcome": lambda row: row.outcome,
        "text": lambda row: row.text,
    }
    show(rows, as_json, columns, "Nothing is on record for that time.")
    if rows and rows[0].at > about.started_at:
        note(f"Earlier steps are left out. For those: turfwatch sessions {session} --until {iso(rows[0].at)}")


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
        rows = client.call(
            api.CALLS, session=session, outcome=outcome, tool=tool, since=since, until=until, repo=repo,
            agent=agent, limit=most, newest_first=latest,
        )  # fmt: skip
    columns: Columns[ToolCall] = {
        "time": lambda row: when(row.at),
        "agent": lambda row: row.agent,
        "tool": lambda row: row.tool,
        "outcome": _outcome,
        "events": lambda row: row.evidence,
        "command or paths": lambda row: row.command or row.paths,
    }
    show(rows[::-1] if latest else rows, as_json, columns, "No tool calls match.")
    note_if_cut(len(rows), limit, as_json)


def _outcome(row: "ToolCall") -> str | None:
    return "denied?" if row.inferred else row.outcome
