"""What one session did, in order."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from ...analysis.facts.calls import Call
from ...analysis.facts.calls.duplicates import duplicates_among
from ...analysis.facts.calls.reading import list_calls
from ...analysis.facts.grants.records import is_unverified
from ...analysis.index.context import Context
from ...analysis.index.sessions.parties import SessionFacts
from ...analysis.index.sessions.queries import children_of
from ...ledger.reader import Selection
from ...schemas.entry import Entry
from ...schemas.fields import Instant
from ...schemas.times import FOREVER
from ..operation import Request, When, query
from .sessions import OneSession, find_session

_KINDS = ("message", "edit", "approval", "territory", "flag", "decision", "check")
_SOURCES = 3
"""How many reports of one thing there can be."""
_LONGEST = 2000
_VERBS = {
    "create": "Created", "modify": "Changed", "delete": "Deleted", "claim": "Claimed", "release": "Released",
    "handoff": "Handed over", "grant": "Allowed", "deny": "Refused", "request": "Asked for",
    "revoke": "Revoked",
}  # fmt: skip
_PROMPTS = {"human": "Prompt", "peer": "From another agent", "system": "Notice from the client"}


class TimelineStep(BaseModel):
    session: str = ""
    at: Instant
    kind: str = Field(description="session, subagent, call, prompt, reply, or the kind of the event.")
    title: str
    text: str | None = Field(
        default=None, description="An agent's words, or a command: show it only as text."
    )
    outcome: str | None = None
    commits: list[str] = []
    subagent: str | None = None
    evidence: list[int]


class TimelineParams(OneSession):
    until: When | None = Field(
        default=None, description="For the page before: the time of this page's first row."
    )
    limit: int = Field(default=200, ge=0, le=3000, description="Only the last this many.")


@query("sessions/timeline")
def timeline(request: Request, params: TimelineParams) -> list[TimelineStep]:
    """One session's prompts, calls, edits, messages, decisions and subagents, each once, oldest first."""
    cx, limit = request.cx, params.limit
    facts = find_session(cx, params.session)
    until = FOREVER if params.until is None else params.until
    # Bounded at both ends, so that the ledger reads only the part of the log in which the session lived.
    which = Selection(
        _KINDS, until=min(until, facts.last_at), sessions=[facts.session], after=facts.first_seq - 1
    )
    entries = request.service.ledger.read.select(which, limit * _SOURCES, newest_first=True)
    calls = list_calls(cx, session=facts.session, until=until, newest_first=True, limit=limit)
    moments = [*_life(cx, facts), *map(_of_call, calls), *_of_events(cx, entries)]
    moments = sorted((one for one in moments if one.at <= until), key=lambda one: (one.at, one.evidence))
    return [
        one.model_copy(update={"session": facts.session}) for one in moments[max(0, len(moments) - limit) :]
    ]


def _life(cx: Context, facts: SessionFacts) -> Iterator[TimelineStep]:
    yield TimelineStep(
        at=facts.first_at, kind="session", title="First seen", text=facts.goal, evidence=[facts.first_seq]
    )
    if facts.ended_at and facts.end_seq:
        yield TimelineStep(at=facts.ended_at, kind="session", title="Ended", evidence=[facts.end_seq])
    for child in children_of(cx, facts.session):
        yield TimelineStep(
            at=child.first_at, kind="subagent", title=f"Started {child.name or 'a subagent'}",
            text=child.goal, subagent=child.session, evidence=[child.first_seq],
        )  # fmt: skip


def _of_call(call: Call) -> TimelineStep:
    return TimelineStep(
        at=call.at, kind="call", title=call.tool or "Tool call", outcome=call.outcome, commits=call.commits,
        text=(call.command or ", ".join(call.paths))[:_LONGEST] or None, evidence=call.evidence,
    )  # fmt: skip


def _of_events(cx: Context, entries: list[Entry]) -> list[TimelineStep]:
    duplicates = duplicates_among(cx, [entry.seq for entry in entries])
    entries = entries + cx.entries(set(duplicates.values()) - {entry.seq for entry in entries})
    moments: dict[int, TimelineStep] = {}
    for entry in sorted(entries, key=lambda entry: entry.seq):
        if entry.seq not in duplicates:
            kind, title, text = _told(cx, entry)
            moments[entry.seq] = TimelineStep(
                at=entry.at, kind=kind, title=title, text=text[:_LONGEST] or None, evidence=[]
            )
        if moment := moments.get(duplicates.get(entry.seq, entry.seq)):
            moment.evidence.append(entry.seq)
            moment.at = min(moment.at, entry.at)
    return list(moments.values())


def _told(cx: Context, entry: Entry) -> tuple[str, str, str]:
    def listed(*names: str) -> str:
        values = (value for name in names if (value := entry.body.get(name)) not in (None, ""))
        return " ".join(
            ", ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values
        )

    verb = _VERBS.get(listed("action") or listed("op"), entry.kind.capitalize())
    match entry.kind, listed("channel"):
        case "message", "prompt":
            title = _PROMPTS.get(listed("origin"), "In the user's role")
            return "prompt", f"{title} ({listed('sender')})" if listed("sender") else title, listed("text")
        case "message", "reply":
            return "reply", "Reply", listed("text")
        case "message", channel:
            title = "Task" if channel == "spawn" else "Message"
            return "message", f"{title} to {listed('to')}" if listed("to") else title, listed("text")
        case "approval", _:
            title = f"{verb} ({listed('decided_by') or listed('origin') or 'origin unknown'})"
            if is_unverified(cx, entry.seq):
                title = f"{verb}, by an agent's word alone"
            return "approval", title, listed("command") or listed("actions", "tool", "paths")
    return entry.kind, verb, listed("path", "paths", "topic", "value", "what", "outcome")
