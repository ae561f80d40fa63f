"""`POST /api/v1/events`."""

from dataclasses import replace

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ...collectors.dialects.cloudevents import from_binary
from ...collectors.lines import batches_of, message_values
from ...schemas.delivery import Batch, Receipt
from ..caller import Caller
from ..core import Service
from ..ops.intake import Stored
from ..web.access import as_local_command, caller_of
from ..web.answers import answer
from ..web.bodies import read_body


def router(service: Service) -> APIRouter:
    routes = APIRouter()

    def live(caller: Caller, read: Batch) -> Batch:
        batch = replace(service.live_batch(caller, read.records), rejects=read.rejects, skipped=read.skipped)
        if caller.role == "operator" and not caller.is_agent:
            return replace(
                batch, trusted=True, via={"operator": caller.name, "token": caller.via.get("token")}
            )
        return batch

    def store(request: Request, body: bytes) -> Response:
        caller, total = as_local_command(service, request.state.caller, request.headers), Receipt()
        cloud = from_binary(request.headers, body)
        for batch in batches_of("api", [("request", cloud)] if cloud else message_values(body)):
            total.add(service.ingest(live(caller, batch)))
        result = Stored.of(total).model_dump()
        if total.rejects and not (total.accepted or total.duplicates or total.skipped):
            first = total.rejects[0]
            return answer({**result, "error": f"No event could be used; {first.where}: {first.cause}."}, 400)
        return answer(result)

    @routes.post("/api/v1/events", response_model=Stored)
    async def post_events(request: Request) -> Response:
        """Store live events: a JSON array, JSON Lines, or CloudEvents in any mode.

        Those sent with an operator's token are trusted.

        Roles: ingest, collector, operator.
        """
        caller_of(request, ("ingest", "collector", "operator"))
        with service.admitted():
            return await run_in_threadpool(store, request, await read_body(request))

    return routes
