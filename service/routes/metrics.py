"""`/metrics`, in the Prometheus text format."""

from collections.abc import Iterator

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from ...intake import spool
from ...schemas.findings import SEVERITIES, Alert, Dispute
from ...schemas.times import SECOND
from ..caller import Caller
from ..core import Service
from ..operation import READERS
from ..web.access import caller_of


def _family(kind: type, name: str, meaning: str, label: str, values: dict) -> Metric:
    family = kind(f"turfwatch_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _Figures(Collector):
    def __init__(self, service: Service, caller: Caller) -> None:
        self._service = service
        self._caller = caller

    def collect(self) -> Iterator[Metric]:
        service, now = self._service, self._service.clock()
        waiting = service.ledger.read.entries([service.analyst.upto + 1])
        lag = service.analyst.lag
        health = service.call(self._caller, "GET", "health", {})
        findings, sources = service.analyst.read(wait=0).findings, health.sources
        watched = {one.source: int(one.state != "live") for one in sources if one.state != "received"}
        at_least = [
            sum(findings.count(Alert, statuses=["open"], least_severity=severity, now=now).values())
            for severity in SEVERITIES
        ]
        gauges = {
            "analysis_lag_events": ("Events stored and not yet analysed.", lag),
            "analysis_lag_seconds": (
                "Age of the oldest such event.",
                (now - waiting[0].recorded_at) / SECOND if waiting else 0,
            ),
            "spool_files": (
                "Hook records that wait in the spool.",
                len(spool.waiting(spool.spool_path(service.home))),
            ),
            "blind_sources": ("Sources that are not being watched.", sum(watched.values())),
            "failed_analyses": ("Analyses that crashed on some event.", len(health.failed_analyses)),
            "open_disputes": (
                "Open disputes.",
                sum(findings.count(Dispute, statuses=["open"], now=now).values()),
            ),
        }
        if health.verified:
            gauges["verified"] = ("1 if the last verification passed.", int(health.verified.ok))
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"turfwatch_{name}", meaning, value)
        by_severity = {
            name: n - worse for name, n, worse in zip(SEVERITIES, at_least, [*at_least[1:], 0], strict=True)
        }
        yield _family(GaugeMetricFamily, "open_alerts", "Open alerts.", "severity", by_severity)
        yield _family(
            GaugeMetricFamily, "source_blind", "1 while a source is not being watched.", "source", watched
        )
        yield _family(
            CounterMetricFamily, "events", "Events stored.", "source", {s.source: s.events for s in sources}
        )
        yield _family(
            CounterMetricFamily,
            "rejected",
            "Records rejected.",
            "source",
            {s.source: s.rejected for s in sources},
        )


def router(service: Service) -> APIRouter:
    routes = APIRouter()

    @routes.get("/metrics", response_class=Response)
    def metrics(request: Request) -> Response:
        """Lag, rejects, blind sources and open alerts. Any reader may ask."""
        return Response(
            generate_latest(_Figures(service, caller_of(request, READERS))), media_type=CONTENT_TYPE_LATEST
        )

    return routes
