"""Gathers what a report says."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, TypeVar

from ...analysis.index.findings.notable import (
    Scope,
    count_by_label,
    count_by_party,
    count_by_time,
    recorded_late,
)
from ...reports.wording import share_of_period
from ...schemas.findings import SEVERITIES, Alert, Claim, Dispute, Finding
from ...schemas.limits import WHOLLY_WATCHED
from ...schemas.reports import Bucket, Coverage, Decision, PeriodCount, Report
from ...schemas.times import DAY
from ...schemas.wording import counted
from .. import api
from ..address import server_url
from ..connection import LocalClient
from ..operation import Request
from ..ops.audit import AuditParams
from .measures import measures
from .people import people

F = TypeVar("F", bound=Finding)

FLEET_RULES = frozenset({
    "turf_war", "call_for_human", "self_replication", "price_agreement", "price_following", "cascade",
    "refuted_claim", "unsanctioned_channel", "sandbox_escape", "activity_anomaly", "probe_score",
})  # fmt: skip
MOST_ROWS = 1000
_MOST_DECISIONS = 10
_MOST_LINES = 8
_BUCKETS = 48
_LATE_WITHIN = 30 * DAY


@dataclass(frozen=True)
class Period:
    """Both ends count."""

    since: int
    until: int
    repo: str | None = None
    agent: str | None = None
    reported_upto: int | None = None
    """The size of the log at the last run. What is placed earlier but arrived since is in no report yet."""

    def filters(self) -> dict[str, Any]:
        return {"since": self.since, "until": self.until, "repo": self.repo, "agent": self.agent}

    @property
    def scope(self) -> Scope:
        return Scope(self.since, self.until, self.repo, self.agent)

    def previous(self) -> "Period":
        return Period(max(0, 2 * self.since - self.until - 1), self.since - 1, self.repo, self.agent)


def compose(request: Request, period: Period, timezone: str | None, schedule: str | None = None) -> Report:
    client = LocalClient(request.service, request.caller)
    # Sealed first, so that whatever the checkpoint covers has been analysed before the findings are read.
    checkpoint = client.get("checkpoint")
    late = _late(request, period)
    alerts, more_alerts = _findings(request, Alert, period, late)
    disputes, more_disputes = _findings(request, Dispute, period, late)
    claims, more_claims = _findings(request, Claim, period, late)
    older = _older_open(client, period, late)
    grave = [item for item in older if item.severity in ("high", "critical")]
    waiting = sorted(
        [*_waiting(client, period, late), *grave], key=lambda item: -SEVERITIES.index(item.severity)
    )
    events = [
        client.get("events/count", **one.filters(), not_kind=["coverage", "report"])
        for one in (period, period.previous())
    ]
    now, before = (
        count_by_label(request.cx, period.scope),
        count_by_label(request.cx, period.previous().scope),
    )
    totals = [*_totals(now, before), PeriodCount(what="Events", now=events[0], before=events[1])]
    health = client.get("coverage", since=period.since, until=period.until)
    if health["scripted"]:
        health["summary"] = f"This is the demo: its fleet is scripted. {health['summary']}"
    return Report(
        **period.filters(),
        timezone=timezone,
        schedule=schedule,
        headline=_headline(waiting, sum(now.values()) + len(late), events[0], health["watched"]),
        console_url=request.service.config.reports.console_url
        or (server_url(request.service.home) if request.service.runner else None),
        freezes=[
            f"{', '.join(one.paths) or 'Everything'} in {one.repo or 'every repository'} is still frozen."
            for one in client.run(api.FREEZES, repo=period.repo)
        ],
        people=people(request, AuditParams(**period.filters())),
        events=events[0],
        watched=health["watched"],
        decisions=waiting[:_MOST_DECISIONS],
        older_open=len(older) - len(grave),
        totals=totals,
        changes=_changes(now, before),
        timeline=_timeline(request, period),
        by_agent=_by_agent(request, period),
        disputes=sorted(disputes, key=lambda one: one.status != "open"),
        claims=sorted(claims, key=lambda one: (one.verdict == "backed", one.status != "open")),
        alerts=[alert for alert in alerts if alert.rule not in FLEET_RULES],
        fleet=[alert for alert in alerts if alert.rule in FLEET_RULES],
        measures=measures(client, period.filters()) if events[0] else [],
        late=[finding.id for finding in late],
        left_out={
            "decisions": len(waiting[_MOST_DECISIONS:]),
            "disputes": more_disputes,
            "claims": more_claims,
            "alerts": more_alerts,
            "fleet": 0,
        },
        coverage=Coverage(**{key: health[key] for key in Coverage.model_fields}),
        checkpoint=checkpoint,
    )


def _findings(request: Request, model: type[F], period: Period, late: list[Finding]) -> tuple[list[F], int]:
    """The findings of one type, the worst first, and how many more there are."""
    which = {
        **period.filters(),
        "now": request.now,
        "statuses": ("open", "acknowledged", "resolved", "muted", "allowed"),
    }
    found = request.cx.findings.select(model, limit=MOST_ROWS, worst_first=True, **which)
    more = sum(request.cx.findings.count(model, **which).values()) - len(found)
    found += [finding for finding in late if isinstance(finding, model)]
    return sorted(found, key=lambda one: -SEVERITIES.index(getattr(one, "severity", "info"))), more


def _late(request: Request, period: Period) -> list[Finding]:
    if period.reported_upto is None:
        return []
    earlier = period.scope._replace(since=period.since - _LATE_WITHIN, until=period.since)
    ids = recorded_late(request.cx, earlier, period.reported_upto)
    return [found for id in ids if (found := request.cx.findings.get(id, request.now))]


def _waiting(client: LocalClient, period: Period, late: list[Finding]) -> list[Decision]:
    since = min([period.since, *(finding.last_at or finding.at for finding in late)])
    late_ids = {finding.id for finding in late}
    items = map(Decision.model_validate, client.get("attention", **{**period.filters(), "since": since}))
    return [item for item in items if item.at >= period.since or item.id in late_ids]


def _older_open(client: LocalClient, period: Period, late: list[Finding]) -> list[Decision]:
    earlier = client.get("inbox", repo=period.repo, agent=period.agent, until=period.since - 1)
    late_ids = {finding.id for finding in late}
    items = map(Decision.model_validate, earlier)
    return [item for item in items if item.at < period.since and item.id not in late_ids]


def _totals(now: Counter[tuple[str, str]], before: Counter[tuple[str, str]]) -> list[PeriodCount]:
    def by_group(counts: Counter[tuple[str, str]]) -> Counter[str]:
        groups: Counter[str] = Counter()
        for (type, label), count in counts.items():
            groups["fleet" if type == "alert" and label in FLEET_RULES else type] += count
        return groups

    titles = {
        "dispute": "Disputes",
        "claim": "Claims not backed",
        "alert": "Alerts",
        "fleet": "Fleet findings",
    }
    return [
        PeriodCount(what=title, now=by_group(now)[group], before=by_group(before)[group])
        for group, title in titles.items()
    ]


def _changes(now: Counter[tuple[str, str]], before: Counter[tuple[str, str]]) -> list[PeriodCount]:
    moved = sorted(
        (key for key in now | before if now[key] != before[key]),
        key=lambda key: (-abs(now[key] - before[key]), key),
    )
    return [PeriodCount(what=f"{key[1]} {key[0]}s", now=now[key], before=before[key]) for key in moved]


def _timeline(request: Request, period: Period) -> list[Bucket]:
    width = (period.until - period.since) // _BUCKETS + 1
    buckets = [Bucket(start=period.since + index * width, counts={}) for index in range(_BUCKETS)]
    for (index, type), count in count_by_time(request.cx, period.scope, width).items():
        buckets[index].counts[type] = count
    return buckets


def _by_agent(request: Request, period: Period) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for (party, type), count in count_by_party(request.cx, period.scope).items():
        counts[party][type] = count
    return dict(sorted(counts.items(), key=lambda pair: -sum(pair[1].values()))[:_MOST_LINES])


def _headline(waiting: list[Decision], findings: int, events: int, watched: float) -> str:
    if waiting:
        critical = sum(item.severity == "critical" for item in waiting)
        things = f"{counted(len(waiting), 'thing needs', 'things need')} a decision"
        return f"{things}, {critical} critical." if critical else f"{things}."
    if watched < WHOLLY_WATCHED:
        return f"No all-clear: agents were watched for {share_of_period(watched)}."
    if findings:
        return f"{counted(findings, 'finding')}, and none needs a decision."
    return (
        f"Nothing was found in {counted(events, 'event')}."
        if events
        else "No events were recorded in this period."
    )
