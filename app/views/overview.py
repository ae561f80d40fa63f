"""The first screen: the inbox, beside who is working and what is being watched."""

import streamlit as st
from markupsafe import Markup

from ...schemas.findings import Claim
from ...service import api
from ...service.ops.sessions import Session
from .. import charts, parts
from .. import markup as m
from ..view import View

_MOST_LIVE = 200
_FIRST_STEPS = (
    (
        "Connect a repository and its agents",
        "Installs hooks for Claude Code, Codex and Gemini CLI, and reads the history.",
        "turfwatch init path/to/repo",
    ),
    (
        "Or run any other agent",
        "Its commits are then signed with a key of its own.",
        "turfwatch run --agent ada -- your-agent",
    ),
    (
        "Or send an event",
        "This page changes as soon as it arrives.",
        """echo '{"kind":"message","agent":"ada","text":"Hello."}' | turfwatch emit""",
    ),
)


def page(view: View) -> None:
    if not view.health.repos and not any(source.events for source in view.health.sources):
        parts.title(
            view,
            "Connect your first agent",
            "Nothing is on record yet. To look around first, run `turfwatch demo`.",
        )
        m.show(
            *(
                m.card(m.heading(name), m.paragraph(about), m.block(command))
                for name, about, command in _FIRST_STEPS
            )
        )
        return
    parts.title(view, "Overview")
    totals, live = view.rows(api.TOTALS), view.rows(api.SESSIONS, live=True, limit=_MOST_LIVE)
    waiting = len(view.rows(api.INBOX, limit=_MOST_LIVE))
    m.show(
        m.tiles(
            [
                (
                    "In the inbox",
                    f"{_MOST_LIVE}+" if waiting == _MOST_LIVE else waiting,
                    view.url(""),
                ),
                ("Open alerts, with minor ones", sum(totals.alerts.values()), view.url("alerts")),
                ("Open disputes", sum(totals.disputes.values()), view.url("disputes")),
                (
                    "Live sessions",
                    f"{len(live)}+" if len(live) == _MOST_LIVE else len(live),
                    view.url("sessions"),
                ),
                ("Events", view.health.size, view.url("log")),
            ]
        )
    )
    left, right = st.columns([2.05, 1], gap="medium")
    with left:
        parts.paged(
            view,
            api.ATTENTION,
            lambda rows: m.tag(
                "div",
                m.card(m.heading("Inbox"), m.items(parts.inbox_item(view, row) for row in rows)),
                "tw-tight",
            ),
            "Nothing needs attention.",
            size=5,
        )
        latest = [row.finding for row in view.rows(api.FINDINGS, limit=150)]
        if findings := [one for one in latest if not (isinstance(one, Claim) and one.verdict == "backed")]:
            m.show(m.heading("Latest findings"))
            charts.findings_over_time(findings)
    with right:
        m.show(_sessions(view, live), _sources(view), _integrity(view))


def _sessions(view: View, live: list[Session]) -> Markup:
    columns: m.Columns[Session] = {
        "Agent": lambda row: m.agent(view, row.agent),
        "Person": lambda row: row.person,
        "Session": lambda row: m.titled(view, row, 40),
    }
    more = m.link("All sessions", view.url("sessions"), "tw-small") if len(live) > 6 else None
    return m.card(
        m.heading("Live sessions"),
        m.table(live[:6], columns) if live else m.paragraph("No session is at work now.", "tw-dim"),
        more,
    )


def _sources(view: View) -> Markup:
    states: dict[str, list[str]] = {}
    for source in view.health.sources:
        states.setdefault(source.state, []).append(source.source.split(":")[0])
    rows = [
        m.tag("dt", m.badge(state)) + m.tag("dd", ", ".join(dict.fromkeys(names)))
        for state, names in states.items()
    ]
    blind = view.health.blind
    gaps = m.link(
        f"Blind {'once' if len(blind) == 1 else f'{len(blind)} times'} in the last day"
        if blind
        else "Coverage in detail",
        view.url("coverage"),
        "tw-small",
    )
    return m.card(m.heading("Sources"), m.tag("dl", m.join(rows, "")), gaps)


def _integrity(view: View) -> Markup:
    verified = view.health.verified
    state = (
        m.join([m.badge("verified" if verified.ok else "failed"), m.when(verified.at)])
        if verified
        else "Not verified yet."
    )
    return m.card(m.heading("The log"), m.paragraph(state, "tw-small"))
