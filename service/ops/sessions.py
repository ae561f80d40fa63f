"""Sessions, and their tool calls."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ...analysis.facts.calls import Call, get_call
from ...analysis.facts.calls.reading import count_calls, list_calls
from ...analysis.facts.people import person_of, sessions_run_by, title_of
from ...analysis.index.context import Context
from ...analysis.index.sessions.parties import SessionFacts
from ...analysis.index.sessions.queries import Order, ids_starting, list_sessions, members_of
from ...schemas.errors import NotFound
from ...schemas.fields import Instant, Lower
from ...schemas.times import FOREVER, MINUTE
from ..operation import ListParams, Params, Request, query
from ..pricing import session_bill

LIVE_FOR = 10 * MINUTE
"""A session that has not ended is live for this long after its last event, and then idle."""
_LATE_REPORTS = MINUTE
"""Telemetry trails the end of its session. Anything later means that the session was resumed."""
_MOST_CHILDREN = 500


class Session(BaseModel):
    session: str
    agent: str = Field(description="The party that answers for it.")
    title: str | None = Field(description="As its client titled it, or else the start of its first prompt.")
    person: str | None = Field(description="Who runs it.")
    client: str | None
    model: str | None
    parent: str | None
    team: str | None
    goal: str | None
    repo: str | None
    worktree: str | None
    state: Literal["live", "idle", "ended"]
    started_at: Instant
    last_at: Instant
    ended_at: Instant | None
    calls: int
    tokens: int | None = Field(description="Its own, without those that are known to be its subagents'.")
    cost: float | None = Field(
        description="US dollars for those tokens. Null unless all of them have a price."
    )
    evidence: list[int]


class SessionInTree(Session):
    depth: int = Field(description="0 for a session with no parent on record. Its subagents follow it.")


class ToolCall(BaseModel):
    id: int
    at: Instant
    session: str | None
    agent: str | None
    client: str | None
    repo: str | None
    tool: str | None
    command: str | None
    paths: list[str]
    outcome: Literal["ok", "failed", "denied"] | None = Field(description="Null while no source has told.")
    inferred: bool = Field(description="Taken as denied because it began and its turn ended without it.")
    exit_code: int | None
    decided_by: str | None = Field(description="human, rule, hook or unattended.")
    commits: list[str]
    call_id: str | None
    seconds: float | None
    evidence: list[int]

    @classmethod
    def of(cls, cx: Context, call: Call) -> "ToolCall":
        own = ("agent", "seconds")
        took = call.ended_at is not None and call.ended_at > call.started_at and call.at_rank
        return cls(
            agent=cx.parties.name(call.agent, call.session),
            seconds=round(((call.ended_at or 0) - call.started_at) / 1e6, 3) if took else None,
            **{name: getattr(call, name) for name in cls.model_fields if name not in own},
        )


def describe_session(cx: Context, facts: SessionFacts, now: int) -> dict[str, Any]:
    line = [known for name in cx.parties.lineage(facts.session) if (known := cx.parties.session(name))]
    ends = (one.ended_at for one in line if one.ended_at and facts.last_at <= one.ended_at + _LATE_REPORTS)
    ended_at = next(ends, None)
    bill = session_bill(cx, facts)
    return {
        **{
            name: getattr(facts, name)
            for name in ("session", "client", "model", "team", "goal", "repo", "worktree")
        },
        "agent": facts.party,
        "title": title_of(cx, facts),
        "person": person_of(cx, facts.session),
        "parent": facts.parent or _team_lead(cx, facts),
        "state": "ended" if ended_at else "live" if now - facts.last_at < LIVE_FOR else "idle",
        "started_at": facts.first_at,
        "last_at": facts.last_at,
        "ended_at": ended_at,
        "calls": count_calls(cx, facts.session),
        "tokens": bill.tokens or None,
        "cost": bill.cost,
        "evidence": sorted({facts.first_seq, facts.end_seq or facts.first_seq}),
    }


def _team_lead(cx: Context, facts: SessionFacts) -> str | None:
    """Claude names a team after the start of its lead's id. A teammate in its own pane tells no more."""
    start = (facts.team or "").removeprefix("session-")
    if start == (facts.team or "") or len(start) < 8 or facts.session.startswith(start):
        return None
    leads = ids_starting(cx, start)
    return leads[0] if len(leads) == 1 else None


