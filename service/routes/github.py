"""`POST /webhooks/github`."""

import os
import threading
from pathlib import Path
from urllib.parse import parse_qs

from fastapi import APIRouter
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ...collectors.elsewhere import Elsewhere
from ...collectors.github.reviews import SOURCE, ReviewDelivery, is_insider, is_signed, review_events
from ...collectors.texts import decode
from ...ledger.reader import Selection
from ...schemas.delivery import Batch, Record
from ...schemas.errors import BadInput, Refused
from ...schemas.fields import explain
from ...schemas.limits import MIB
from ..core import Service
from ..ops.intake import Stored
from ..web.answers import answer
from ..web.bodies import read_body

_LARGEST = MIB
"""A review is some tens of KiB, and anyone can send a body before its signature is checked."""


def _secret(service: Service) -> bytes:
    file = service.config.authority.github_secret_file
    try:
        secret = (
            (service.home / Path(file).expanduser()).read_bytes()
            if file
            else os.environb.get(b"TURFWATCH_GITHUB_SECRET")
        )
    except OSError as error:
        raise Refused(f"The webhook's secret cannot be read: {error.strerror}.") from None
    if not (secret := decode(secret or b"").strip().encode()):
        raise Refused("The GitHub webhook is off until `authority.github_secret_file` names its secret.")
    return secret


def router(service: Service) -> APIRouter:
    routes, in_turn = APIRouter(), threading.Lock()

    def records_of(delivery: ReviewDelivery) -> list[Record]:
        which = Selection(kinds=["approval"], source=SOURCE, words=f"{delivery.place}:")
        earlier = [
            entry.body
            for entry in service.ledger.read.select(which, None)
            if entry.body.get("grant", "").startswith(f"{delivery.place}:")
        ]
        repo = Elsewhere(service.config).hosted_as(delivery.repository.full_name)
        may_write = is_insider(delivery.review, delivery.repository)
        events = review_events(delivery, service.config, earlier, repo, may_write)
        return [Record(event, service.clock()) for event in events]

    def store(request: Request, body: bytes) -> Response:
        if not is_signed(body, request.headers.get("x-hub-signature-256", ""), _secret(service)):
            return answer(
                {"error": "The signature in X-Hub-Signature-256 is missing or does not match."}, 401
            )
        delivery = None
        if request.headers.get("x-github-event", "pull_request_review") == "pull_request_review":
            if body.startswith(b"payload="):  # the webhook's other content type
                body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
            try:
                delivery = ReviewDelivery.model_validate_json(body)
            except ValidationError as error:
                raise BadInput(f"This is not a pull_request_review delivery: {explain(error)}.") from None
        with in_turn:  # what a delivery means depends on those before it
            receipt = service.ingest(Batch(SOURCE, records_of(delivery) if delivery else [], trusted=True))
        return answer(Stored.of(receipt).model_dump())

    @routes.post("/webhooks/github", response_model=Stored)
    async def github_review(request: Request) -> Response:
        """Take a GitHub `pull_request_review` delivery. Its signature stands in for a token."""
        await run_in_threadpool(service.refresh_config)
        _secret(service)  # so that nothing is read from a stranger while the webhook is off
        body = await read_body(request, _LARGEST)
        with service.admitted():
            return await run_in_threadpool(store, request, body)

    return routes
