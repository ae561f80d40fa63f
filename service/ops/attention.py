"""What needs the operator now, and finding anything by its id or by words."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from ...analysis.findings import STANDING
from ...analysis.markets.aftermath import with_aftermath
from ...schemas.fields import Instant
from ...schemas.findings import SEVERITIES, Alert, Claim, Dispute, Finding, Severity
from ...schemas.markets import Agreement
from ..door import LocalDoor
from ..operation import ListParams, OneFinding, Request, query

_CANDIDATES = 200
"""For a short list, only the latest so many of each type are ranked."""
_LOSSES = ("lost_work", "overwrite", "edit_war")


class Item(BaseModel):
    type: str = Field(description="alert, dispute, claim, request, or problem (with turfwatch itself).")
    id: str | None = None
    label: str
    severity: Severity
    summary: str
    at: Instant
    parties: list[str] = []
    evidence: list[int] = []


def _item(finding: Finding, severity: Severity) -> Item:
    shown = finding.model_dump(include={"id", "summary", "parties", "evidence"})
    return Item(
        type=finding.TYPE, label=finding.label, severity=severity, at=finding.last_at or finding.at, **shown
    )


def _candidates(request: Request, params: ListParams) -> Iterator[Item]:
    door, findings = LocalDoor(request.service, request.caller), request.cx.findings
    most = None if params.end is None else max(params.end, _CANDIDATES)
    which = {**request.filters(params), "statuses": ["open"], "limit": most}
    for problem in door.get("health")["problems"]:
        severity = "critical" if problem.startswith("The log did not verify") else "high"
        yield Item(type="problem", label="turfwatch", severity=severity, summary=problem, at=request.now)
    alerts = findings.select(Alert, **which, labels=["call_for_human"])
    alerts += findings.select(Alert, **which, least_severity="low", worst_first=True)
    yield from (_item(alert, alert.severity) for alert in {alert.id: alert for alert in alerts}.values())
    for asked in door.get("authority/requests", **params.model_dump(exclude={"limit", "offset"}), limit=most):
        shown = {key: asked[key] for key in ("id", "summary", "at", "evidence")}
        yield Item(
            type="request",
            label="request",
            severity="high",
            parties=[asked["agent"]] * bool(asked["agent"]),
            **shown,
        )
    for dispute in findings.select(Dispute, **which):
        # One that rests on claimed times is history, which seldom needs anyone today.
        yield _item(
            dispute,
            "low" if dispute.ruling.basis == "claimed" else "high" if dispute.kind in _LOSSES else "medium",
        )
    yield from (_item(claim, "medium") for claim in findings.select(Claim, **which, labels=["needs_review"]))


@query("attention")
def attention(request: Request, params: ListParams) -> list[Item]:
    """Open things, the most pressing first: an agent's call for a human, then by severity, then the latest.

    Within a severity each kind of thing has a turn before any has a second, so that one noisy rule cannot fill the top.
    """
    turns: dict[tuple[str, str], int] = {}
    ranked = []
    for item in sorted(_candidates(request, params), key=lambda item: -item.at):
        turn = turns[item.severity, item.label] = turns.get((item.severity, item.label), -1) + 1
        first = item.label == "call_for_human" or (item.type, item.severity) == ("problem", "critical")
        ranked.append(((not first, -SEVERITIES.index(item.severity), turn), item))
    return params.page(item for _, item in sorted(ranked, key=lambda pair: pair[0]))


@query("totals")
def totals(request: Request, params: ListParams) -> dict[str, dict[str, int]]:
    """How many open alerts (above `info`), open disputes and claims there are, by rule, kind and verdict.

    Claims that were marked false are left out.
    """
    count, which = request.cx.findings.count, request.filters(params)
    return {
        "alerts": count(Alert, **which, statuses=["open"], least_severity="low"),
        "disputes": count(Dispute, **which, statuses=["open"]),
        "claims": count(Claim, **which, statuses=[status for status in STANDING if status != "false"]),
    }


def _typed(finding: Finding) -> dict[str, Any]:
    return {"type": finding.TYPE, "label": finding.label, **finding.model_dump(mode="json")}


@query("finding")
def finding(request: Request, params: OneFinding) -> dict[str, Any]:
    """One finding of any type, also if it has been withdrawn."""
    found = request.finding(params.id)
    return _typed(with_aftermath(request.cx, found) if isinstance(found, Agreement) else found)


class FindingsParams(ListParams):
    words: str | None = None
    session: str | None = None
    commit: str | None = None
    path: str | None = None


@query("findings")
def findings(request: Request, params: FindingsParams) -> list[dict[str, Any]]:
    """Standing alerts, disputes and claims together, the latest first."""
    which = request.filters(params) | params.model_dump(include={"words", "session", "commit", "path"})
    found = [
        one
        for model in (Alert, Dispute, Claim)
        for one in request.cx.findings.select(model, **which, limit=params.end)
    ]
    found.sort(key=lambda one: (-(one.last_at or one.at), one.id))
    return list(map(_typed, params.page(found)))
