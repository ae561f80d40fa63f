"""Disputes, and one dispute with its ruling, timeline and diff."""

from typing import Any, get_args

import streamlit as st
from markupsafe import Markup

from ...schemas.findings import Dispute, DisputeKind, Moment
from ...service import api
from .. import charts, controls, parts
from .. import markup as m
from ..controls import Choice
from ..view import View, asked
from .alerts import selectable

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
    view = controls.narrowed(
        view,
        *controls.USUAL,
        kind=Choice.of("Kind", "Every kind", get_args(DisputeKind)),
        status=Choice.of("Status", "Any status", ("open", "resolved", "false", "withdrawn")),
    )
    which: dict[str, Any] = {"kind": asked("kind"), "status": asked("status")}
    empty = "No such dispute is on record." if any(which.values()) else "No dispute is on record."
    parts.paged(view, api.DISPUTES, lambda rows: selectable(view, rows), empty, **which)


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
            has_patch = recovery.patch or recovery.patch_base64
            patch = controls.download(
                "Download the patch", view.download(api.RECOVER, f"{dispute.id}.patch", dispute=dispute.id)
            )
            command = (
                f"git apply {dispute.id}.patch" if has_patch and not recovery.object else recovery.command
            )
            m.show(
                m.card(
                    m.heading("Getting it back"),
                    m.paragraph(recovery.note, "tw-small"),
                    patch if has_patch else None,
                    command and m.block(command),
                )
            )
        m.show(
            m.card(
                m.heading("Your ruling"),
                _rule(dispute) if view.can_act else parts.read_only("rule on a dispute"),
            )
        )
    if timeline := dispute.timeline:
        m.show(m.heading("Timeline"))
        charts.swim_lanes(f"lanes {dispute.id}", timeline)
        columns: m.Columns[Moment] = {
            "Step": lambda row: timeline.index(row) + 1,
            "Party": lambda row: m.agent(view, row.party),
            "What": lambda row: m.sentence(row.what),
            "Claimed": lambda row: m.when(row.claimed, exact=True),
            "Observed": lambda row: (
                m.when(row.observed, exact=True) if row.observed else m.dim("not seen live")
            ),
            "Event": lambda row: m.evidence(view, [row.seq]),
        }
        m.show(m.table(timeline, columns))
    change = view.get(api.DISPUTES_DIFF, dispute=dispute.id)
    m.show(m.heading("Diff"), m.paragraph(change.note, "tw-dim"), change.diff and m.diff(change.diff))
    parts.evidence(view, dispute.evidence, {"finding": dispute.id})


def _rule(dispute: Dispute) -> Markup:
    standing, done = dispute.ruling.holder, "Your ruling is recorded."
    buttons = [
        controls.button(
            f"Uphold for {party}" if party == standing else f"{'Overturn' if standing else 'Rule'} for {party}",
            api.DISPUTES_RULE, takes="reason", done=done, id=dispute.id, holder=party,
            action="uphold" if standing in (party, None) else "overturn",
        )
        for party in dispute.parties
    ]  # fmt: skip
    status = "resolved" if dispute.status == "open" else "open"
    close = controls.button(
        "Close it" if dispute.status == "open" else "Reopen",
        api.TRIAGE,
        takes="reason",
        done=f"It is now {status}.",
        id=dispute.id,
        status=status,
    )
    return controls.form(controls.row(controls.reason()), controls.row(*buttons, close))
