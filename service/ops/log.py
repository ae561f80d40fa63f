"""The audit log."""

from typing import Any

from pydantic import BaseModel, Field

from ...analysis.facts.commits.reading import agents_of_commits, commits_of_party
from ...analysis.index.context import Context
from ...ledger.reader import Selection
from ...schemas.entry import Entry
from ...schemas.errors import BadInput
from ...schemas.events import KINDS, OWN_KINDS, Json
from ...schemas.fields import Instant, Strings, suggestion
from ...schemas.times import iso
from ..operation import FULL_READERS, ListParams, Params, Request, command, query


class EventParams(ListParams):
    kind: Strings = []
    not_kind: Strings = []
    session: str | None = None
    source: str | None = None
    words: str | None = Field(
        default=None, description='Words that the event holds, in any order or case; a phrase in "quotes".'
    )
    after: int | None = Field(default=None, ge=0, le=2**62, description="Only events after this `seq`.")
    newest_first: bool = False


def selection(request: Request, params: EventParams) -> Selection:
    kinds = [kind.strip().lower() for listed in params.kind for kind in listed.split(",")]
    for kind in kinds:
        if kind not in KINDS and kind not in OWN_KINDS:
            raise BadInput(f"There is no kind of event '{kind}'{suggestion(kind, [*KINDS, *OWN_KINDS])}.")
    agent, sessions = None, [params.session] if params.session else []
    if params.agent and not sessions:
        agent = request.cx.parties.resolve(params.agent)
        sessions = request.cx.parties.sessions_of(agent)
    return Selection(
        kinds,
        params.not_kind,
        params.since,
        params.until,
        params.repo,
        agent,
        sessions,
        params.source,
        params.words,
        params.after,
        words_of=request.privacy.readable_sessions() if params.words else None,
        also=commits_of_party(request.cx, agent) if agent and (not kinds or "commit" in kinds) else (),
    )


def shown(cx: Context, entries: list[Entry]) -> list[Json]:
    agents = agents_of_commits(cx, [entry.seq for entry in entries if entry.kind == "commit"])
    return [
        {
            **entry.to_json(),
            "party": cx.parties.of(entry) or agents.get(entry.seq),
            "placed_at": iso(entry.at),
        }
        for entry in entries
    ]


@query("events")
def events(request: Request, params: EventParams) -> list[dict[str, Any]]:
    """Events as they are stored, oldest first. Each also has its `party`, and `placed_at`, the time that ranks it."""
    which = selection(request, params)
    return shown(
        request.cx_now,
        request.service.ledger.read.select(which, params.limit, params.offset, params.newest_first),
    )


@query("events/count")
def count_events(request: Request, params: EventParams) -> int:
    """How many events match."""
    return request.service.ledger.read.count(selection(request, params))


class EvidenceParams(Params):
    seq: list[int] = Field(max_length=2000)


@query("evidence")
def evidence(request: Request, params: EvidenceParams) -> list[dict[str, Any]]:
    """The events that a finding names as its evidence."""
    return shown(request.cx_now, request.service.ledger.read.entries(params.seq))


class QuarantineParams(Params):
    limit: int = Field(default=100, ge=0)


class Quarantined(BaseModel):
    at: Instant
    source: str
    where: str
    cause: str
    text: str


@query("quarantine", FULL_READERS)
def quarantine(request: Request, params: QuarantineParams) -> list[Quarantined]:
    """Input that was rejected, redacted, newest first."""
    return [Quarantined(**row) for row in request.service.ledger.quarantine.latest(params.limit)]


class Rebuilt(BaseModel):
    events: int
    findings: int


@command("rebuild")
def rebuild(request: Request, params: Params) -> Rebuilt:
    """Derive every finding again from the events alone."""
    request.service.analyst.rebuild()
    return Rebuilt(events=request.service.ledger.size, findings=request.cx.findings.standing())
