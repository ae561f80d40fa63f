"""Log records, spans and metric points in one plain shape, from protobuf or from OTLP's JSON.

The JSON is read directly: protobuf's own JSON parser takes OTLP's hexadecimal ids for base64.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

import orjson

from ....schemas.delivery import Reject
from ....schemas.errors import BadInput, TooLarge
from ....schemas.events import Json
from ....schemas.limits import MAX_REQUEST
from ...texts import decode, parse_line
from ..values import moment, text

Signal = Literal["logs", "traces", "metrics"]

_JSON_NAMES: dict[Signal, tuple[str, str, str]] = {
    "logs": ("resourceLogs", "scopeLogs", "logRecords"),
    "traces": ("resourceSpans", "scopeSpans", "spans"),
    "metrics": ("resourceMetrics", "scopeMetrics", "metrics"),
}
_STATUS_ERROR = 2
_CUMULATIVE = 2
_DEEPEST = 16
_PLAIN = (str, bool, int, float)
_SCALARS = frozenset({"string_value", "bool_value", "int_value", "double_value"})
MAX_RECORDS = 200_000
MAX_PARTS = 4_000_000
"""Nested messages in one request. An empty one takes two bytes to send, and fifty times that once parsed."""
_MAX_REPEATED = 4 * MAX_REQUEST
"""A resource is sent once, and read again for each of its records."""
_PART_MARKS = b"\x0a\x12\x1a\x2a\x32\x3a\x4a\x5a\x6a\x00"
"""Every nested message of OTLP's begins with one of these bytes, or has one in a padded tag."""


@dataclass(slots=True)
class Item:
    signal: Signal
    name: str
    attributes: Json
    resource: Json
    start: int | None = None
    end: int | None = None
    """With `start`: microseconds. A log record has only an end."""
    span_id: str = ""
    """The ids of the trace and of the span, in hexadecimal."""
    failed: bool = False
    body: Any = None
    """A log's body, or a metric's value."""
    cumulative: bool = False
    children: list["Item"] = field(default_factory=list)
    """A span's events, or a metric's points."""
    parent_id: str = ""
    """The `span_id` of a span's parent."""
    inherited: Json = field(default_factory=dict)
    """For a span that names no session: the `session` and the `agent` of the spans above it."""

    def get(self, *names: str) -> str | None:
        """The first of these attributes that is text, on the record or else on its resource."""
        for attributes in (self.attributes, self.resource):
            for name in names:
                if name in attributes and type(value := attributes[name]) is str and value:
                    return value
        return None

    @property
    def at(self) -> int | None:
        return moment(self.attributes.get("event.timestamp")) or self.end

    @property
    def duration_ms(self) -> int | None:
        return (self.end - self.start) // 1000 if self.start and self.end and self.end >= self.start else None


def message_type(signal: Signal, part: Literal["Request", "Response"]) -> Any:
    stem = "trace" if signal == "traces" else signal
    module = import_module(f"opentelemetry.proto.collector.{stem}.v1.{stem}_service_pb2")
    return getattr(module, f"Export{stem.title()}Service{part}")


def _log_name(attributes: Json, event_name: Any, body: Any) -> str:
    """Claude gives the full name only as the body. Codex's `eventName` is a place in its source code."""
    if isinstance(body, str) and body.startswith("claude_code.") and len(body) < 80:
        return body
    return text(attributes.get("event.name")) or text(event_name) or ""


def request_items(signal: Signal, body: bytes, is_json: bool) -> Iterator[Item]:
    """The records of one request to the receiver, within its limits."""
    marks = b"{[" if is_json else _PART_MARKS
    if len(body) > MAX_PARTS and len(body) - len(body.translate(None, marks)) > MAX_PARTS:
        raise TooLarge(f"The request has over {MAX_PARTS:,} parts; send it in smaller batches.")
    if not is_json:
        items = protobuf_items(signal, body)
    elif isinstance(request := parse_line(decode(body) or "{}", ""), Reject):
        raise BadInput(f"The body is {request.cause}.")
    elif (found := json_signals(request)) and signal not in found:
        raise BadInput(f"The body holds {found[0]}; send it to /v1/{found[0]}.")
    else:
        items = json_items(signal, request)
    resource, size, repeated = None, 0, 0
    for count, item in enumerate(items):
        if count == MAX_RECORDS:
            raise TooLarge(f"The request has over {MAX_RECORDS:,} records; send it in smaller batches.")
        if item.resource is not resource:
            resource, size = item.resource, len(orjson.dumps(item.resource))
        if (repeated := repeated + size * (1 + len(item.children))) > _MAX_REPEATED:
            raise TooLarge("The request has too many records for so large a resource; send smaller batches.")
        yield item


