"""The audit of what landed on a branch."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ...analysis.facts.commits import repos
from ...analysis.facts.commits.landings import Mainline
from ...schemas.audit import Audit, LandingRow
from ...schemas.errors import NotFound
from ...schemas.fields import Instant, Lower
from ...schemas.times import FOREVER
from ..audit import summary
from ..audit.rows import Audited, audited
from ..operation import ListParams, Request, query
from .export import bundle_of


class AuditParams(ListParams):
    branch: str | None = Field(default=None, description="By default, each repository's default branch.")
    person: str | None = Field(default=None, description="Only landings with this person's work.")


def _lines(request: Request, params: AuditParams) -> list[Mainline]:
    names = [name for name in repos(request.cx) if params.repo in (None, name)]
    lines = [line for name in names if (line := Mainline.of(request.cx, name, params.branch))]
    if params.branch and not lines:
        raise NotFound(f"There is no branch '{params.branch[:200]}' on record.")
    return lines


def find_landings(request: Request, params: AuditParams) -> list[Audited]:
    cx, party = request.cx, request.party(params.agent)
    since = -FOREVER if params.since is None else params.since
    until = FOREVER if params.until is None else params.until
    found = [
        one
        for line in _lines(request, params)
        for one in audited(cx, line, line.landings(since, until))
        if (not party or party in one.row.agents)
        and (not params.person or params.person.casefold() in map(str.casefold, one.row.persons))
    ]
    return sorted(found, key=lambda one: (not one.row.exceptions, -one.row.landed_at))


@query("audit")
def audit(request: Request, params: AuditParams) -> list[LandingRow]:
    """One row for each landing, by when it landed: exceptions first, and then the newest."""
    return params.page(one.row for one in find_landings(request, params))


@query("audit/summary")
def audit_summary(request: Request, params: AuditParams) -> Audit:
    """The landings, with a row for each person and each folder. `limit` cuts only the landings."""
    found = find_landings(request, params)
    rows, lines = [one.row for one in found], _lines(request, params)
    return Audit(
        since=params.since,
        until=request.now if params.until is None else params.until,
        branches=[f"{line.branch} of {line.repo}" for line in lines],
        headline=summary.headline(rows)
        if lines
        else "No branch is on record; run `turfwatch scan REPO` first.",
        total=len(rows),
        landings=params.page(rows),
        people=summary.people(request.cx, found),
        folders=summary.folders(request.cx, found),
    )


class Latest(BaseModel):
    at: Instant | None = Field(description="The date of the last step, or `until` if that is earlier.")
    since: Instant | None = Field(description="When the last `limit` steps began, if a branch has more.")


@query("audit/latest")
def latest(request: Request, params: AuditParams) -> Latest:
    """When the branch's last steps were made, by which to choose a period. It audits none, and so is quick."""
    lines, until = _lines(request, params), min(params.until or FOREVER, request.now)
    starts = (line.start_of_last(params.limit, until) for line in lines if params.limit)
    return Latest(
        at=min(max(line.last_date for line in lines), until) if lines else None,
        since=max(filter(None, starts), default=None),
    )


class RenderParams(AuditParams):
    format: Annotated[Literal["md", "csv"], Lower] = "md"


class AuditText(BaseModel):
    content: str


@query("audit/rendered", opaque=True)
def rendered(request: Request, params: RenderParams) -> AuditText:
    """The audit as Markdown, or its landings as CSV."""
    from ...reports.audit import as_csv, as_markdown

    if params.format == "csv":
        return AuditText(content=as_csv(request.privacy.shown(audit(request, params))))
    return AuditText(content=as_markdown(request.privacy.shown(audit_summary(request, params))))


@query("audit/bundle", opaque=True)
def bundle(request: Request, params: AuditParams) -> dict[str, Any]:
    """The audit with its evidence and proofs, signed, which `verify --bundle` checks with no ledger."""
    about = request.privacy.shown(audit_summary(request, params)).model_dump(mode="json")
    about["filters"] = params.model_dump(
        include={"repo", "agent", "person", "limit", "offset"}, exclude_defaults=True
    )
    return bundle_of(request, about)
