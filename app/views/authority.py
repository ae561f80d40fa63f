"""Claims of authority, the grants that they are checked against, and who passed what to whom."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from ...schemas.authority import ACTIONS, GrantView, GraphEdge, InputView, Link, RequestView
from ...schemas.findings import Claim
from ...schemas.times import iso
from ...service import api
from ...service.ops.actions import ActionView
from .. import charts, controls, parts
from .. import markup as m
from ..charts import bars
from ..controls import Choice
from ..view import FILTERS, View, asked, zone
from .alerts import triage

_GRAPHED = 40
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
        view,
        "Authority",
        "What was done on whose word, and every “the operator approved this” checked against the record.",
    )
    tabs = {
        "actions": ("Who asked for what", _actions),
        "claims": ("Claims", _claims),
        "grants": ("Grants", _grants),
        "requests": ("Requests", _requests),
        "graph": ("Delegation graph", _graph),
        "inputs": ("Who wrote the prompts", _inputs),
    }
    parts.tabs(view, tabs)


def _claims(view: View) -> None:
    view = controls.narrowed(
        view, *controls.USUAL, queue=Choice("Which", "All claims", {"yes": "Not backed, and not decided"})
    )
    empty = "No claim waits for a decision." if asked("queue") else "No agent has claimed an approval."
    parts.paged(view, api.AUTHORITY_CLAIMS, parts.finding_list(view), empty, queue=bool(asked("queue")))


def _requests(view: View) -> None:
    view = controls.narrowed(view, *controls.USUAL)
    columns: m.Columns[RequestView] = {
        "Time": lambda row: m.when(row.at),
        "Request": lambda row: m.sentence(row.summary),
        "State": lambda row: (
            m.link("waiting in the inbox", view.url("")) if row.state == "waiting" else m.badge(row.state)
        ),
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    parts.paged(
        view,
        api.AUTHORITY_REQUESTS,
        lambda rows: m.table(rows, columns),
        "No agent has asked for authority.",
        state="all",
    )


def _actions(view: View) -> None:
    view = controls.narrowed(view, *FILTERS, basis=Choice("Basis", "Any basis", bars.BASES))
    if counts := view.rows(api.AUTHORITY_ACTIONS_COUNTS, zone=str(zone()), basis=asked("basis")):
        m.show(bars.by_basis(view, counts))
    empty = "No push, merge, rewrite, release or risky command is on record."
    which = {"basis": asked("basis"), "newest_first": True, "copies": False}
    parts.paged(view, api.AUTHORITY_ACTIONS, lambda rows: action_table(view, rows), empty, **which)


def what_was_done(row: ActionView) -> Markup:
    target = ", ".join(row.paths[:3]) + ", …" * bool(row.paths[3:]) or (
        f"on {row.branch}" if row.branch else ""
    )
    return m.join(
        [m.code(row.method[:80]), m.dim(target), m.badge(row.outcome) if row.outcome != "done" else None]
    )


def basis(row: ActionView) -> Markup:
    return m.badge(bars.BASES[row.authority.basis], m.tone_of(row.authority.basis))


def action_table(view: View, rows: list[ActionView]) -> Markup:
    columns: m.Columns[ActionView] = {
        "Time": lambda row: (
            m.link(m.when(row.at), view.url("sessions", id=row.session, at=iso(row.at)))
            if row.session
            else m.when(row.at)
        ),
        "Who": lambda row: row.person or m.agent(view, row.agent),
        "Action": lambda row: m.words(row.action),
        "How": lambda row: m.tag("span", what_was_done(row), "tw-long"),
        "Basis": basis,
        "The words": lambda row: (
            row.authority.quote and m.tag("span", m.cut(row.authority.quote, 200), "tw-long")
        ),
        "Evidence": lambda row: m.evidence(view, [*row.evidence, *row.authority.evidence], 1),
    }
    return m.table(rows, columns)


def _state(state: str, broken: str | None) -> Markup:
    ended = state in (*charts.LAPSED, "revoked")
    return m.join([m.badge("broken" if broken and not ended else state), broken])


def _links(view: View, rows: Sequence[Link]) -> Markup:
    def state(row: Link) -> Markup:
        revocable = view.can_act and isinstance(row, GrantView) and row.state == "active"
        revoke = controls.button("Revoke", api.AUTHORITY_REVOKE, grant=row.grant) if revocable else None
        return m.join([_state(row.state if isinstance(row, GrantView) else "ok", row.broken), revoke])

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
    parts.title(view, "Claim of authority", back=("All claims", view.url("authority", tab="claims")))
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
        # An alert stands for its claims, so a decision on it settles this one too.
        alerts = view.get(api.ALERTS, rule="unbacked_authority", status="all", words=claim.id, limit=1)
        if claim.verdict != "backed":
            its_alert = alerts and m.paragraph(
                m.link("Its alert", view.url("alerts", id=alerts[0].id)), "tw-small"
            )
            m.show(
                m.card(
                    m.heading("What to do"), its_alert or None, triage(view, alerts[0] if alerts else claim)
                )
            )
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
    view = controls.narrowed(view, *controls.USUAL)
    fields = controls.row(
        controls.field("to", "Agent to grant", "Name or session"),
        controls.one_of("actions", "Action", dict.fromkeys(["edit", *ACTIONS])),
        controls.field("paths", "Paths", "All paths, or patterns"),
        controls.field("duration", "For", "Until revoked", "1h"),
        controls.button(
            "Grant",
            api.AUTHORITY_GRANT,
            takes="to actions paths duration",
            primary=True,
            repo=view.applied.get("repo"),
        ),
    )
    m.show(controls.form(fields) if view.can_act else parts.read_only("grant or revoke"))
    parts.paged(view, api.AUTHORITY_GRANTS, lambda rows: _links(view, rows), "No grant is on record.")


def _graph(view: View) -> None:
    view = controls.narrowed(view, *controls.USUAL)
    graph = view.rows(api.AUTHORITY_GRAPH, limit=_GRAPHED)
    if not graph.edges:
        m.show(m.empty(view.why_empty("Nobody has granted anything, or repeated another's claim.")))
        return
    m.show(
        m.paragraph(f"The latest {_GRAPHED} grants and repeated claims are drawn.", "tw-dim tw-small")
        if len(graph.edges) >= _GRAPHED
        else None
    )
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
        "Text": lambda row: m.long_text(row.text or "", 300, row.seq),
        "Event": lambda row: m.evidence(view, [row.seq]),
    }
    view = controls.narrowed(view, "since", "agent")
    m.show(m.paragraph("A turn in the user role is no proof of a person.", "tw-dim"))
    parts.paged(view, api.AUTHORITY_INPUTS, lambda rows: m.table(rows, columns), "No prompt is on record.")
