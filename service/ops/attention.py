"""Counts of findings, and finding anything by its id or by words."""

from typing import Any

from pydantic import model_serializer

from ...analysis.index.findings.table import STANDING
from ...analysis.studies.markets.aftermath import with_aftermath
from ...schemas.findings import Alert, Claim, Dispute, Finding, Model
from ...schemas.markets import Agreement
from ..operation import ListParams, OneFinding, Request, query


class Totals(Model):
    alerts: dict[str, int]
    disputes: dict[str, int]
    claims: dict[str, int]


@query("totals")
def totals(request: Request, params: ListParams) -> Totals:
    """How many open alerts (above `info`), open disputes and claims there are, by rule, kind and verdict.

    Claims that were marked false are left out.
    """
    count, which = request.cx.findings.count, request.filters(params)
    return Totals(
        alerts=count(Alert, **which, statuses=["open"], least_severity="low"),
        disputes=count(Dispute, **which, statuses=["open"]),
        claims=count(Claim, **which, statuses=[status for status in STANDING if status != "false"]),
    )


class AnyFinding(Model):
    """A finding of any type. In JSON its own fields follow `type` and `label`."""

    finding: Finding

    @model_serializer
    def _flat(self) -> dict[str, Any]:
        return {
            "type": self.finding.TYPE,
            "label": self.finding.label,
            **self.finding.model_dump(mode="json"),
        }


@query("finding")
def finding(request: Request, params: OneFinding) -> AnyFinding:
    """One finding of any type, also if it has been withdrawn."""
    found = request.finding(params.id)
    return AnyFinding(finding=with_aftermath(request.cx, found) if isinstance(found, Agreement) else found)


class FindingsParams(ListParams):
    words: str | None = None
    session: str | None = None
    commit: str | None = None
    path: str | None = None


@query("findings")
def findings(request: Request, params: FindingsParams) -> list[AnyFinding]:
    """Standing alerts, disputes and claims together, the latest first."""
    which = request.filters(params) | params.model_dump(include={"words", "session", "commit", "path"})
    found = [
        one
        for model in (Alert, Dispute, Claim)
        for one in request.cx.findings.select(model, **which, limit=params.end)
    ]
    found.sort(key=lambda one: (-(one.last_at or one.at), one.id))
    return [AnyFinding(finding=one) for one in params.page(found)]
