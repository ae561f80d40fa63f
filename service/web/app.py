"""The one web application: API, OTLP, webhooks and the console."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import chain
from pkgutil import iter_modules

from fastapi import FastAPI
from starlette.convertors import StringConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from ...schemas.errors import TurfwatchError
from .. import routes
from ..core import Service
from . import api, browser, console
from .access import Gate
from .answers import answer, failure

_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


class _Word(StringConvertor):
    regex = "[a-z]+"


def build(service: Service, instance: str, hosts: Sequence[str]) -> ASGIApp:
    pages = console.mount(service)
    app = FastAPI(lifespan=pages.lifespan(), docs_url=None, redoc_url=None)
    app.openapi = cache(lambda: api.describe(app))

    @app.get("/healthz")
    async def healthz() -> Response:
        """Answers while the server is up. Needs no token."""
        return answer({"ok": True, "instance": instance})

    @app.exception_handler(TurfwatchError)
    async def known(request: Request, error: TurfwatchError) -> Response:
        return failure(request, error.http_status, str(error))

    @app.exception_handler(HTTPException)
    async def plain(request: Request, error: HTTPException) -> Response:
        return failure(request, error.status_code, f"{error.detail}.")

    @app.exception_handler(Exception)
    async def unforeseen(request: Request, error: Exception) -> Response:
        return failure(request, 500, f"The server failed ({type(error).__name__}); its log has the details.")

    methods: defaultdict[str, set[str]] = defaultdict(set)
    routers = [
        import_module(f"{routes.__name__}.{module.name}").router(service)
        for module in iter_modules(routes.__path__)
    ]
    operations = api.routes(service)
    for route in chain(operations, *(router.routes for router in routers)):
        methods[route.path] |= route.methods or set()

    async def no_such_route(request: Request) -> Response:
        path = request.url.path
        if allowed := ", ".join(sorted(methods.get(path, ()))):
            return failure(request, 405, f"{path} takes {allowed}, not {request.method}.", {"Allow": allowed})
        return failure(request, 404, f"There is no route {request.method} {path}; /openapi.json lists them.")

    for router in routers:
        app.include_router(router)
    app.router.routes += [*operations, *browser.routes(service)]
    for prefix in ("/api", "/v1", "/webhooks"):
        app.add_route(prefix + "/{rest:path}", no_such_route, _METHODS, include_in_schema=False)
    register_url_convertor("word", _Word())
    for path in ("/", "/{page:word}"):
        app.add_route(path, console.front_page(), include_in_schema=False)
    app.mount("/", pages)
    return Gate(app, service, hosts)
