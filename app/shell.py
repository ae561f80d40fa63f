"""What surrounds every page: sign-in, navigation, search, filters and refreshing."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import streamlit as st

from ..schemas.errors import TurfwatchError
from ..service import api
from ..service.connection import LocalClient
from ..service.web.console import client_for
from . import markup, parts
from .view import FILTERS, View, asked
from .views import (
    alerts,
    authority,
    commits,
    coverage,
    disputes,
    fleet,
    log,
    overview,
    reports,
    search,
    sessions,
    territories,
)

_HERE = Path(__file__).parent
PAGES: dict[str, tuple[str, str, Callable[[View], None]]] = {
    "overview": ("Overview", "space_dashboard", overview.page),
    "alerts": ("Alerts", "notifications", alerts.page),
    "disputes": ("Disputes", "gavel", disputes.page),
    "authority": ("Authority", "key", authority.page),
    "territories": ("Territories", "grid_view", territories.page),
    "commits": ("Commits", "commit", commits.page),
    "sessions": ("Sessions", "account_tree", sessions.page),
    "fleet": ("Fleet", "hub", fleet.page),
    "reports": ("Reports", "description", reports.page),
    "log": ("Audit log", "receipt_long", log.page),
    "coverage": ("Coverage", "monitor_heart", coverage.page),
    "search": ("Search", "search", search.page),
}
_SPANS = {
    "1h": "Last hour",
    "12h": "Last 12 hours",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
}
_CHECK_EVERY = 0.4
_STALE_AFTER = 60
"""Leases run out and sessions fall idle with no event, so even a quiet page is drawn again."""


@cache
def _asset(name: str) -> str:
    return (_HERE / name).read_text("utf-8")


def run() -> None:
    st.set_page_config(page_icon=_asset("icon.svg"), layout="wide", initial_sidebar_state=230)
    client = client_for(st.context.cookies, st.context.headers)
    if client is None:
        st.error("This token is no longer valid. Load the page again to sign in.")
        return
    began, drawn_at = time.monotonic(), client.service.analyst.upto
    health = client.run(api.HEALTH)
    pages = {
        path: st.Page(
            lambda draw=draw: draw(view),
            title=title,
            icon=f":material/{icon}:",
            url_path=path,
            default=path == "overview",
            visibility="hidden" if path == "search" else "visible",
        )
        for path, (title, icon, draw) in PAGES.items()
    }
    page = st.navigation(list(pages.values()), expanded=True)
    st.set_page_config(page_title=f"{page.title} · turfwatch")
    st.logo(_asset("logo.svg"), icon_image=_asset("icon.svg"))
    view = View(client, _sidebar(client, health.repos), health)
    with st.sidebar.container(key="machinery"):
        st.html(f"<style>{_asset('console.css')}</style>")
        st.html(f"<script>{_asset('links.js')}</script>", unsafe_allow_javascript=True)
        st.session_state["drawn"] = None
        _refresh(client)
    st.session_state["titled"] = False
    try:
        page.run()
    except TurfwatchError as error:
        if not st.session_state["titled"]:
            parts.title(view, page.title, back=(page.title, view.url(page.url_path)))
        markup.show(markup.notice(error, "bad"))
    st.session_state["page before"] = (st.context.url, asked("id"))
    # Drawing takes the service's time, so a page that is slow to draw is drawn less often.
    now = time.monotonic()
    st.session_state["drawn"] = (
        drawn_at,
        now + min(3 * (now - began), 10) * st.session_state.pop("refreshed", 0),
        now,
    )


def _sidebar(client: LocalClient, repos: list[str]) -> dict[str, str]:
    choices = {"since": list(_SPANS), "repo": repos, "agent": client.run(api.AGENTS, limit=500)}
    labels = {
        "since": ("Time", "All time"),
        "repo": ("Repository", "All repositories"),
        "agent": ("Agent", "All agents"),
    }
    with st.sidebar:
        search_box = st.container()
        for name in FILTERS:
            given = [value for value in (asked(name), st.session_state.get(name)) if value]
            st.selectbox(
                labels[name][0],
                list(dict.fromkeys([*choices[name], *given])),
                index=None,
                key=name,
                format_func=lambda value, name=name: str(
                    _SPANS.get(value, value) if name == "since" else value
                ),
                placeholder=labels[name][1],
                label_visibility="collapsed",
                bind="query-params",
                persist_state="session",
            )
        who = ", ".join(dict.fromkeys([client.caller.name, client.caller.role]))
        markup.show(markup.paragraph(f"Signed in as {who}.", "tw-dim tw-small"), markup.SIGN_OUT)
    filters = {name: st.session_state[name] for name in FILTERS if st.session_state.get(name)}
    with search_box:
        markup.show(markup.finder(filters, "search", "q", "Search", "Search anything"))
    return filters


@st.fragment(run_every=_CHECK_EVERY)
def _refresh(client: LocalClient) -> None:
    """Draws the page again once there is something new. Widgets keep their state, and a form its text."""
    if drawn := st.session_state["drawn"]:
        upto, not_before, at = drawn
        now = time.monotonic()
        if (client.service.analyst.upto != upto and now >= not_before) or now - at > _STALE_AFTER:
            st.session_state["refreshed"] = client.service.analyst.upto - upto > 50
            st.rerun()
