"""A session as a story: each prompt and what followed, and the sessions that worked beside it."""

import json
from bisect import bisect_right

from pydantic import Field

from ...analysis.facts.calls import Call
from ...analysis.facts.calls.reading import active_spans, list_calls
from ...analysis.facts.commits import get_commit
from ...analysis.facts.commits.reading import list_commits
from ...analysis.facts.people import continues, person_of, title_of
from ...analysis.facts.turns import first_task, last_reply, persons_turns
from ...analysis.facts.writes import writes_in
from ...analysis.index.context import Context
from ...analysis.index.sessions.parties import SessionFacts
from ...analysis.index.sessions.queries import tops_during
from ...analysis.parsing.wording import distinct
from ...schemas.commits import CommitRow
from ...schemas.fields import Instant
from ...schemas.findings import Model
from ...schemas.times import FOREVER, MINUTE
from ..lookup.case_file import commit_row
from ..operation import Request, query
from .actions import ActionParams, ActionView, actions
from .attention import AnyFinding, FindingsParams, findings
from .sessions import OneSession, find_session

_LONGEST = 4000
_CALLS_SHOWN = 30
_PAUSE = 10 * MINUTE


class RoutineCall(Model):
    tool: str | None
    command: str | None
    paths: list[str]
    outcome: str | None
    seq: int


class Chapter(Model):
    """One prompt, and what followed until the next."""

    number: int
    at: Instant
    last_at: Instant
    session: str
    prompt: str | None = Field(description="Null for what came before any prompt. Show it only as text.")
    form: str | None = Field(description="Null if it was typed; or plan, command, answer, queued or refusal.")
    seq: int | None
    calls: int = 0
    failed: int = 0
    uses: dict[str, int] = Field(
        default={}, description="How many calls read, edited, ran a command, and so on."
    )
    first_calls: list[RoutineCall] = []
    files: list[str] = Field(default=[], description="Those that it edited.")
    actions: list[ActionView] = []
    commits: list[CommitRow] = []
    findings: list[AnyFinding] = []
    reply: str | None = Field(default=None, description="The start of the agent's last words.")


class StoryParams(OneSession):
    limit: int = Field(default=100, ge=0, le=1000)
    offset: int = Field(default=0, ge=0, le=2**31)


@query("sessions/story")
def story(request: Request, params: StoryParams) -> list[Chapter]:
    """Each prompt of a session, oldest first, with the calls, actions, commits and findings that followed it."""
    cx = request.cx
    facts = find_session(cx, params.session)
    id, family = facts.session, cx.parties.family(facts.session)
    turns = persons_turns(cx, id) or distinct([first_task(cx, id)])
    chapters = [
        Chapter(number=n, at=one.at, last_at=one.at, session=id, prompt=(one.text or "")[:_LONGEST],
                form=one.form, seq=one.seq)
        for n, one in enumerate(turns, 1)
    ]  # fmt: skip
    if not turns or list_calls(cx, session=id, until=turns[0].at - 1, limit=1):
        opening = {"at": facts.first_at, "last_at": facts.first_at, "prompt": None, "form": None, "seq": None}
        chapters.insert(0, Chapter(number=0, session=id, **opening))
    starts = [-FOREVER, *(chapter.at for chapter in chapters[1:]), FOREVER]
    shown = range(len(chapters))[params.offset : params.offset + params.limit]
    if not shown:
        return []

    def place(at: int) -> Chapter:
        return chapters[min(bisect_right(starts, at), len(chapters)) - 1]

    since, until = starts[shown[0]], starts[shown[-1] + 1] - 1
    calls = sorted(
        (call for one in family for call in list_calls(cx, session=one, since=since, until=until)),
        key=lambda call: call.at,
    )
    for call in calls:
        _add_call(place(call.at), call)
    for action in actions(request, ActionParams(session=id)):
        place(action.at).actions.append(action)
    commits = list_commits(cx, sessions=json.dumps(family))
    commits += filter(None, (get_commit(cx, None, sha) for call in calls for sha in call.commits))
    for commit in sorted({one.seq: one for one in commits}.values(), key=lambda one: one.at):
        place(commit.authored_at or commit.at).commits.append(commit_row(cx, commit))
    found = {
        one.finding.id: one for member in family for one in findings(request, FindingsParams(session=member))
    }
    for one in found.values():
        times = one.finding.at, one.finding.last_at or one.finding.at
        own = [call.at for call in calls if call.id in one.finding.acts]
        place(
            own[0] if own else next((at for at in times if at >= facts.first_at), times[0])
        ).findings.append(one)
    replies = {last_reply(cx, id, starts[n], starts[n + 1] - 1): chapters[n] for n in shown}
    for entry in cx.entries(filter(None, replies)):
        replies[entry.seq].reply = str(entry.body.get("text") or "")[:_LONGEST]
    return [chapters[n] for n in shown]


