"""What needs the operator: every interruption and waiting request, each incident once."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel, Field

from ...analysis.facts.people import person_of, title_of
from ...analysis.facts.prompts import gist_of
from ...analysis.facts.turns import turn_before
from ...analysis.index.context import Context
from ...analysis.index.findings.table import STANDING
from ...data.rules import rule_ids
from ...schemas.fields import Instant
from ...schemas.findings import SEVERITIES, UNBACKED, Alert, AuthorityBasis, Claim, Dispute, Finding, Severity
from ..connection import LocalClient
from ..operation import ListParams, Request, query
from .health import HealthParams, health

_CANDIDATES = 200
"""For a short list, only the worst and latest so many of each type are ranked."""


class Item(BaseModel):
    type: str = Field(description="alert, dispute, claim, request, or problem (with turfwatch itself).")
    id: str | None = None
    label: str
    severity: Severity
    summary: str
    at: Instant
    repo: str | None = None
    person: str | None = None
    session: str | None = None
    title: str | None = Field(default=None, description="Of the session.")
    said: str | None = Field(
        default=None, description="The person's words that bear on it, or else their last before it."
    )
    basis: AuthorityBasis | None = Field(default=None, description="Who asked, if it is about an action.")
    advice: list[str] = Field(default=[], description="What to do.")
    habit: bool = Field(default=False, description="It is a way of working, which can be allowed for good.")
    commits: list[str] = []
    count: int = 1
    related: list[str] = Field(
        default=[], description="Other findings about the same acts, or of the same habit."
    )
    parties: list[str] = []
    evidence: list[int] = []


def _severity(finding: Finding) -> Severity:
    return finding.severity if isinstance(finding, Alert | Dispute) else "medium"


def _advice(cx: Context, finding: Finding) -> list[str]:
    if isinstance(finding, Dispute):
        if finding.kind == "swept_up":
            return [
                "Check that the commit should hold that work (`turfwatch lookup REV`), and give each session a worktree."
            ]
        if finding.details.get("way"):
            return ["Get the work back if it is wanted (`turfwatch recover ID`)."]
        holder = (
            f"The ruling is for {finding.ruling.holder}."
            if finding.ruling.holder
            else "Neither was clearly first."
        )
        return [f"{holder} Tell the agents, or rule otherwise (`turfwatch disputes show ID`)."]
    from ...analysis.rules.shared import catalogue  # an empty inbox need not wait for the rules to load

    rule = finding.rule if isinstance(finding, Alert) else "unbacked_authority"
    own = cx.config.policy.rules.get(rule)
    return list((own and own.runbook) or (catalogue.rule(rule).runbook if rule in rule_ids() else []))


def _item(cx: Context, finding: Finding, related: list[Finding]) -> Item:
    actor = finding.actor if isinstance(finding, Dispute) else getattr(finding, "agent", None)
    own = (id for id in reversed(finding.sessions) if cx.parties.name(None, id) == actor)
    facts = cx.parties.session(cx.parties.lineage(next(own, ""))[-1])
    authority = finding.authority if isinstance(finding, Alert | Claim) else None
    turn = facts and turn_before(cx, facts.session, finding.last_at or finding.at)
    return Item(
        said=(authority and authority.quote) or (turn and gist_of(turn, 300)) or None,
        basis=authority and authority.basis,
        advice=_advice(cx, finding),
        habit=isinstance(finding, Alert) and bool(finding.habit),
        commits=finding.commits[:5],
        type=finding.TYPE,
        label=finding.label,
        severity=_severity(finding),
        at=finding.last_at or finding.at,
        session=facts and facts.session,
        person=facts and person_of(cx, facts.session),
        title=facts and title_of(cx, facts),
        count=getattr(finding, "count", 1),
        related=[one.id for one in related],
        **finding.model_dump(include={"id", "summary", "repo", "parties", "evidence"}),
    )


def _interruptions(request: Request, params: ListParams) -> list[Finding]:
    """The open ones, and the closed ones that may stand for some of them."""
    select, most = request.cx.findings.select, None if params.end is None else max(params.end, _CANDIDATES)
    which = {**request.filters(params), "statuses": ["open"], "limit": most}
    grave = {"least_severity": "medium", "worst_first": True}
    found: list[Finding] = [*select(Alert, **which, labels=["call_for_human"], least_severity="medium")]
    found += [*select(Alert, **which, **grave), *select(Dispute, **which, **grave)]
    found += [claim for claim in select(Claim, **which, labels=UNBACKED) if not claim.predates_the_record]
    if times := [finding.at for finding in found if finding.acts]:
        which |= {
            "since": min(times),
            "statuses": [status for status in STANDING if status not in ("open", "muted")],
        }
        found += [*select(Alert, **which, **grave), *select(Dispute, **which, **grave)]
    return list({finding.id: finding for finding in found}.values())


def _incidents(findings: list[Finding]) -> list[tuple[Finding, list[Finding]]]:
    """Each finding that leads, with those that are about nothing but its acts."""

    def weight(finding: Finding) -> tuple:
        # A dispute says whose work it was and how to get it back, so among equals it leads.
        rank = SEVERITIES.index(_severity(finding))
        return (
            -rank,
            -len(finding.acts),
            not isinstance(finding, Dispute),
            isinstance(finding, Claim),
            finding.id,
        )

    incidents: dict[str, tuple[Finding, list[Finding]]] = {}
    by_act: dict[int | str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=weight):
        leads = by_act[finding.id] or [
            lead for act in finding.acts[:1] for lead in by_act[act] if set(finding.acts) <= set(lead.acts)
        ]
        if not leads:
            incidents[finding.id] = (finding, [])
        lead = leads[0] if leads else finding
        incidents[lead.id][1].extend([finding] if leads else [])
        claims = finding.details.get("claims", []) if isinstance(finding, Alert) else []
        for act in (*claims, *(() if leads else finding.acts)):
            by_act[act].append(lead)
    return list(incidents.values())


def _habit(cx: Context, finding: Finding) -> tuple | None:
    """One person's sessions that keep committing each other's work have one thing to mend: they share a checkout."""
    if not (isinstance(finding, Dispute) and finding.kind == "swept_up" and len(finding.sessions) > 1):
        return None
    persons = {person_of(cx, session) for session in finding.sessions}
    named = any(map(cx.parties.is_named, finding.parties))
    return (
        (finding.repo, finding.severity, *persons)
        if len(persons) == 1 and all(persons) and not named
        else None
    )


def _items(request: Request, params: ListParams) -> Iterator[Item]:
    habits: dict[tuple, Item] = {}
    incidents = [one for one in _incidents(_interruptions(request, params)) if one[0].status == "open"]
    for lead, related in sorted(incidents, key=lambda one: -(one[0].last_at or one[0].at)):
        item = _item(request.cx, lead, related)
        latest = habits.setdefault(_habit(request.cx, lead) or (lead.id,), item)
        if latest is not item:
            latest.count += item.count
            latest.related += [lead.id, *item.related]
            latest.evidence += item.evidence
    yield from habits.values()
    client = LocalClient(request.service, request.caller)
    for asked in client.get(
        "authority/requests", **params.model_dump(include={"since", "until", "repo", "agent"})
    ):
        shown = {key: asked[key] for key in ("id", "summary", "at", "evidence")}
        parties = [asked["agent"]] if asked["agent"] else []
        yield Item(
            type="request", label="request", severity="high", parties=parties, repo=asked["repo"], **shown
        )


def _ranked(items: list[Item]) -> list[Item]:
    """Within a severity each kind of thing has a turn before any has a second, so that no rule fills the top."""
    turns: dict[tuple[str, str], int] = {}
    ranked = []
    for item in sorted(items, key=lambda item: -item.at):
        turn = turns[item.severity, item.label] = turns.get((item.severity, item.label), -1) + 1
        first = item.label == "call_for_human" or (item.type, item.severity) == ("problem", "critical")
        ranked.append(((not first, -SEVERITIES.index(item.severity), turn), item))
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]


class InboxParams(ListParams):
    person: str | None = Field(default=None, description="Only what this person's sessions did.")


@query("inbox")
def inbox(request: Request, params: InboxParams) -> list[Item]:
    """Open alerts and disputes of `medium` or above, claims in the queue and waiting requests, each incident once.

    An agent's call for a human comes first, then the gravest, then the latest.
    """
    items = _items(request, params.model_copy(update={"limit": None}) if params.person else params)
    return params.page(_ranked([item for item in items if params.person in (None, item.person)]))


@query("attention")
def attention(request: Request, params: ListParams) -> list[Item]:
    """The inbox, with any problems of turfwatch itself."""
    items = list(_items(request, params))
    state = health(request, HealthParams())
    tampered = state.verified is not None and not state.verified.ok
    for place, problem in enumerate(state.problems):
        # A failed verification is the first of the problems.
        severity = "critical" if tampered and place == 0 else "high"
        items.append(
            Item(type="problem", label="turfwatch", severity=severity, summary=problem, at=request.now)
        )
    return params.page(_ranked(items))
