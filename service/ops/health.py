"""Which sources are live, and when turfwatch was blind."""

import shlex
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from ...analysis.facts import coverage
from ...analysis.facts.commits.reading import agents_in_commits, list_commits
from ...analysis.index.failures import failures
from ...analysis.index.sessions.queries import party_names
from ...collectors.bus import NO_FILE
from ...intake.checkout import find_checkout
from ...ledger.reader import Selection
from ...reports.wording import share_of_period
from ...schemas.fields import Instant, suggestion
from ...schemas.times import DAY, MINUTE, SECOND, describe
from ..demo import is_demo
from ..lookup.names import known_repos
from ..operation import ListParams, Params, Request, When, query
from ..publishing.outcomes import publishing_problems
from ..sources import all_collectors
from ..verification import LastVerification, last_verification

_TOGETHER = 5 * SECOND
_OF_AGENTS = ("hook", "transcript", "bus:")
_LIVE = ("hook", "bus:", "otlp", "api:")
_PUSHED = ("otlp", "api:", "emit")


class Source(BaseModel):
    source: str
    state: str = Field(
        description="`live`, `down` or `failed` for what is watched; `received` for what is sent to us."
    )
    error: str | None = None
    events: int = 0
    last_event_at: Instant | None = None
    rejected: int = 0
    skipped: dict[str, int] = Field(default={}, description="Records that map to no event, by type.")


class BlindPeriod(BaseModel):
    start: Instant
    end: Instant | None
    sources: list[str]
    cause: str
    roughly: bool = Field(default=False, description="It may have begun up to ten minutes later.")
    summary: str
    evidence: list[int]


class Health(BaseModel):
    size: int = Field(description="Events in the log.")
    analysed: int
    serving: bool
    connected: bool = Field(description="Some agent reports its work as it happens.")
    connect_with: str = Field(description="The command that connects this machine's agents.")
    scripted: bool = Field(description="This home holds the demo.")
    repos: list[str]
    sources: list[Source]
    blind: list[BlindPeriod]
    watched: float = Field(
        description="The share of the period in which any source of agents' work was live."
    )
    places: list[str] = Field(default=[], description="From `coverage`: each place that is not watched.")
    failed_analyses: list[dict[str, Any]]
    problems: list[str] = Field(
        description="One sentence for each thing that is wrong with turfwatch itself."
    )
    config_error: str | None = Field(description="Why the configuration on disk is not the one in force.")
    verified: LastVerification | None
    summary: str = Field(description="One sentence that must stand beside any 'all clear'.")


class HealthParams(Params):
    since: When | None = Field(default=None, description="For blind periods. By default, the last day.")
    until: When | None = None


def _retired(request: Request) -> set[str]:
    """This machine's sources that were once watched, and that the configuration no longer has."""
    wanted = {collector.source for collector in all_collectors(request.service.setup())}
    states = coverage.watch_states(request.cx_now, request.now).items()
    return {name for name, one in states if name not in wanted and not one.remote}


def _unwatched(request: Request, since: int, until: int) -> list[coverage.Blind]:
    """A source that was taken out of the configuration is missed only until then."""
    stopped = not request.service.runner and until >= request.now
    periods, retired = [], _retired(request)
    for one in coverage.blind_periods(request.cx_now, since, until, stopped=stopped):
        if one.collector in retired and one.end is None:
            changes = Selection(kinds=["config", "act"], since=one.start - _TOGETHER, until=until)
            ends = [entry.at for entry in request.service.ledger.read.select(changes, 1)]
            if not ends or ends[0] - max(one.start, since) < _TOGETHER:
                continue
            one = replace(one, end=ends[0])
        if not (one.collector in retired and one.cause == coverage.NOT_STARTED):
            periods.append(one)
    return periods


def blind_periods(request: Request, since: int, until: int) -> list[BlindPeriod]:
    """Sources that went dark together, for one cause, are one period."""
    periods: list[BlindPeriod] = []
    for one in _unwatched(request, since, until):
        last = periods[-1] if periods else None
        if (
            last
            and last.cause == one.cause
            and one.start - last.start < _TOGETHER
            and (last.end is None) == (one.end is None)
            and abs((last.end or 0) - (one.end or 0)) < MINUTE
        ):
            last.sources.append(one.collector)
            last.evidence += one.evidence
            last.end = last.end and max(last.end, one.end or 0)
        else:
            shown = {"start": one.start, "end": one.end, "cause": one.cause, "evidence": one.evidence}
            periods.append(BlindPeriod(**shown, sources=[one.collector], summary="", roughly=one.roughly))
    for period in periods:
        what = period.sources[0] if len(period.sources) == 1 else f"{len(period.sources)} sources"
        length = "up to " * period.roughly + describe((period.end or until) - period.start)
        period.summary = (
            f"{what}: not watched for {length}{'' if period.end else ' so far'} ({period.cause.rstrip('.')})."
        )
    return periods


def _sources(request: Request) -> list[Source]:
    service, cx = request.service, request.cx_now
    sources = {
        one.source: Source(
            source=one.source, state="received", events=one.events, last_event_at=one.last_recorded
        )
        for one in coverage.deliveries(cx)
    }
    retired = _retired(request)
    for name, one in coverage.watch_states(cx, request.now).items():
        if name not in retired and one.state != coverage.ENDED:
            source = sources.setdefault(name, Source(source=name, state=one.state))
            source.state = "down" if one.state == "live" and not service.runner else one.state
            source.error = one.error or None
    for name, counts in service.ledger.tallies("skipped").items():
        sources.setdefault(name, Source(source=name, state="received")).skipped = counts
    for name, counts in service.ledger.tallies("rejected").items():
        sources.setdefault(name, Source(source=name, state="received")).rejected = counts["lines"]
    return sorted(
        sources.values(),
        key=lambda one: (["failed", "live", "down", "received"].index(one.state), one.source),
    )


