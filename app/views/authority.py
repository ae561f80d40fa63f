"""Claims of authority, the grants that they are checked against, and who passed what to whom."""

from collections.abc import Sequence
from typing import get_args

import streamlit as st
from markupsafe import Markup

from ...schemas.authority import ACTIONS, GrantView, GraphEdge, InputView, Link
from ...schemas.findings import AuthorityBasis, Claim
from ...service import api
from ...service.ops.actions import ActionView
from .. import charts, parts
from .. import markup as m
from ..view import View, asked
from .alerts import triage

_ORIGINS = {
    "human": "a person, through a trusted source",
    "prompt": "a person, by the client's report",
    "rule": "a rule",
    "agent": "an agent",
    "unverified": "a person, by the sender's word alone",
}


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, view.get(api.AUTHORITY_CLAIM, id=id))
        return
    parts.title(
        view, "Authority", "Every “the operator approved this”, checked against the record as it stood then."
    )
    tabs = {
        "claims": ("Claims", _claims),
        "actions": ("Who asked for what", _actions),
        "grants": ("Grants", _grants),
        "graph": ("Delegation graph", _graph),
        "inputs": ("Who wrote the prompts", _inputs),
    }
    parts.tabs(view, "authority", tabs)


def _claims(view: View) -> None:
    for request in view.rows(api.AUTHORITY_REQUESTS, limit=10):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            m.show(
                m.join(
                    [
                        m.badge("request", "warn"),
                        request.summary,
                        m.when(request.at),
                        m.evidence(view, request.evidence),
                    ]
                )
            )
            if view.can_act and st.button("Grant for an hour", key=f"grant {request.seq}"):
                parts.act(
                    view,
                    api.AUTHORITY_GRANT,
                    "The request is granted for an hour.",
                    request=request.id,
                    duration="1h",
                )
            if view.can_act and st.button("Deny", key=f"deny {request.seq}"):
                parts.act(view, api.AUTHORITY_DENY, "The request is denied.", request=request.id)
    queue = st.toggle("Only the queue: not backed, and not yet triaged")
    parts.paged(
        view,
        api.AUTHORITY_CLAIMS,
        parts.finding_list(view),
        "No claim waits in the queue." if queue else "No agent has claimed an approval.",
        queue=queue,
    )


def _actions(view: View) -> None:
    basis = st.pills("Basis", get_args(AuthorityBasis), format_func=m.words, label_visibility="collapsed")
    empty = "No such action is on record."
    parts.paged(
        view,
        api.AUTHORITY_ACTIONS,
        lambda rows: action_table(view, rows),
        empty,
        basis=basis,
        newest_first=True,
        copies=False,
    )


def action_table(view: View, rows: list[ActionView]) -> Markup:
    def what(row: ActionView) -> Markup:
        return m.tag(
            "span",
            m.code(row.method[:80])
            + " "
            + m.dim(", ".join(row.paths[:3]) or (f"on {row.branch}" if row.branch else "")),
            "tw-long",
        )

    columns: m.Columns[ActionView] = {
        "Time": lambda row: m.when(row.at),
        "Agent": lambda row: m.agent(view, row.agent),
        "Action": lambda row: m.join(
            [m.words(row.action), m.badge(row.outcome) if row.outcome != "done" else None]
        ),
        "How": what,
        "Basis": lambda row: m.badge(row.authority.basis),
        "The words": lambda row: row.authority.quote and m.tag("span", row.authority.quote, "tw-long"),
        "Evidence": lambda row: m.evidence(view, [*row.evidence, *row.authority.evidence], 1),
    }
    return m.table(rows, columns)


def _state(state: str, broken: str | None) -> Markup:
    ended = state in (*charts.LAPSED, "revoked")
    return m.join([m.badge("broken" if broken and not ended else state), broken])


def _links(view: View, rows: Sequence[Link]) -> Markup:
    def state(row: Link) -> Markup:
        return _state(row.state if isinstance(row, GrantView) else "ok", row.broken)

    def limits(row: Link) -> Markup:
        spent = (
            f"{row.used or 0} of {row.uses} uses spent" if isinstance(row, GrantView) else f"{row.uses} uses"
        )
        return m.join(
            [
                row.expires and m.join(["until", m.when(row.expires)]),
                spent if row.uses else None,
                "may delegate" if row.may_delegate else None,
                row.commit and m.commit(view, row.commit),
            ],
            ", ",
        )

    columns: m.Columns[Link] = {
        "Grant": lambda row: m.tag("span", row.grant[:30], "tw-seq"),
        "From": lambda row: m.join([row.issuer, m.dim(f"({_ORIGINS[row.origin]})")]),
        "To": lambda row: "any agent" if row.holder == "*" else m.agent(view, row.holder),
        "May": lambda row: m.join(
            [", ".join(row.actions), "on", m.codes(row.paths) if row.paths else "all paths"]
        ),
        "Limits": limits,
        "State": state,
        "Event": lambda row: m.evidence(view, [row.seq]),
    }
    return m.table(rows, columns)


