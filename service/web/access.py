"""Who may come in. One gate stands before the API, OTLP, the console and its WebSocket."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from math import ceil
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...schemas.errors import BadInput, Refused, TurfwatchError
from ..caller import Caller, Role
from ..client import LOCAL_HEADER
from ..core import Service
from ..operation import READERS
from ..tokens import Token
from . import signin
from .answers import failure
from .rates import BodyBudget, Rates

_PROGRAMS = ("/api/", "/v1/", "/metrics", "/openapi.json")
_ANALYSIS_TIMEOUT = 20
"""Seconds that a query waits for the analysis to catch up."""
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "X-Frame-Options": "SAMEORIGIN",
    # Whatever an agent's text might smuggle into a page, the browser fetches nothing from elsewhere.
    "Content-Security-Policy": "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline';"
    " script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:; form-action 'self'; base-uri 'self'",
}


def caller_for(
    service: Service, headers: Mapping[str, str], *, bearer: str | None = None, cookie: str | None = None
) -> Caller | None:
    """By a token or, if none was sent, by a browser's sign-in."""
    if bearer:
        return _caller(service, service.tokens.find(bearer), headers)
    return _caller(service, service.tokens.with_id(service.sign_ins.token_of(cookie or "")), headers)


def _caller(service: Service, token: Token | None, headers: Mapping[str, str]) -> Caller | None:
    if token is None or token.act in service.analyst.engine.discredited:
        return None
    name = token.name
    if header := service.config.server.user_header:
        name = headers.get(header) or name
    via = {"token": token.name} | ({"token_agent": token.agent} if token.agent else {})
    return Caller(
        token.role,
        "operator" if name == "local" else name[:200],
        token.agent,
        via=via,
        timeout=_ANALYSIS_TIMEOUT,
        person=token.person,
    )


def caller_of(request: Request, roles: Sequence[Role]) -> Caller:
    """The caller that the gate let in, if it has one of these roles."""
    caller: Caller = request.state.caller
    if caller.role not in roles:
        raise Refused(f"A token with the role '{caller.role}' may not use {request.url.path}.")
    return caller


def as_local_command(service: Service, caller: Caller, headers: Mapping[str, str]) -> Caller:
    """A command on this machine says who ran it, which may show an agent behind the operator's token."""
    if caller.role != "operator" or caller.is_agent or LOCAL_HEADER not in headers:
        return caller
    try:
        local = service.local_caller(json.loads(headers[LOCAL_HEADER]))
    except (ValueError, TypeError, AttributeError):
        raise BadInput(f"The header {LOCAL_HEADER} is malformed.") from None
    if caller.via["token"] == "local":
        return local
    return replace(local, name=caller.name, via=local.via | caller.via)


class Gate:
    def __init__(self, app: ASGIApp, service: Service, hosts: Sequence[str]) -> None:
        """`hosts` is the name or address that is bound, then any other name of this machine."""
        self._app = app
        self._service = service
        self._hosts = hosts
        self._rates = Rates()
        self._budget = BodyBudget()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        link = HTTPConnection(scope)
        with self._budget.share() as link.state.hold:
            if (own_answer := await self._check(link, receive)) is None:
                await self._app(scope, receive, guarded)
            elif scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await own_answer(scope, receive, guarded)

    async def _check(self, link: HTTPConnection, receive: Receive) -> Response | None:
        """The gate's own answer, or None for a request that may go in."""
        path, host, origin = link.scope["path"], link.headers.get("host", ""), link.headers.get("origin")
        # A page elsewhere can make a browser reach loopback, under its own name or under ours.
        if not self._is_ours(host):
            return failure(
                link, 403, "This server does not answer to that host name; see `server.allowed_hosts`."
            )
        if origin is not None and origin.partition("://")[2] != host and not self._is_configured(origin):
            return failure(link, 403, "Requests from pages of another origin are refused.")
        if path == "/healthz" or path.startswith("/webhooks/"):  # a webhook proves itself by its signature
            return None
        if path == signin.OUT and link.scope.get("method") == "POST":
            return signin.out(self._service, link)
        for_programs = path.startswith(_PROGRAMS)
        signs_in = path == signin.PATH or "token" in link.query_params
        if signs_in and not for_programs and link.scope["type"] == "http":
            return await self._sign_in(Request(link.scope, receive))
        return self._check_token(link, for_programs)

    def _check_token(self, link: HTTPConnection, for_programs: bool) -> Response | None:
        scheme, _, bearer = link.headers.get("authorization", "").partition(" ")
        sent = bearer.strip() if scheme.lower() == "bearer" else None
        may_use_cookie = sent is None and (
            link.scope.get("method") == "GET" or not for_programs
        )  # it never writes
        cookie = link.cookies.get(signin.cookie_name(self._service)) if may_use_cookie else None
        secret = sent or cookie
        if (
            not secret
            or (caller := caller_for(self._service, link.headers, bearer=sent, cookie=cookie)) is None
        ):
            if guessing := self._guessing(link, secret):
                return guessing
            if for_programs or "text/html" not in link.headers.get("accept", ""):
                return failure(link, 401, "Send a valid token as `Authorization: Bearer TOKEN`.")
            return signin.form(link)
        if not for_programs and caller.role not in READERS:
            return failure(link, 403, f"A token with the role '{caller.role}' may not open the console.")
        allowed = self._service.config.server.requests_per_second
        if for_programs and (wait := self._rates.request(secret, allowed)):
            cause = f"This token is past {allowed:,g} requests a second (`server.requests_per_second`)"
            return _too_many(link, cause, wait)
        link.state.caller = caller
        return None

    async def _sign_in(self, request: Request) -> Response:
        try:
            secret, wanted = await signin.submitted(request)
        except TurfwatchError as error:
            return failure(request, error.http_status, str(error))
        service, name = self._service, signin.cookie_name(self._service)
        token = service.tokens.find(secret) or service.tokens.with_id(service.sign_ins.follow(secret))
        if token and (caller := _caller(service, token, {})) and caller.role in READERS:
            return signin.accepted(request, name, service.sign_ins.start(token), wanted)
        if request.method == "GET" and caller_for(service, {}, cookie=request.cookies.get(name)):
            return RedirectResponse(wanted, 303)  # a used link, in the browser that used it
        return self._guessing(request, secret) or signin.form(request, wanted, refused=bool(secret))

    def _guessing(self, link: HTTPConnection, secret: str | None) -> Response | None:
        wait = secret and self._rates.wrong_token(link.client.host if link.client else "", secret)
        return _too_many(link, "Too many wrong tokens have come from this address", wait) if wait else None

    def _is_ours(self, host: str) -> bool:
        name = _host_name(f"//{host}")
        if name == "localhost" or name in self._hosts or self._is_configured(f"//{host}"):
            return True
        with suppress(ValueError):  # an address, unlike a name, cannot be rebound to us by a page elsewhere
            return ip_address(name or "").is_loopback or self._hosts[0] in ("0.0.0.0", "::")
        return False

    def _is_configured(self, url: str) -> bool:
        return _host_name(url) in [allowed.lower() for allowed in self._service.config.server.allowed_hosts]


def _too_many(link: HTTPConnection, cause: str, wait: float) -> Response:
    return failure(link, 429, f"{cause}; try again in {ceil(wait)} s.", {"Retry-After": str(ceil(wait))})


def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
