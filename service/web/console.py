"""Mounts the Streamlit console in this process, and gives its pages their client."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ..connection import LocalClient
from ..core import Service
from .access import caller_for
from .signin import cookie_name

if TYPE_CHECKING:
    from streamlit import App

_APP = Path(__file__).parents[2] / "app"
# Given as flags, which outrank any Streamlit settings in the user's home, folder or environment.
_OPTIONS = {
    "browser.gatherUsageStats": False,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.baseUrlPath": "",
    "server.enableCORS": False,  # the gate has checked Host and Origin
    "server.enableXsrfProtection": False,
    "client.toolbarMode": "viewer",
    "client.showErrorDetails": "type",
    "client.showErrorLinks": False,
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,
    "theme.light.primaryColor": "#0f766e",
    "theme.dark.primaryColor": "#0d9488",
    "theme.baseFontSize": 15,
    "logger.level": "error",
}
_mounted: list[Service] = []


def mount(service: Service) -> "App":
    import streamlit
    from streamlit.web.bootstrap import load_config_options

    _mounted[:] = [service]
    pages = streamlit.App(_APP / "console.py")
    load_config_options(_OPTIONS)
    return pages


def front_page() -> Callable[[Request], Awaitable[Response]]:
    """Streamlit's own page, told where its server is. Opened at `/alerts`, it would first try `/alerts/_stcore`."""
    html = (files("streamlit") / "static" / "index.html").read_text("utf-8")
    html = html.replace(
        "<head>", "<head><script>window.__streamlit = {BACKEND_BASE_URL: location.origin}</script>", 1
    )
    html = html.replace("<title>Streamlit</title>", "<title>turfwatch</title>")

    async def endpoint(request: Request) -> Response:
        return HTMLResponse(html, headers={"Cache-Control": "no-cache"})

    return endpoint


def client_for(cookies: Mapping[str, str], headers: Mapping[str, str]) -> LocalClient | None:
    """The client of a browser session, or None once its token has been revoked."""
    service = _mounted[0]
    bearer = headers.get("Authorization", "").partition(" ")[2]
    cookie = cookies.get(cookie_name(service))
    caller = caller_for(service, headers, cookie=cookie) or caller_for(service, headers, bearer=bearer)
    return caller and LocalClient(service, replace(caller, timeout=0.2, takes_stale=True))