def protobuf_items(signal: Signal, data: bytes) -> Iterator[Item]:
    from google.protobuf.message import DecodeError

    try:
        request = message_type(signal, "Request").FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise BadInput(f"The data is not an OTLP {signal} request in protobuf.") from None
    plural = "spans" if signal == "traces" else signal
    make = {"logs": _protobuf_log, "traces": _protobuf_span, "metrics": _protobuf_metric}[signal]
    for group in getattr(request, f"resource_{plural}"):
        resource = _protobuf_attributes(group.resource.attributes)
        for scope in getattr(group, f"scope_{plural}"):
            for record in getattr(scope, "log_records" if signal == "logs" else plural):
                yield make(record, resource)


def protobuf_signal(data: bytes) -> Signal:
    """Which signal a file holds. The three requests look alike down to the records."""
    tests = {
        "traces": lambda item: len(item.span_id) == 48 and item.start,
        "logs": lambda item: item.end or item.attributes,
        "metrics": lambda item: item.name,
    }
    for signal in ("traces", "logs", "metrics"):
        try:
            if (first := next(protobuf_items(signal, data), None)) is None or tests[signal](first):
                return signal
        except BadInput:
            continue
    raise BadInput("The data is not a whole OTLP request in protobuf; it may have been cut short.")


def _protobuf_attributes(pairs: Iterable[Any], depth: int = 0) -> Json:
    return {pair.key: (value := pair.value).string_value or _protobuf_value(value, depth) for pair in pairs}


def _protobuf_value(value: Any, depth: int = 0) -> Any:
    which = value.WhichOneof("value")
    if which in _SCALARS:
        return getattr(value, which)
    if depth > _DEEPEST:
        return None
    if which == "array_value":
        return [_protobuf_value(item, depth + 1) for item in value.array_value.values]
    if which == "kvlist_value":
        return _protobuf_attributes(value.kvlist_value.values, depth + 1)
    return None


def _protobuf_log(log: Any, resource: Json) -> Item:
    attributes, body = _protobuf_attributes(log.attributes), _protobuf_value(log.body)
    at = (log.time_unix_nano or log.observed_time_unix_nano) // 1000 or None
    span_id = (log.trace_id + log.span_id).hex()
    name = _log_name(attributes, log.event_name, body)
    return Item("logs", name, attributes, resource, None, at, span_id, body=body)


def _protobuf_span(span: Any, resource: Json) -> Item:
    item = Item(
        "traces", span.name, _protobuf_attributes(span.attributes), resource,
        span.start_time_unix_nano // 1000 or None, span.end_time_unix_nano // 1000 or None,
        (span.trace_id + own_id).hex() if any(own_id := span.span_id) else "",
        span.HasField("status") and span.status.code == _STATUS_ERROR,
    )  # fmt: skip
    if any(span.parent_span_id):
        item.parent_id = (span.trace_id + span.parent_span_id).hex()
    for event in span.events:
        at = event.time_unix_nano // 1000 or None
        item.children.append(
            Item("traces", event.name, _protobuf_attributes(event.attributes), resource, None, at)
        )
    return item


def _protobuf_metric(metric: Any, resource: Json) -> Item:
    item = Item(
        "metrics", metric.name, {}, resource, cumulative=metric.sum.aggregation_temporality == _CUMULATIVE
    )
    for point in metric.sum.data_points:
        attributes, at = _protobuf_attributes(point.attributes), point.time_unix_nano // 1000 or None
        value = point.as_int or point.as_double
        item.children.append(Item("metrics", metric.name, attributes, resource, None, at, body=value))
    return _summarised(item)


def _summarised(metric: Item) -> Item:
    """Gives a metric a body that tells one export of it from the next."""
    metric.body = [[point.end, point.attributes, point.body] for point in metric.children]
    return metric


def json_signals(request: Any) -> list[Signal]:
    if not isinstance(request, dict):
        return []
    return [signal for signal, names in _JSON_NAMES.items() if names[0] in request]