@query("health")
def health(request: Request, params: HealthParams) -> Health:
    """The state of every source and of turfwatch itself."""
    service, cx = request.service, request.cx_now
    until = min(params.until or request.now, request.now)
    since = until - DAY if params.since is None else params.since
    sources, blind = _sources(request), blind_periods(request, since, until)
    failed = [failure._asdict() for failure in failures(cx)]
    verified = last_verification(service.home)
    problems = [
        verified and not verified.ok and f"The log did not verify: {verified.problem}",
        service.config_error and f"{service.config_error} The last good configuration is in force.",
        service.analyst.error and f"Analysis is paused: {service.analyst.error}",
        *service.upkeep_errors.values(),
        *publishing_problems(service.ledger, service.config.publish.to),
        *unread(sources),
        *(
            f"The analysis '{one['stage']}' failed on event {one['first_seq']}: {one['error']}"
            for one in failed
        ),
    ]
    idle = _idle(request, sources)
    watched = _watched(request, sources, idle, since, until)
    return Health(
        watched=watched,
        size=service.ledger.size,
        analysed=service.analyst.upto,
        serving=service.runner is not None,
        connected=any(one.source.startswith(_LIVE) and one.events for one in sources)
        or _is_connected(request),
        connect_with=shlex.join(
            ["turfwatch", "init", *([repo.path for repo in service.config.repos][:1] or ["path/to/repo"])]
        ),
        scripted=is_demo(service.home),
        repos=known_repos(request),
        sources=sources,
        blind=blind,
        failed_analyses=failed,
        problems=[problem for problem in problems if problem],
        config_error=service.config_error,
        verified=verified,
        summary=_summary(
            [one for one in sources if one.source not in idle], blind, watched, service.analyst.lag
        ),
    )


def unread(sources: list[Source]) -> list[str]:
    failed = (one for one in sources if one.state == "failed" or (one.error or "").startswith(NO_FILE))
    return [f"The source {one.source} cannot be read: {one.error}" for one in failed]


def _idle(request: Request, sources: list[Source]) -> set[str]:
    """Collectors that run, but that no agent is known to report to."""
    silent = {one.source for one in sources if not one.events}
    return silent & ({"transcript"} if _is_connected(request) else {"transcript", "hook"})


def _is_connected(request: Request) -> bool:
    checkouts = (find_checkout(repo.path) for repo in request.service.config.repos)
    return any(checkout and checkout.is_connected() for checkout in checkouts)


def _watched(request: Request, sources: list[Source], idle: set[str], since: int, until: int) -> float:
    """What is sent to the server is heard while it runs, which is whenever its spool is read."""
    pushed = any(one.source.startswith(_PUSHED) and (one.last_event_at or 0) >= since for one in sources)
    names = {one.source for one in sources if one.state != "received" and one.source.startswith(_OF_AGENTS)}
    counted = {name for name in names if name not in idle or (name == "hook" and pushed)}
    return round(coverage.watched_share(_unwatched(request, max(since, 1), until), counted, since, until), 4)


def _summary(sources: list[Source], blind: list[BlindPeriod], watched: float, lag: int) -> str:
    live = sorted({one.source.split(":")[0] for one in sources if one.state == "live"})
    parts = [f"Watching live: {', '.join(live)}" if live else "No source is being watched live"]
    if watched < 1:
        parts.append(f"agents were watched for {share_of_period(watched)}")
    if blind:
        parts.append(
            f"turfwatch was blind {'once' if len(blind) == 1 else f'{len(blind)} times'} in this period"
        )
    if lag > 1000:
        parts.append(f"{lag:,} events are still to be analysed")
    return "; ".join(parts) + "."


class Progress(BaseModel):
    what: str
    done: int
    total: int | None


@query("progress")
def progress(request: Request, params: Params) -> Progress | None:
    """The long work under way, if any."""
    if state := request.service.doing():
        what, done, total = state
        return Progress(what=what, done=done, total=total)
    return None


@query("agents")
def agents(request: Request, params: ListParams) -> list[str]:
    """The names of the parties on record, the most recently active first."""
    return params.page(dict.fromkeys([*party_names(request.cx, params.end), *agents_in_commits(request.cx)]))


class NamesParams(Params):
    repo: str | None = None
    agent: str | None = None


@query("unknown")
def unknown(request: Request, params: NamesParams) -> list[str]:
    """A sentence for the repository and for the agent that a filter names, if nothing is on record of it."""
    cx, sentences = request.cx, []
    if params.repo and params.repo not in (repos := known_repos(request)):
        sentences.append(f"No repository '{params.repo[:80]}' is on record{suggestion(params.repo, repos)}.")
    if (name := params.agent) and not (
        cx.parties.is_agent(name) or list_commits(cx, agent=name, limit=1) or cx.findings.names_party(name)
    ):
        hint = suggestion(name[:80], agents(request, ListParams(limit=1000)))
        sentences.append(f"No agent '{name[:80]}' has been seen at work{hint}.")
    return sentences