def find_session(cx: Context, name: str) -> SessionFacts:
    """A session by its id, or by the start of it."""
    found = [name] if cx.parties.session(name) else ids_starting(cx, name)
    if len(found) != 1 or not (facts := cx.parties.session(found[0])):
        raise NotFound(f"{'Several sessions begin' if found else 'No session begins'} with '{name[:80]}'.")
    return facts


class SessionParams(ListParams):
    person: str | None = Field(default=None, description="Only those that this person runs.")
    live: bool = Field(default=False, description="Only sessions that are at work.")
    tops: bool = Field(default=False, description="Match no subagent, unless an agent is named.")
    newest_first: bool = False


def _selected(request: Request, params: SessionParams, order: Order) -> list[SessionFacts]:
    since = -FOREVER if params.since is None else params.since
    return list_sessions(
        request.cx,
        since=max(since, request.now - LIVE_FOR) if params.live else since,
        until=FOREVER if params.until is None else params.until,
        repo=params.repo,
        party=request.party(params.agent),
        ended_within=_LATE_REPORTS if params.live else None,
        order=order,
        limit=-1 if params.limit is None else params.limit,
        offset=params.offset,
        tops=params.tops and not params.agent,
        among=sessions_run_by(request.cx, params.person) if params.person else None,
    )


@query("sessions")
def sessions(request: Request, params: SessionParams) -> list[Session]:
    """Sessions, subagents and teammates, oldest first."""
    found = _selected(request, params, "first_at DESC" if params.newest_first else "first_at")
    return [Session(**describe_session(request.cx, facts, request.now)) for facts in found]


@query("sessions/tree")
def tree(request: Request, params: SessionParams) -> list[SessionInTree]:
    """The family of each matching session, the most recently active first, each parent before its subagents.

    `limit` and `offset` count the matching sessions, so a page may have more rows.
    """
    cx, rows, shown = request.cx, [], set()
    for match in _selected(request, params, "last_at DESC"):
        top = [known for name in cx.parties.lineage(match.session) if (known := cx.parties.session(name))][-1]
        pending = [(cx.parties.session(_team_lead(cx, top) or "") or top, 0), (top, 1)][::-1]
        while pending:
            facts, depth = pending.pop()
            if facts.session not in shown:
                shown.add(facts.session)
                rows.append(SessionInTree(**describe_session(cx, facts, request.now), depth=depth))
                pending += [(child, depth + 1) for child in members_of(cx, facts, _MOST_CHILDREN)]
    return rows


class OneSession(Params):
    session: str = Field(min_length=1, description="A session's id, or the start of it.")


@query("session")
def session(request: Request, params: OneSession) -> Session:
    """One session."""
    return Session(**describe_session(request.cx, find_session(request.cx, params.session), request.now))


class CallParams(ListParams):
    session: str | None = Field(default=None, description="Only this session, without its subagents.")
    outcome: Annotated[Literal["ok", "failed", "denied"] | None, Lower] = None
    tool: str | None = None
    newest_first: bool = False


@query("calls")
def calls(request: Request, params: CallParams) -> list[ToolCall]:
    """Tool calls, oldest first. One that several sources saw is listed once, with each record as evidence."""
    cx = request.cx
    found = list_calls(
        cx,
        session=params.session and find_session(cx, params.session).session,
        party=request.party(params.agent),
        **params.model_dump(exclude={"session", "agent"}),
    )
    return [ToolCall.of(cx, call) for call in found]


class OneCall(Params):
    id: int = Field(ge=0, le=2**62)


@query("call")
def call(request: Request, params: OneCall) -> ToolCall:
    """One tool call."""
    if (found := get_call(request.cx, params.id)) is None:
        raise NotFound(f"There is no call {params.id}.")
    return ToolCall.of(request.cx, found)
