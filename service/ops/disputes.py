"""Disputes, and the operator's rulings on them."""

from typing import Literal

from pydantic import Field

from ...analysis.facts.commits import get_commit
from ...analysis.index.findings.table import STANDING
from ...schemas.errors import BadInput
from ...schemas.findings import Dispute, DisputeKind, Status
from ..lookup.scope import Cwd, located
from ..operation import ListParams, OneFinding, Reason, Request, command, query


class DisputeParams(ListParams):
    kind: DisputeKind | None = None
    status: Status | None = Field(default=None, description="By default, all but the withdrawn.")
    path: str | None = None
    cwd: Cwd = None
    commit: str | None = None
    words: str | None = None


@query("disputes")
def disputes(request: Request, params: DisputeParams) -> list[Dispute]:
    """Disputes with their rulings, the latest first."""
    commit = get_commit(request.cx, params.repo, params.commit) if params.commit else None
    return request.cx.findings.select(
        Dispute,
        **request.filters(params),
        labels=[params.kind] if params.kind else (),
        statuses=[params.status] if params.status else STANDING,
        path=params.path and located(request, [params.path], params.repo, params.cwd).paths[0],
        commit=commit.commit if commit else params.commit,
        words=params.words,
        limit=params.limit,
        offset=params.offset,
    )


@query("disputes/show")
def show(request: Request, params: OneFinding) -> Dispute:
    """One dispute, with its timeline of claimed and observed times."""
    return request.finding(params.id, Dispute)


class RuleParams(OneFinding):
    action: Literal["uphold", "overturn"]
    reason: Reason = ""
    holder: str | None = Field(default=None, description="Who is in the right. By default, the other party.")


@command("disputes/rule")
def rule(request: Request, params: RuleParams) -> Dispute:
    """Uphold or overturn a ruling. Contested territory goes to the party found right."""
    dispute = request.finding(params.id, Dispute)
    holder = _rightful(dispute, params.action, request.party(params.holder))
    event = {
        "kind": "ruling", "dispute": dispute.id, "action": params.action, "holder": holder,
        "reason": params.reason, "repo": dispute.repo, "parties": dispute.parties,
    }  # fmt: skip
    if dispute.kind == "competing_claim" and holder != dispute.ruling.holder:
        loser = next(party for party in dispute.parties if party != holder)
        event["award"] = {"from": loser, "paths": dispute.details["claims"][holder]}
    request.act(event)
    return Request(request.service, request.caller, request.service.clock()).finding(dispute.id, Dispute)


def _rightful(dispute: Dispute, action: str, named: str | None) -> str | None:
    standing, choices = dispute.ruling.holder, " or ".join(dispute.parties)
    if named and named not in dispute.parties:
        raise BadInput(f"{named} is no party to this dispute; name {choices}.")
    if standing is None and named is None:
        raise BadInput(f"This dispute has no holder yet; name one with --holder: {choices}.")
    if standing is not None and named and (named == standing) != (action == "uphold"):
        raise BadInput(f"The ruling is for {standing}, so to {action} it cannot make {named} the holder.")
    others = [party for party in dispute.parties if party != standing]
    if named is None and action == "overturn" and len(others) > 1:
        raise BadInput(f"Name the new holder with --holder: {' or '.join(others)}.")
    return named or (standing if action == "uphold" else next(iter(others), None))
