"""Signing in to the console and out: a link or a token is exchanged for a cookie."""

from html import escape
from urllib.parse import parse_qs, urlencode

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ...schemas.times import SECOND
from ..core import Service
from ..signins import LASTS
from .bodies import read_body

PATH, OUT = "/signin", "/signout"
_LARGEST_FORM = 32 * 1024
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in · turfwatch</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<style>body{{font:16px/1.5 system-ui,sans-serif;max-width:27rem;margin:18vh auto;padding:0 1rem}}
input,button{{font:inherit;padding:.5rem .7rem;width:100%;box-sizing:border-box;margin:.3rem 0;border-radius:6px}}
input{{border:1px solid #8a94a0}}button{{border:0;background:#0f766e;color:#fff;cursor:pointer}}</style>
<h1>turfwatch</h1><p role="status">{message}</p>
<form method="post" action="/signin"><input type="hidden" name="next" value="{next}">
<label>Token<input name="token" type="password" autocomplete="current-password" autofocus required></label>
<button>Sign in</button></form></html>"""
_HOW = "Run <code>turfwatch open</code> for a link, or paste your token."


def cookie_name(service: Service) -> str:
    """Browsers share cookies between the ports of a host, so each home has a name of its own."""
    return f"turfwatch-{service.ledger.keys.origin[-8:]}"


def _wanted(link: HTTPConnection) -> str:
    query = urlencode([(key, value) for key, value in link.query_params.multi_items() if key != "token"])
    return link.scope["raw_path"].decode(errors="replace").partition("?")[0] + (f"?{query}" if query else "")


def form(link: HTTPConnection, wanted: str | None = None, *, refused: bool = False) -> Response:
    message = f"That link or token cannot open the console. {_HOW}" if refused else _HOW
    return HTMLResponse(_PAGE.format(message=message, next=escape(wanted or _wanted(link))), 401)


async def submitted(request: Request) -> tuple[str, str]:
    """The token, and the page of ours that was asked for."""
    secret, wanted = request.query_params.get("token", ""), _wanted(request)
    if request.method == "POST" and (body := await read_body(request, _LARGEST_FORM)):
        fields = parse_qs(body.decode(errors="replace"))
        secret, wanted = fields.get("token", [""])[0].strip(), fields.get("next", ["/"])[0]
    elsewhere = not wanted.startswith("/") or wanted.startswith(("//", "/\\", PATH))
    return secret, "/" if elsewhere or not wanted.isprintable() else wanted


def accepted(request: Request, cookie: str, secret: str, wanted: str) -> Response:
    """Set the cookie, and go on to the page, with the token out of the address."""
    response = RedirectResponse(wanted, 303)
    response.set_cookie(
        cookie, secret, LASTS // SECOND, httponly=True, samesite="lax", secure=request.url.scheme == "https"
    )
    return response


def out(service: Service, link: HTTPConnection) -> Response:
    name = cookie_name(service)
    if (secret := link.cookies.get(name, "")) and service.sign_ins.token_of(secret):
        service.sign_ins.end(secret)
    response = RedirectResponse("/", 303)
    response.delete_cookie(name)
    return response
