"""Exports spans to the spool."""

import json
import logging
from collections.abc import Sequence

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import (
    BatchSpanProcessor,
    SimpleSpanProcessor,
    SpanExporter,
    SpanExportResult,
)
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from ..intake import spool

EVENT = "turfwatch.event"
"""The span attribute that holds the event, as JSON. The OTLP receiver reads the same one."""

log = logging.getLogger("turfwatch.sdk")


class SpoolExporter(SpanExporter):
    def __init__(self, folder: str, cwd: str) -> None:
        self._folder = folder
        self._cwd = cwd
        self._failing = False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        events = (json.loads(str((span.attributes or {})[EVENT])) for span in spans)
        try:
            spool.add(self._folder, [{"type": "event", "cwd": self._cwd, "event": event} for event in events])
        except OSError as error:
            if not self._failing:
                log.warning("Events are being lost: cannot write to %s (%s).", self._folder, error.strerror)
            self._failing = True
            return SpanExportResult.FAILURE
        self._failing = False
        return SpanExportResult.SUCCESS


def make_provider(agent: str, exporter: SpanExporter) -> TracerProvider:
    """One of our own: the agent's tracing is not touched, and its sampling and limits do not apply."""
    whole = SpanLimits.UNSET
    provider = TracerProvider(
        sampler=ALWAYS_ON,
        resource=Resource({"service.name": agent}),
        span_limits=SpanLimits(max_span_attributes=whole, max_span_attribute_length=whole),
        shutdown_on_exit=False,
    )
    # A spool write is one small local file. Made at once, it keeps the order of events and outlives a crash.
    local = isinstance(exporter, SpoolExporter)
    provider.add_span_processor(SimpleSpanProcessor(exporter) if local else BatchSpanProcessor(exporter))
    return provider
