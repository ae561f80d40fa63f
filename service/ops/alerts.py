"""Alerts, and the triage of any finding."""

from typing import Annotated, Literal

from pydantic import Field

from ...analysis.engine.triage import words_on
from ...analysis.index.findings.table import STANDING
from ...data.rules import rule_ids
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ...schemas.fields import Instant, Lower, StatedDuration, Strings, suggestion
from ...schemas.findings import Alert, Finding, Model, Severity, Status
from ...schemas.rules import RuleSummary
from ...schemas.times import iso
from ..lookup.names import agent_named
from ..operation import ListParams, OneFinding, Params, Reason, Request, command, query
from .log import shown
from .policy import rule_summaries


class AlertParams(ListParams):
    rule: Strings = Field(default=[], description="Only these rules.")
    severity: Annotated[Severity | None, Lower] = Field(default=None, description="This severity or worse.")
    status: Annotated[Status | Literal["all"], Lower] = Field(
        default="open", description="`all` is every alert that is not withdrawn."
    )
    commit: str | None = Field(default=None, description="A full hash.")
    path: str | None = None
    words: str | None = Field(default=None, description="Text that the alert holds, in any letter case.")
    newest_first: bool = Field(default=False, description="By default, the worst come first.")


def _known_rule(request: Request, rule: str) -> str:
    known = [*rule_ids(), *request.service.config.policy.rules]
    if rule not in known:
        raise BadInput(f"There is no rule '{rule[:60]}'{suggestion(rule[:60], known)}.")
    return rule


def _filters(request: Request, params: AlertParams) -> Json:
    rules = [
        _known_rule(request, rule.strip().lower()) for listed in params.rule for rule in listed.split(",")
    ]
    return request.filters(params) | {
        "labels": rules,
        "least_severity": params.severity,
        "statuses": STANDING if params.status == "all" else [params.status],
        "commit": params.commit,
        "path": params.path,
        "words": params.words,
    }


@query("alerts")
def alerts(request: Request, params: AlertParams) -> list[Alert]:
    """Open alerts, the worst first. Repeats are folded into one, which counts them."""
    page = {"limit": params.limit, "offset": params.offset, "worst_first": not params.newest_first}
    return request.cx.findings.select(Alert, **page, **_filters(request, params))


@query("alerts/counts")
def alert_counts(request: Request, params: AlertParams) -> dict[str, int]:
    """How many of those alerts there are under each rule."""
    return request.cx.findings.count(Alert, **_filters(request, params))


class TriageEntry(Model):
    seq: int
    status: str
    note: str | None
    at: Instant


class AlertCase(Model):
    alert: Alert
    rule: RuleSummary | None = Field(
        description="With its runbook. None if the rule has left the configuration."
    )
    events: list[Json] = Field(description="The evidence.")
    triage: list[TriageEntry] = Field(description="What the operator has said of it, oldest first.")


@query("alerts/show")
def show_alert(request: Request, params: OneFinding) -> AlertCase:
    """One alert, with its evidence, its rule's runbook and its triage."""
    cx, alert = request.cx, request.finding(params.id, Alert)
    events = shown(cx, cx.entries(alert.evidence))
    rule = next((rule for rule in rule_summaries(request.service.config) if rule.id == alert.rule), None)
    return AlertCase(
        alert=alert,
        rule=rule,
        events=events,
        triage=[TriageEntry(**word._asdict()) for word in words_on(cx, alert.id)],
    )


class TriageParams(Params):
    id: str = Field(min_length=1, description="A finding of any type; to mute or reopen, also a rule.")
    status: Annotated[Literal["acknowledged", "resolved", "false", "muted", "allowed", "open"], Lower]
    reason: Reason = ""
    duration: StatedDuration | None = Field(
        default=None, gt=0, description="How long a mute lasts, such as `2h`."
    )
    agent: str | None = Field(default=None, description="With a rule: only this agent's alerts.")


class Triaged(Model):
    seq: int = Field(description="The event that records it.")
    id: str
    status: Status
    until: Instant | None = None


@command("triage")
def triage(request: Request, params: TriageParams) -> Triaged:
    """Acknowledge, resolve, mark false, mute or reopen a finding, or allow an alert's habit.

    It is recorded as an event, with the reason. A closed finding is open again after a new act, unless its
    habit is allowed. A mute ends by itself. Given a rule's id, a mute covers its open alerts and those that
    begin before the mute ends.
    """
    if (params.status == "muted") != (params.duration is not None):
        raise BadInput("A mute needs a duration, such as 2h, and no other status takes one.")
    ends = request.now + params.duration if params.duration else None
    until = iso(ends) if ends else None
    if params.id in rule_ids() or params.id in request.service.config.policy.rules:
        if params.status not in ("muted", "open"):
            raise BadInput(
                f"'{params.id}' is a rule, which can only be muted or reopened; give an alert's id."
            )
        agent = params.agent and agent_named(request, params.agent)
        id, about = params.id, {"rule": params.id, "subject": request.party(agent)}
    else:
        if params.agent:
            raise BadInput("An agent can be given only with a rule.")
        found = request.finding(params.id)
        if params.status == "allowed" and not habit_of(found):
            raise BadInput(
                f"{found.id} is not about one way of doing a thing, so it has no habit to allow; resolve it."
            )
        id, about = found.id, about_finding(found, params.status)
    event = {"kind": "triage", **about, "status": params.status, "reason": params.reason, "until": until}
    seq = request.act({key: value for key, value in event.items() if value is not None})
    return Triaged(seq=seq, id=id, status=params.status, until=ends)


def habit_of(finding: Finding) -> str | None:
    return finding.habit if isinstance(finding, Alert) else None


def about_finding(finding: Finding, status: str) -> Json:
    about = {
        "finding": finding.id,
        "habit": habit_of(finding) if status in ("allowed", "open") else None,
        "count": getattr(finding, "count", None),
    }
    return {key: value for key, value in about.items() if value is not None}


class DecideParams(Params):
    ids: Strings = Field(min_length=1, max_length=2000, description="Findings of any type.")
    status: Annotated[Literal["acknowledged", "resolved", "false", "allowed", "open"], Lower]
    reason: Reason = ""


class Decided(Model):
    seq: int
    ids: list[str]


@command("inbox/decide")
def decide(request: Request, params: DecideParams) -> Decided:
    """Triage many findings at once. With `allowed`, one that has no habit is resolved."""
    found = {finding.id: finding for finding in map(request.finding, params.ids)}
    events = []
    for finding in found.values():
        status = "resolved" if params.status == "allowed" and not habit_of(finding) else params.status
        events.append(
            {"kind": "triage", **about_finding(finding, status), "status": status, "reason": params.reason}
        )
    return Decided(seq=request.act(*events), ids=list(found))
