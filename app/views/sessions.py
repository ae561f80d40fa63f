"""The tree of sessions, and one session's timeline."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from ...schemas.times import iso
from ...schemas.wording import dollars
from ...service import api
from ...service.ops.sessions import Session, SessionInTree
from ...service.ops.timeline import TimelineStep
from .. import markup as m
from .. import parts
from ..view import View, asked
from . import usage
from .authority import action_table

_STEPS = 100


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, view.get(api.SESSION, session=id))
        return
    parts.title(view, "Sessions", "Every session on record, with its subagents and teammates under it.")
    parts.tabs(view, "sessions", {"list": ("Sessions", _list), "usage": ("Usage", usage.tab)})


def _list(view: View) -> None:
    live = st.toggle("Only live sessions") or None
    empty = "No session is on record. `turfwatch init` connects Claude Code, Codex and Gemini CLI."
    if live:
        empty = "No session is at work now."
    parts.paged(view, api.SESSIONS_TREE, lambda rows: tree(view, rows), empty, live=live)


def tree(view: View, rows: Sequence[Session]) -> Markup:
    def named(row: Session) -> Markup:
        depth = min(row.depth, 8) if isinstance(row, SessionInTree) else 0
        return m.tag(
            "span",
            m.join([m.dim("\u2003" * (depth - 1) + "└") if depth else None, m.agent(view, row.agent)]),
            "tw-seq",
        )

    columns: m.Columns[Session] = {
        "Agent": named,
        "Session": lambda row: m.titled(view, row, 100),
        "Person": lambda row: row.person,
        "State": lambda row: m.badge(row.state),
        "Client": lambda row: row.client,
        "Model": lambda row: row.model and m.tag("span", row.model[:40], "tw-seq"),
        "Calls": lambda row: row.calls,
        "Cost": lambda row: dollars(row.cost),
        "Last seen": lambda row: m.when(row.last_at),
    }
    return m.table(rows, columns)


def _one(view: View, session: Session) -> None:
    id = session.session
    parts.title(view, session.title or "Session", back=("All sessions", view.url("sessions")))
    about = {
        "Person": session.person,
        "Agent": m.join([m.agent(view, session.agent), m.badge(session.state)]),
        "Session": m.code(id),
        "Started by": m.session(view, session.parent),
        "Client": m.join([session.client, session.model], ", "),
        "Team": session.team,
        "Goal": session.goal,
        "Checkout": m.code(session.worktree),
        "Seen": m.join([m.when(session.started_at), "to", m.when(session.last_at)]),
        "Tool calls": session.calls,
        "Tokens": session.tokens,
        "Cost": dollars(session.cost),
    }
    m.show(m.card(m.facts(about)))
    if findings := view.get(api.FINDINGS, session=id, limit=8):
        m.show(m.heading("Latest findings"), parts.mixed_findings(view, findings))
    if actions := view.get(api.AUTHORITY_ACTIONS, session=id, limit=_STEPS):
        m.show(m.heading("Who asked for what"), action_table(view, actions))
    steps = view.get(api.SESSIONS_TIMELINE, session=id, until=asked("until"), limit=_STEPS)
    columns: m.Columns[TimelineStep] = {
        "Time": lambda step: m.when(step.at),
        "Step": lambda step: step.title,
        "What": lambda step: m.join(
            [
                _said(step),
                *(m.commit(view, sha) for sha in step.commits),
                step.subagent and m.session(view, step.subagent),
            ]
        ),
        "Outcome": lambda step: m.badge(step.outcome),
        "Evidence": lambda step: m.evidence(view, step.evidence, 1),
    }
    earlier = (
        m.link("Earlier steps", view.url("sessions", id=id, until=iso(steps[0].at)))
        if len(steps) == _STEPS
        else None
    )
    m.show(m.heading("Timeline"), earlier, m.table(steps, columns))


def _said(step: TimelineStep) -> Markup | None:
    if not step.text:
        return None
    text = m.cut(step.text, 400)
    return m.tag("span", m.code(text) if step.kind in ("call", "edit") else text, "tw-long")
