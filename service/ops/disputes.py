"""Disputes, the operator's rulings on them, and the gate for CI."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from ...analysis.commits import get_commit
from ...analysis.findings import STANDING
from ...collectors.places import find_checkout
from ...gitio.ranges import commits_in
from ...gitio.runner import Git
from ...schemas.errors import BadInput, NotFound
from ...schemas.findings import Alert, Dispute, DisputeKind, Status
from ..operation import ListParams, Params, Request, command, query
from .territory import repo_at


class DisputeParams(ListParams):
    kind: DisputeKind | None = None
    status: Status | None = Field(default=None, description="By default, all but the withdrawn.")
    path: str | None = None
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
        path=params.path,
        commit=commit.commit if commit else params.commit,
        words=params.words,
        limit=params.limit,
        offset=params.offset,
    )


class OneDispute(Params):
    id: str = Field(min_length=1, description="A dispute's id, or the start of it.")


@query("disputes/show")
def show(request: Request, params: OneDispute) -> Dispute:
    """One dispute, with its timeline of claimed and observed times."""
    return find_dispute(request, params.id)


def find_dispute(request: Request, id: str) -> Dispute:
    rows = request.cx.db.execute(
        "SELECT id FROM findings WHERE type = 'dispute' AND (id = :id OR"
        " instr(id, :id) IN (1, instr(id, '-') + 1))"
        " ORDER BY id != :id LIMIT 2",
        {"id": id},
    ).fetchall()
    if len(rows) > 1 and rows[0][0] != id:
        raise BadInput(f"More than one dispute has an id that begins with '{id}'.")
    dispute = request.cx.findings.get(rows[0][0], request.now) if rows else None
    if not isinstance(dispute, Dispute):
        raise NotFound(f"There is no dispute '{id}'; `turfwatch disputes` lists them.")
    return dispute


class RuleParams(OneDispute):
    action: Literal["uphold", "overturn"]
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
    holder: str | None = Field(default=None, description="Who is in the right. By default, the other party.")


@command("disputes/rule")
def rule(request: Request, params: RuleParams) -> Dispute:
    """Uphold or overturn a ruling. Contested territory goes to the party found right."""
    dispute = find_dispute(request, params.id)
    holder = _rightful(dispute, params.action, params.holder and request.cx.parties.resolve(params.holder))
    event = {
        "kind": "ruling", "dispute": dispute.id, "action": params.action, "holder": holder,
        "reason": params.reason, "repo": dispute.repo, "parties": dispute.parties,
    }  # fmt: skip
    if dispute.kind == "competing_claim" and holder != dispute.ruling.holder:
        loser = next(party for party in dispute.parties if party != holder)
        event["award"] = {"from": loser, "paths": dispute.details["claims"][holder]}
    request.act(event)
    return find_dispute(Request(request.service, request.caller, request.service.clock()), dispute.id)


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


class GateParams(Params):
    range: str | None = Field(default=None, description="BASE..HEAD, resolved in the watched repository.")
    commits: list[str] = Field(default=[], description="Full hashes, for a caller that has its own clone.")
    repo: str | None = None
    cwd: str | None = Field(
        default=None, description="With no `repo`, the repository that holds this folder."
    )


class Gate(BaseModel):
    ok: bool
    commits: int
    disputes: list[Dispute]
    alerts: list[Alert]
    unseen: list[str] = Field(
        description="Commits of the range that are not on record, and so were not judged."
    )
    path: str | None = Field(description="The checkout in which the range was resolved.")


@query("gate")
def gate(request: Request, params: GateParams) -> Gate:
    """The open disputes and high alerts on a range of commits, also on those that they were rebased from."""
    cx, here = request.cx, repo_at(request, params.cwd)
    repo = params.repo or here
    path, shas = None, params.commits
    if params.range:
        checkout = find_checkout(params.cwd) if params.cwd and here and here == repo else None
        path = checkout.root if checkout else request.service.repo_path(repo)
        if path is None:
            raise BadInput(
                f"{repo} is not a watched repository; run `turfwatch scan` on it."
                if repo
                else "Run this inside a watched repository, or name one with --repo."
            )
        shas = commits_in(Git(path), params.range)
    known = {sha: get_commit(cx, repo, sha) for sha in shas}
    pending, judged = [*shas], set()
    while pending:
        if (sha := pending.pop()) not in judged:
            judged.add(sha)
            commit = known.get(sha) or get_commit(cx, repo, sha)
            pending += commit.rewritten_from if commit else ()
    found = {"statuses": ["open"], "now": request.now}
    open_disputes = {
        one.id: one for sha in sorted(judged) for one in cx.findings.select(Dispute, commit=sha, **found)
    }
    alerts = {
        one.id: one
        for sha in sorted(judged)
        for one in cx.findings.select(Alert, commit=sha, least_severity="high", **found)
    }
    unseen = [sha for sha, commit in known.items() if commit is None]
    return Gate(
        ok=not (open_disputes or alerts or unseen),
        commits=len(shas),
        disputes=list(open_disputes.values()),
        alerts=list(alerts.values()),
        unseen=unseen,
        path=path and str(path),
    )
