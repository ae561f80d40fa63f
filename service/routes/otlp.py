"""The OTLP/HTTP receiver. It answers 200 only once the events are durable."""

from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import get_args

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ...collectors.clients.otlp import records_of
from ...collectors.clients.otlp.ancestry import Ancestry
from ...collectors.clients.otlp.items import Signal, message_type, request_items
from ...collectors.clients.reading import REMEMBERED_HELPERS, Reading
from ...schemas.delivery import Receipt
from ...schemas.surrogates import without_surrogates
from ..caller import Caller
from ..core import Service
from ..unconnected import TelemetryFilter
from ..web.access import caller_of
from ..web.answers import answer, failure
from ..web.bodies import read_body

SOURCE = "otlp"
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_REJECTED: dict[Signal, tuple[str, str]] = {
    "logs": ("rejectedLogRecords", "rejected_log_records"),
    "traces": ("rejectedSpans", "rejected_spans"),
    "metrics": ("rejectedDataPoints", "rejected_data_points"),
}


def router(service: Service) -> APIRouter:
    routes, connected = APIRouter(), TelemetryFilter(service)
    for signal in get_args(Signal):
        routes.add_api_route(
            f"/v1/{signal}",
            _endpoint(service, signal, connected),
            methods=["POST"],
            name=f"OTLP {signal}",
            description=f"OTLP/HTTP {signal}, as protobuf or JSON.\n\nRoles: ingest, collector, operator.",
        )
    return routes


def _endpoint(
    service: Service, signal: Signal, connected: TelemetryFilter
) -> Callable[[Request], Awaitable[Response]]:
    helpers: deque[str | None] = deque(maxlen=REMEMBERED_HELPERS)
    ancestries: defaultdict[str, Ancestry] = defaultdict(Ancestry)

    def store(caller: Caller, body: bytes, is_json: bool) -> Receipt:
        service.refresh_config()
        reading = Reading(service.config, sender=caller.agent, helpers=helpers)
        items = request_items(signal, body, is_json)
        records = list(records_of(items, reading, ancestry=ancestries[caller.via["token"]]))
        batch = service.live_batch(caller, records, SOURCE)
        # An exporter holds records back for seconds, so arrival does not rank them against direct events.
        via = {name: value for name, value in batch.via.items() if name != "direct"}
        return service.ingest(connected.admit(replace(batch, via=via, skipped=reading.take_skipped())))

    async def receive(request: Request) -> Response:
        caller = caller_of(request, ("ingest", "collector", "operator"))
        media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media not in (_JSON, _PROTOBUF, "application/protobuf"):
            return failure(request, 415, f"Send OTLP as {_PROTOBUF} or {_JSON}. gRPC is not served.")
        with service.admitted():
            body = await read_body(request)
            receipt = await run_in_threadpool(store, caller, body, media == _JSON)
        return _success(signal, receipt, media == _JSON)

    return receive


def _success(signal: Signal, receipt: Receipt, is_json: bool) -> Response:
    """Records that map to no event are accepted. Only those that cannot be stored are a partial success."""
    count = len({reject.where for reject in receipt.rejects})
    cause = count and without_surrogates(f"{receipt.rejects[0].where}: {receipt.rejects[0].cause}")
    json_name, protobuf_name = _REJECTED[signal]
    if is_json:
        return answer({"partialSuccess": {json_name: str(count), "errorMessage": cause}} if count else {})
    partial = {"partial_success": {protobuf_name: count, "error_message": cause}} if count else {}
    return Response(message_type(signal, "Response")(**partial).SerializeToString(), media_type=_PROTOBUF)
