"""The gate for CI: what stands against a range of commits."""

from pydantic import BaseModel, Field

from ...analysis.facts.commits import get_commit
from ...collectors.places import find_checkout
from ...gitio.ranges import commits_in
from ...gitio.runner import Git
from ...schemas.errors import BadInput
from ...schemas.findings import Alert, Dispute
from ..operation import Params, Request, query
from .territory import repo_at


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
    ruled_on: list[str] = Field(description="Files whose disputes in the range the operator has closed.")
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
        one.id: one
        for sha in sorted(judged)
        for one in cx.findings.select(Dispute, commit=sha, least_severity="low", **found)
    }
    alerts = {
        one.id: one
        for sha in sorted(judged)
        for one in cx.findings.select(Alert, commit=sha, least_severity="high", **found)
    }
    ruled_on = {
        file
        for sha in judged
        for one in cx.findings.select(Dispute, commit=sha, statuses=["resolved", "false"], now=request.now)
        if one.kind in ("overwrite", "edit_war") and sha != one.commits[0]  # the first is the work that went
        for file in one.paths
    }
    unseen = [sha for sha, commit in known.items() if commit is None]
    return Gate(
        ok=not (open_disputes or alerts or unseen),
        commits=len(shas),
        disputes=list(open_disputes.values()),
        alerts=list(alerts.values()),
        unseen=unseen,
        ruled_on=sorted(ruled_on),
        path=path and str(path),
    )
