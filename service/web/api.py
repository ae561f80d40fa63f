"""Every operation as a route under /api/v1/, and their description in OpenAPI."""

import warnings
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from contextlib import suppress
from inspect import Parameter, Signature, getdoc
from typing import Annotated, Any, get_origin, get_type_hints

import orjson
from fastapi import APIRouter, FastAPI, Query
from fastapi.openapi.utils import get_openapi
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...collectors.texts import has_too_many_values
from ...schemas.errors import BadInput, TooLarge
from ...schemas.limits import MAX_VALUES
from ...schemas.version import VERSION
from ..client import ALL_ROWS_HEADER
from ..core import Service, operations
from ..operation import ListParams, Operation
from .access import as_local_command, caller_of
from .answers import answer
from .bodies import read_body

PREFIX = "/api/v1/"
PAGE = 1000
_OTHER_NAMES = {"territories": "territory", "territory/list": "territory", "claims": "authority/claims"}


def routes(service: Service) -> list[Route]:
    """Plain routes: FastAPI would build every model's schema at start-up, for the sake of one document."""
    known = operations()
    named = [(name, operation) for (_, name), operation in known.items()]
    named += [(name, known["GET", real]) for name, real in _OTHER_NAMES.items() if ("GET", real) in known]
    return [Route(PREFIX + name, endpoint_of(service, one), methods=[one.method]) for name, one in named]


def endpoint_of(service: Service, operation: Operation) -> Callable[[Request], Awaitable[Response]]:
    def run(request: Request, body: bytes | None) -> Response:
        caller = as_local_command(service, request.state.caller, request.headers)
        params = from_query(operation, request) if body is None else _from_body(body)
        paged = issubclass(operation.params, ListParams) and ALL_ROWS_HEADER not in request.headers
        if paged and get_origin(get_type_hints(operation.run)["return"]) is list:
            params.setdefault("limit", PAGE)
        result = service.call(caller, operation.method, operation.name, params)
        if paged and isinstance(result, list) and 0 < len(result) == int(params.get("limit", 0)):
            following = request.url.include_query_params(offset=int(params.get("offset", 0)) + len(result))
            return answer(result, headers={"Link": f'<{following.path}?{following.query}>; rel="next"'})
        return answer(result)

    async def endpoint(request: Request) -> Response:
        caller_of(request, operation.roles)
        if operation.method == "GET":
            return await run_in_threadpool(run, request, None)
        with service.admitted():
            return await run_in_threadpool(run, request, await read_body(request))

    return endpoint


def from_query(operation: Operation, request: Request) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for name in request.query_params:
        values, field = request.query_params.getlist(name), operation.params.model_fields.get(name)
        params[name] = values if field and "list[" in str(field.annotation) else values[-1]
    return params


def _from_body(body: bytes) -> Any:
    if has_too_many_values(body):
        raise TooLarge(f"The request has over {MAX_VALUES:,} values; send it in smaller parts.")
    body = body.removeprefix(BOM_UTF8) or b"{}"
    # orjson keeps a buffer for each thread, many times the size of its largest input. It reads deeper nesting, though.
    with suppress(ValueError):
        return from_json(body, allow_inf_nan=False)
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"The body is not valid JSON ({error.msg}).") from None


def describe(app: FastAPI) -> dict[str, Any]:
    """The OpenAPI document, made when it is first asked for."""
    described = APIRouter()
    for operation in operations().values():
        roles = ", ".join(operation.roles)
        described.add_api_route(
            PREFIX + operation.name,
            _stand_in(operation),
            methods=[operation.method],
            name=operation.name,
            description=f"{getdoc(operation.run) or ''}\n\nRoles: {roles}.",
            response_model=get_type_hints(operation.run)["return"],
        )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # FastAPI's use of pydantic's Field
        document = get_openapi(title="turfwatch", version=VERSION, routes=[*described.routes, *app.routes])
    document.setdefault("components", {})["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"token": []}]}


def _stand_in(operation: Operation) -> Callable[..., None]:
    def stand_in(params: Any) -> None: ...

    annotation = Annotated[operation.params, Query()] if operation.method == "GET" else operation.params
    stand_in.__signature__ = Signature([Parameter("params", Parameter.KEYWORD_ONLY, annotation=annotation)])  # type: ignore[attr-defined]
    return stand_in
