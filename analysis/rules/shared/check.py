"""A rule is one or more checks. Each judges one subject at a time, from facts alone, and yields hits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar, cast

from ....schemas.findings import Authority, Finding, Severity, finding_id
from ...facts.actions.model import Action
from ...facts.activity import Activity
from ...facts.calls import Call
from ...facts.grants import Judgement
from ...index.context import Context
from ...index.subjects import Subjects
from ...parsing.wording import distinct

T = TypeVar("T")
_USUAL = cast(Severity, None)


@dataclass(slots=True, kw_only=True)
class Hit:
    """One occasion on which a rule fires. The engine applies the policy to it, and groups repeats into alerts."""

    summary: str
    """A sentence without its full stop. With an `id`, it is shown as it stands."""
    how: str
    """One sentence on how this is known."""
    at: int
    agent: str | None
    repo: str | None
    evidence: list[int]
    severity: Severity = _USUAL
    """Left out, it is the rule's usual one."""
    sessions: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """The parties that it affects."""
    commits: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    acts: list[int] = field(default_factory=list)
    """The `seq` of the calls or ref moves that it is about."""
    person: str | None = None
    action: Action | None = None
    """With this, who asked for the action and what it hit set the severity, and are added to the summary."""
    authority: Authority | None = None

    # How repeats are grouped, and shown.
    topic: str = ""
    """Hits on different topics are never grouped."""
    method: str = ""
    """How it was done. One person's hits with one method make a habit."""
    brief: str = ""
    """A few words by which a group's summary lists this hit."""
    headline: str = ""
    """What a group's summary says before that list, with `{count}` for the number of hits."""

    # For a rule that says itself what one alert is.
    id: str | None = None
    """See `alert_id`. Hits with the same id are one alert, which their check's `merge` makes of them."""
    gap: int | None = None
    """Instead, hits of one agent and topic are one alert, with the first's id, until a lull longer than this."""
    last_at: int | None = None
    count: int = 1
    parties: list[str] | None = None
    """In place of the agent and the `others`."""

    # For the policy.
    calls: list[int] | None = None
    """The calls that `except_command` is tried on, if not those of `acts`, or else of the evidence."""
    exempt: bool = False
    """No setting can drop it or change its severity."""


Merge = Callable[[Context, list[Hit], int], Hit]
"""Given a group's hits in order of time (of very many, the first and the last), and their number."""


@dataclass(frozen=True)
class Check(Generic[T]):
    subjects: Subjects[T]
    judge: Callable[[Context, T], Iterable[Hit]]
    reach: int = 0
    merge: Merge | None = None


def judges(
    subjects: Subjects[T], *, reach: int = 0, merge: Merge | None = None
) -> Callable[[Callable[[Context, T], Iterable[Hit]]], Check[T]]:
    """Make a function a check of the rule that its module is named for.

    `reach` is how far before and after a subject the function looks for other events.
    """
    return lambda judge: Check(subjects, judge, reach, merge)


def alert_id(rule: str, *about: object) -> str:
    return finding_id("alert", rule, *about)


def hit_on(cx: Context, done: Call | Activity, summary: str, how: str, **more: Any) -> Hit:
    """A hit at the time of a call or an edit, against its party, with its records as the evidence."""
    party, sessions = cx.parties.name(done.agent, done.session), distinct([done.session])
    fields = {
        "at": done.at,
        "agent": party,
        "repo": done.repo,
        "evidence": done.evidence,
        "sessions": sessions,
    }
    return Hit(summary=summary, how=how, **fields | more)


def hit_from(finding: Finding, **more: Any) -> Hit:
    """A hit that repeats a finding of another type."""
    names = (
        "at",
        "last_at",
        "repo",
        "summary",
        "how",
        "evidence",
        "parties",
        "sessions",
        "commits",
        "paths",
        "acts",
    )
    return Hit(**{name: getattr(finding, name) for name in names} | more)


def combined(hits: list[Hit], count: int, **more: Any) -> Hit:
    """For a `merge`: the first hit, with the links of all."""
    links = {
        name: distinct(value for hit in hits for value in getattr(hit, name))
        for name in ("sessions", "commits", "paths")
    }
    evidence = sorted({seq for hit in hits for seq in hit.evidence})
    return replace(hits[0], **{"count": count, "last_at": hits[-1].at, "evidence": evidence} | links | more)


def excused(hit: Hit, grant: Judgement) -> Hit:
    """The hit as `info`, with the grant that covers it."""
    evidence = sorted({*hit.evidence, *grant.evidence})
    return replace(hit, severity="info", summary=f"{hit.summary}; {grant.reason}", evidence=evidence)