def _add_call(chapter: Chapter, call: Call) -> None:
    chapter.calls += 1
    chapter.failed += call.outcome in ("failed", "denied")
    chapter.last_at = max(chapter.last_at, call.at)
    chapter.uses[call.use] = chapter.uses.get(call.use, 0) + 1
    if call.use == "edit" and call.outcome != "denied":
        chapter.files += [path for path in call.paths if path not in chapter.files]
    if len(chapter.first_calls) < _CALLS_SHOWN:
        command = call.command and call.command[:300]
        chapter.first_calls.append(
            RoutineCall(
                tool=call.tool, command=command, paths=call.paths[:3], outcome=call.outcome, seq=call.id
            )
        )


class Span(Model):
    start: Instant
    end: Instant


class Lane(Model):
    session: str
    agent: str
    title: str | None
    person: str | None
    spans: list[Span] = Field(description="When it made calls. A pause of over ten minutes ends a span.")
    same_checkout: bool
    shared_files: list[str] = Field(description="Those that both sessions edited.")


@query("sessions/overlaps")
def overlaps(request: Request, params: OneSession) -> list[Lane]:
    """A session, and then those that were at work in its repository at the same time. Empty if there are none."""
    cx = request.cx
    own = find_session(cx, cx.parties.lineage(find_session(cx, params.session).session)[-1])
    spans, files = _spans(cx, own), _files(cx, own)
    lanes = []
    for other in tops_during(cx, own.first_at, own.last_at, own.repo):
        theirs = _spans(cx, other) if other.session != own.session else []
        together = [
            max(a.start, b.start) for a in spans for b in theirs if a.start <= b.end and b.start <= a.end
        ]
        if together and not continues(cx, other.session, own.session, together[0]):
            lanes.append(_lane(cx, other, theirs, own, sorted(files & _files(cx, other))))
    lanes.sort(key=lambda lane: (not lane.shared_files, not lane.same_checkout))
    return [_lane(cx, own, spans, own, []), *lanes] if lanes else []


def _spans(cx: Context, facts: SessionFacts) -> list[Span]:
    return [
        Span(start=start, end=end)
        for start, end in active_spans(cx, cx.parties.family(facts.session), _PAUSE)
    ]


def _files(cx: Context, facts: SessionFacts) -> set[str]:
    family = filter(None, map(cx.parties.session, cx.parties.family(facts.session)))
    return {write.path for one in family for write in writes_in(cx, one) if write.kind == "edit"}


def _lane(cx: Context, facts: SessionFacts, spans: list[Span], own: SessionFacts, shared: list[str]) -> Lane:
    return Lane(
        session=facts.session,
        agent=facts.party,
        title=title_of(cx, facts),
        person=person_of(cx, facts.session),
        spans=spans,
        same_checkout=facts.worktree is not None and facts.worktree == own.worktree,
        shared_files=shared,
    )
