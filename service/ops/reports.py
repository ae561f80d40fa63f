"""Anomaly reports: on demand, and the runs of the schedules."""

from typing import Annotated

from pydantic import BaseModel, Field

from ...reports.formats import render
from ...schemas.errors import BadInput, NotFound
from ...schemas.fields import Instant, Lower
from ...schemas.reports import Format, Report, Run
from ...schemas.times import DAY
from ..operation import FULL_READERS, ListParams, Params, Request, When, command, query
from ..reporting import store
from ..reporting.compose import Period, compose


class ReportParams(Params):
    since: When | None = Field(default=None, description="By default, 24 hours before `until`.")
    until: When | None = Field(default=None, description="By default, now.")
    repo: str | None = None
    agent: str | None = None


class RenderParams(ReportParams):
    format: Annotated[Format, Lower] = "html"


class Rendered(BaseModel):
    format: Format
    content: str


@query("report")
def report(request: Request, params: ReportParams) -> Report:
    """The report on a period, as data. It is not recorded as a run."""
    until = request.now if params.until is None else params.until
    since = until - DAY if params.since is None else params.since
    if since > until:
        raise BadInput(
            "The period ends before it begins; give a --since that is before --until, and not in the future."
        )
    agent = request.party(params.agent)
    return compose(request, Period(since, until, params.repo, agent), request.service.config.reports.timezone)


@query("report/rendered", opaque=True)
def rendered(request: Request, params: RenderParams) -> Rendered:
    """The report on a period, as HTML, Markdown or JSON text."""
    return Rendered(
        format=params.format, content=render(request.privacy.shown(report(request, params)), params.format)
    )


@query("reports")
def runs(request: Request, params: ListParams) -> list[Run]:
    """Scheduled reports and notices, newest first, each with how its deliveries went."""
    return params.page(store.runs(request.service, params.since, params.until, params.end))


class StoredParams(Params):
    id: str
    format: Annotated[Format, Lower] = "html"


@query("reports/file", FULL_READERS)
def stored(request: Request, params: StoredParams) -> Rendered:
    """A scheduled report as it was made."""
    if (file := store.file_of(request.service, params.id, params.format)) is None:
        raise NotFound(f"No report {params.id[:60]} is kept; `turfwatch report --runs` lists the runs.")
    return Rendered(format=params.format, content=file.read_text("utf-8"))


class Schedule(BaseModel):
    name: str
    cron: str
    timezone: str | None
    repo: str | None
    next_at: Instant
    targets: list[str]
    problems: list[str] = Field(description="Addresses to which nothing can ever be sent.")


@query("reports/schedules")
def schedules(request: Request, params: Params) -> list[Schedule]:
    """The schedules, and when each next runs."""
    from ...reports.delivery import target_of, undeliverable
    from ..reporting.ticks import next_run

    return [
        Schedule(
            **{field: getattr(one, field) for field in ("name", "cron", "timezone", "repo")},
            next_at=next_run(request.service, one, request.now),
            targets=list(map(target_of, one.notify or ())),
            problems=undeliverable(one.notify or []),
        )
        for one in request.service.config.reports.all_schedules()
    ]


@command("reports/tick")
def tick(request: Request, params: Params) -> list[str]:
    """Run whatever is due and send whatever is queued. It returns a line for each thing that was done."""
    from ..reporting import ticks

    return ticks.tick(request)