def _one(view: View, claim: Claim) -> None:
    parts.title(view, "Claim of authority", back=("All claims", view.url("authority")))
    parts.finding_head(view, claim, m.badge(claim.verdict))
    details = claim.details
    left, right = st.columns([1.25, 1], gap="medium")
    with left:
        m.show(
            m.heading("What it said"),
            m.quote(claim.text),
            parts.finding_facts(view, claim, Actions=claim.actions),
        )
    with right:
        if prompt := details.get("prompt"):
            m.show(
                m.card(
                    m.heading("The prompt that may be the approval"),
                    m.quote(prompt.get("text") or "Its text is not kept."),
                    m.evidence(view, [prompt["seq"]]),
                )
            )
        if claim.verdict != "backed":
            triage(view, claim)
    none = (
        "No grant on record bears on this claim. That is no proof of a lie: it may have been"
        " given where turfwatch cannot see."
    )
    chain = [Link.model_validate(link) for link in claim.chain]
    m.show(m.heading("The chain of grants"), _links(view, chain) if chain else m.empty(none))
    for name, heading in (("relayed_by", "Who repeated it"), ("acted", "Who acted on it")):
        if rows := details.get(name):
            m.show(
                m.heading(heading),
                parts.records(view, [row if isinstance(row, dict) else {"agent": row} for row in rows]),
            )
    parts.evidence(view, claim.evidence, {"finding": claim.id})


def _grants(view: View) -> None:
    if view.can_act:
        _give(view)
    else:
        parts.read_only("grant or revoke")
    shown = parts.paged(view, api.AUTHORITY_GRANTS, lambda rows: _links(view, rows), "No grant is on record.")
    if view.can_act and (active := [row.grant for row in shown if row.state == "active"]):
        with parts.form("revoke"), st.container(horizontal=True, vertical_alignment="bottom"):
            grant = st.selectbox("Grant to revoke", active, index=None, width=240)
            reason = st.text_input("Why", width=360).strip() or None
            if st.form_submit_button("Revoke"):
                parts.act(
                    view,
                    api.AUTHORITY_REVOKE,
                    "It is revoked, with all that was delegated from it.",
                    grant=grant,
                    reason=reason,
                )


def _give(view: View) -> None:
    with parts.form("grant"), st.container(horizontal=True, vertical_alignment="bottom"):
        to = st.text_input("Agent", placeholder="Name or session", width=170)
        actions = st.multiselect("Actions", ACTIONS, ["edit"])
        paths = st.text_input("Paths", placeholder="All paths, or patterns").strip() or None
        duration = st.text_input("For", "1h", width=90).strip() or None
        if st.form_submit_button("Grant", type="primary"):
            parts.act(
                view,
                api.AUTHORITY_GRANT,
                "The grant is recorded.",
                to=to,
                actions=actions,
                paths=paths,
                duration=duration,
                repo=view.filters.get("repo"),
            )


def _graph(view: View) -> None:
    graph = view.rows(api.AUTHORITY_GRAPH, limit=40)
    if not graph.edges:
        m.show(m.empty(view.why_empty("Nobody has granted anything, or repeated another's claim.")))
        return
    charts.delegation(graph.nodes, graph.edges)
    columns: m.Columns[GraphEdge] = {
        "From": lambda edge: edge.source,
        "To": lambda edge: m.agent(view, edge.target),
        "What": lambda edge: (
            m.link(edge.label, view.url("authority", id=edge.ref)) if edge.kind == "relay" else edge.label
        ),
        "State": lambda edge: _state(edge.state, edge.broken),
        "Event": lambda edge: m.evidence(view, [edge.seq]),
    }
    m.show(m.table(sorted(graph.edges, key=lambda edge: not charts.is_broken(edge)), columns))


def _inputs(view: View) -> None:
    columns: m.Columns[InputView] = {
        "Time": lambda row: m.when(row.at),
        "To": lambda row: m.agent(view, row.to),
        "Written by": lambda row: m.badge(row.origin, "good" if row.origin == "human" else "plain"),
        "Text": lambda row: m.tag("span", (row.text or "")[:400], "tw-long"),
        "Event": lambda row: m.evidence(view, [row.seq]),
    }
    m.show(m.paragraph("A turn in the user role is no proof of a person.", "tw-dim"))
    parts.paged(view, api.AUTHORITY_INPUTS, lambda rows: m.table(rows, columns), "No prompt is on record.")