def json_items(signal: Signal, request: Any) -> Iterator[Item]:
    if not isinstance(request, dict):
        raise BadInput("An OTLP request in JSON is an object.")
    groups, scopes, records = _JSON_NAMES[signal]
    make = {"logs": _json_log, "traces": _json_span, "metrics": _json_metric}[signal]
    for group in _list(request, groups):
        resource = _json_attributes(_object(group, "resource"))
        for scope in _list(group, scopes):
            for record in _list(scope, records):
                yield make(record, resource)


def _list(parent: Json, name: str) -> list[Json]:
    value = parent.get(name)
    if value is not None and not (isinstance(value, list) and all(type(item) is dict for item in value)):
        raise BadInput(f"OTLP field '{name}' should be a list of objects.")
    return value or []


def _object(parent: Json, name: str) -> Json:
    value = parent.get(name)
    if value is not None and not isinstance(value, dict):
        raise BadInput(f"OTLP field '{name}' should be an object.")
    return value or {}


def _integer(parent: Json, name: str) -> int:
    """A 64-bit integer may be a string or a number, and either may have an exponent."""
    value = parent.get(name) or 0
    try:
        number = int(float(value) if isinstance(value, str) and not value.lstrip("-").isdigit() else value)
    except (TypeError, ValueError, OverflowError):
        number = None
    if number is None or not -(2**63) <= number < 2**64:
        raise BadInput(f"OTLP field '{name}' should be a 64-bit integer.")
    return number


def _double(value: Any) -> float | None:
    """It too may be a string, as `NaN` must be."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _time(parent: Json, name: str) -> int | None:
    return max(_integer(parent, name), 0) // 1000 or None


def _json_attributes(parent: Json, name: str = "attributes", depth: int = 0) -> Json:
    return {
        text(pair.get("key")) or "": _json_value(_object(pair, "value"), depth)
        for pair in _list(parent, name)
    }


def _json_value(value: Json, depth: int = 0) -> Any:
    for name in ("stringValue", "boolValue"):
        if isinstance(plain := value.get(name), _PLAIN):
            return plain
    if "doubleValue" in value:
        return _double(value["doubleValue"])
    if value.get("intValue") is not None:
        return _integer(value, "intValue")
    if depth <= _DEEPEST and "arrayValue" in value:
        return [_json_value(item, depth + 1) for item in _list(_object(value, "arrayValue"), "values")]
    if depth <= _DEEPEST and "kvlistValue" in value:
        return _json_attributes(_object(value, "kvlistValue"), "values", depth + 1)
    return None


def _json_ids(record: Json, span: str = "spanId") -> str:
    return f"{text(record.get('traceId')) or ''}{text(record.get(span)) or ''}".lower()[:100]


def _json_log(log: Json, resource: Json) -> Item:
    attributes, body = _json_attributes(log), _json_value(_object(log, "body"))
    at = _time(log, "timeUnixNano") or _time(log, "observedTimeUnixNano")
    name = _log_name(attributes, log.get("eventName"), body)
    return Item("logs", name, attributes, resource, None, at, _json_ids(log), body=body)


def _json_span(span: Json, resource: Json) -> Item:
    item = Item(
        "traces", text(span.get("name")) or "", _json_attributes(span), resource,
        _time(span, "startTimeUnixNano"), _time(span, "endTimeUnixNano"),
        _json_ids(span) if (text(span.get("spanId")) or "").strip("0") else "",
        _object(span, "status").get("code") in (_STATUS_ERROR, "STATUS_CODE_ERROR"),
    )  # fmt: skip
    if (text(span.get("parentSpanId")) or "").strip("0"):
        item.parent_id = _json_ids(span, "parentSpanId")
    for event in _list(span, "events"):
        name, at = text(event.get("name")) or "", _time(event, "timeUnixNano")
        item.children.append(Item("traces", name, _json_attributes(event), resource, None, at))
    return item


def _json_metric(metric: Json, resource: Json) -> Item:
    name, total = text(metric.get("name")) or "", _object(metric, "sum")
    cumulative = total.get("aggregationTemporality") in (_CUMULATIVE, "AGGREGATION_TEMPORALITY_CUMULATIVE")
    item = Item("metrics", name, {}, resource, cumulative=cumulative)
    for point in _list(total, "dataPoints"):
        value = _integer(point, "asInt") or _double(point.get("asDouble"))
        at = _time(point, "timeUnixNano")
        item.children.append(Item("metrics", name, _json_attributes(point), resource, None, at, body=value))
    return _summarised(item)
