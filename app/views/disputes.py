"""Disputes, and one dispute with its ruling, timeline and diff."""

from typing import get_args

import streamlit as st

from ...schemas.findings import Dispute, DisputeKind, Moment
from ...service import api
from .. import charts, parts
from .. import markup as m
from ..view import View, asked

_BASES = {
    "observed": "by times that turfwatch saw for itself",
    "claimed": "by times that the senders stated, which anyone can set",
    "undecided": "too close to tell",
    "operator": "by the operator",
}


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, view.get(api.DISPUTES_SHOW, id=id))
        return
    parts.title(view, "Disputes", "Who was first, whose work was lost, and how to get it back.")
    with st.container(horizontal=True, gap="large"):
        kind = st.pills(
            "Kind",
            get_args(DisputeKind),
            format_func=m.words,
            label_visibility="collapsed",
            key="dispute kind",
        )
        status = st.pills(
            "Status", ("open", "resolved", "withdrawn"), label_visibility="collapsed", key="dispute status"
        )
    parts.paged(
        view,
        api.DISPUTES,
        parts.finding_list(view),
        "No such dispute is on record." if kind or status else "No dispute is on record.",
        kind=kind,
        status=status,
    )


def _one(view: View, dispute: Dispute) -> None:
    parts.title(view, "Dispute", back=("All disputes", view.url("disputes")))
    parts.finding_head(view, dispute, m.badge(dispute.severity), m.badge(dispute.kind, "plain"))
    ruling, recovery = dispute.ruling, view.get(api.RECOVER, dispute=dispute.id)
    left, right = st.columns([1.25, 1], gap="medium")
    with left:
        margin = ruling.margin_seconds
        verdict = {
            "Holder": m.agent(view, ruling.holder) if ruling.holder else "nobody",
            "Basis": m.join([m.badge(ruling.basis), _BASES[ruling.basis]]),
            "Margin": None if margin is None else f"{margin:,.1f} s",
            "Reason": ruling.reason,
        }
        m.show(m.card(m.heading("Ruling"), m.facts(verdict)), parts.finding_facts(view, dispute))
    with right:
        if dispute.details.get("way"):
            command = recovery.command and m.block(recovery.command)
            m.show(m.card(m.heading("Getting it back"), m.paragraph(recovery.note, "tw-small"), command))
        if view.can_act:
            _rule(view, dispute)
        else:
            parts.read_only("rule on a dispute")
    if timeline := dispute.timeline:
        m.show(m.heading("Timeline"))
        charts.swim_lanes(f"lanes {dispute.id}", timeline)
        columns: m.Columns[Moment] = {
            "Step": lambda row: timeline.index(row) + 1,
            "Party": lambda row: m.agent(view, row.party),
            "What": lambda row: m.sentence(row.what),
            "Claimed": lambda row: m.when(row.claimed),
            "Observed": lambda row: m.when(row.observed) if row.observed else m.dim("not seen live"),
            "Event": lambda row: m.evidence(view, [row.seq]),
        }
        m.show(m.table(timeline, columns))
    change = view.get(api.DISPUTES_DIFF, dispute=dispute.id)
    m.show(m.heading("Diff"), m.paragraph(change.note, "tw-dim"), change.diff and m.diff(change.diff))
    parts.evidence(view, dispute.evidence, {"finding": dispute.id})


def _rule(view: View, dispute: Dispute) -> None:
    standing, parties = dispute.ruling.holder, dispute.parties
    with parts.form(f"rule {dispute.id}"):
        holder = (
            st.selectbox("Who is in the right", parties) if standing is None or len(parties) > 2 else None
        )
        reason = st.text_area("Your ruling's reason", height=80)
        with st.container(horizontal=True):
            if st.form_submit_button("Uphold" if standing else "Rule", type="primary"):
                named = None if standing else holder
                parts.act(
                    view,
                    api.DISPUTES_RULE,
                    "Your ruling is recorded.",
                    id=dispute.id,
                    action="uphold",
                    reason=reason,
                    holder=named,
                )
            if standing and st.form_submit_button("Overturn"):
                parts.act(
                    view,
                    api.DISPUTES_RULE,
                    "The ruling is overturned.",
                    id=dispute.id,
                    action="overturn",
                    reason=reason,
                    holder=holder,
                )
