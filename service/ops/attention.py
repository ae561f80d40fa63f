"""Counts of findings, and finding anything by its id or by words."""

from typing import Any

from ...analysis.index.findings import STANDING
from ...analysis.studies.markets.aftermath import with_aftermath
from ...schemas.findings import Alert, Claim, Dispute, Finding
from ...schemas.markets import Agreement
from ..operation import ListParams, OneFinding, Request, query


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
