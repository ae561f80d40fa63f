"""What surrounds every page: sign-in, navigation, search and refreshing."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from ..schemas import times
from ..schemas.errors import TurfwatchError
from ..service import api
from ..service.connection import LocalClient
from ..service.web.console import client_for
from . import controls, parts
from . import markup as m
from .view import FILTERS, View, asked, local
from .views import (
    alerts,
    audit,
    authority,
    commits,
    coverage,
    disputes,
    fleet,
    inbox,
    log,
    reports,
    search,
    sessions,
    territories,
)

_HERE = Path(__file__).parent
PAGES: dict[str, tuple[str, Callable[[View], None]]] = {
    "": ("Inbox", inbox.page),
    "sessions": ("Sessions", sessions.page),
    "territories": ("Territories", territories.page),
    "commits": ("Commits", commits.page),
    "audit": ("Audit", audit.page),
    "authority": ("Authority", authority.page),
    "alerts": ("Alerts", alerts.page),
    "disputes": ("Disputes", disputes.page),
    "fleet": ("Fleet", fleet.page),
    "reports": ("Reports", reports.page),
    "log": ("Log", log.page),
    "coverage": ("Coverage", coverage.page),
    "search": ("Search", search.page),
}
_CHECK_EVERY = 0.4
_STALE_AFTER = 60
"""Leases run out and sessions fall idle with no event, so even a quiet page is drawn again."""


@cache
def _asset(name: str) -> str:
    return (_HERE / name).read_text("utf-8")


def run() -> None:
    st.set_page_config(page_icon=_asset("icon.svg"), layout="wide")
    client = client_for(st.context.cookies, st.context.headers)
    if client is None:
        st.error("This token is no longer valid. Load the page again to sign in.")
        return
    with client.service.right_of_way.taken():
        _draw(client)


def _draw(client: LocalClient) -> None:
    began, drawn_at = time.monotonic(), client.service.analyst.upto
    pages = [
        st.Page(lambda draw=draw: draw(view), title=title, url_path=path or "inbox", default=not path)
        for path, (title, draw) in PAGES.items()
    ]
    page = st.navigation(pages, position="hidden")
    st.set_page_config(page_title=f"{page.title} · turfwatch")
    filters = {name: value for name in FILTERS if (value := asked(name))}
    view = View(client, page.url_path, filters, client.run(api.HEALTH), client.run(api.CONTENTS))
    with st.container(key="machinery"):
        st.html(f"<style>{_asset('console.css')}</style>")
        st.html(f"<script>{_asset('console.js')}</script>", unsafe_allow_javascript=True)
        st.session_state["drawn"] = None
        _refresh(client)
    m.show(_bar(view))
    address = view.here(page=None)
    st.session_state["just opened"], st.session_state["address"] = (
        st.session_state.get("address") != address,
        address,
    )
    st.session_state["titled"] = False
    try:
        page.run()
    except TurfwatchError as error:
        if not st.session_state["titled"]:
            parts.title(view, page.title, back=(page.title, f"/{page.url_path}"))
        m.show(m.notice(error, "bad"))
    m.show(
        Markup('<span data-drawn="{}"></span>').format(view.here())
    )  # for whoever waits for the page to be whole
    # Drawing takes the service's time, so a page that is slow to draw is drawn less often.
    now = time.monotonic()
    st.session_state["drawn"] = (
        drawn_at,
        now + min(3 * (now - began), 10) * st.session_state.pop("refreshed", 0),
        now,
    )


def _bar(view: View) -> Markup:
    absent = {
        "search",
        *(() if fleet.tabs(view) else ["fleet"]),
        *(() if "dispute" in view.contents.findings else ["disputes"]),
    }
    links = (
        m.link(title, view.url(path), "tw-here" if path == view.page else "")
        for path, (title, _) in PAGES.items()
        if path not in absent or path == view.page != "search"
    )
    caller = view.client.caller
    who = f"{', '.join(dict.fromkeys([caller.name, caller.role]))} · times in {local(times.now()).tzname()}"
    top = [
        m.link("turfwatch", view.url(""), "tw-brand"),
        controls.finder(view.url("search"), "q", "Search", "Search a hash, #96, a path, a name or words"),
        m.tag("div", m.join([m.dim(who), m.SIGN_OUT]), "tw-who"),
    ]
    return m.tag(
        "header",
        m.tag("div", m.join(top, ""), "tw-top")
        + m.tag("nav", m.join([*links, _progress(view)], ""), "tw-nav"),
    )


def _progress(view: View) -> Markup:
    """It keeps its place when there is nothing to say, so that the page does not jump."""
    lag, work = view.health.size - view.health.analysed, view.get(api.PROGRESS)
    text = f"{lag:,} events to analyse" if lag > 5000 else ""
    if work:
        text = f"{work.what}: {work.done:,}" + (f" of {work.total:,}" if work.total else "")
    return m.tag("span", text and f"Still loading. {text}", "tw-progress")


@st.fragment(run_every=_CHECK_EVERY)
def _refresh(client: LocalClient) -> None:
    """Draws the page again once there is something new."""
    if drawn := st.session_state["drawn"]:
        upto, not_before, at = drawn
        now = time.monotonic()
        if (client.service.analyst.upto != upto and now >= not_before) or now - at > _STALE_AFTER:
            st.session_state["refreshed"] = client.service.analyst.upto - upto > 50
            st.rerun()
