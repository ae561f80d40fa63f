"""What turfwatch sees, when it was blind, and whether its log holds."""

import streamlit as st

from ...reports.wording import counted
from ...service import api
from ...service.ops.health import BlindPeriod, Source
from ...service.ops.log import Quarantined
from ...service.setup.checks import Check
from .. import markup as m
from .. import parts
from ..view import View

_CHECK_STATES = {"seen": ("ok", "good"), "unseen": ("blind", "warn"), "broken": ("broken", "bad")}


def page(view: View) -> None:
    parts.title(view, "Coverage", view.health.summary)
    if problems := view.health.problems:
        m.show(*(m.notice(problem, "bad") for problem in problems))
    tabs = {
        "sources": ("Sources", _sources),
        "hooks": ("Hooks and clients", _hooks),
        "rejected": ("Rejected input", _rejected),
        "integrity": ("Integrity", _integrity),
    }
    parts.tabs(view, "coverage", tabs)


def _sources(view: View) -> None:
    health = view.get(api.HEALTH, since=view.filters.get("since", "30d"))
    sources: m.Columns[Source] = {
        "Source": lambda row: m.tag("span", row.source, "tw-long"),
        "State": lambda row: m.join([m.badge(row.state), row.error]),
        "Events": lambda row: row.events,
        "Last event": lambda row: m.when(row.last_event_at),
        "Rejected": lambda row: row.rejected,
        "Not understood": lambda row: (
            (row.skipped and m.folded(f"{sum(row.skipped.values()):,}", m.facts(row.skipped))) or 0
        ),
    }
    blind: m.Columns[BlindPeriod] = {
        "From": lambda row: m.when(row.start),
        "To": lambda row: m.when(row.end) if row.end else "now",
        "What": lambda row: row.summary,
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    never = f"No watched source has had a gap in {'this period' if 'since' in view.filters else 'the last 30 days'}."
    m.show(
        m.table(health.sources[:200], sources) if health.sources else m.empty("No source has delivered yet."),
        m.heading("When turfwatch was blind"),
        m.table(health.blind[::-1][:100], blind) if health.blind else m.empty(never),
    )


def _hooks(view: View) -> None:
    columns: m.Columns[Check] = {
        "Of": lambda row: row.area,
        "Which": lambda row: m.tag("span", row.subject, "tw-long"),
        "State": lambda row: m.badge(*_CHECK_STATES[row.state]),
        "What": lambda row: m.sentence(row.text),
        "Fix": lambda row: row.fix and m.sentence(row.fix),
    }
    m.show(m.table(view.get(api.DOCTOR), columns))


def _rejected(view: View) -> None:
    columns: m.Columns[Quarantined] = {
        "Time": lambda row: m.when(row.at),
        "Where": lambda row: m.tag("span", row.where, "tw-long"),
        "Cause": lambda row: m.folded(row.cause, m.block(row.text[:2000])),
    }
    rows = view.get(api.QUARANTINE)
    m.show(m.table(rows, columns) if rows else m.empty("Nothing has been rejected."))


def _integrity(view: View) -> None:
    verified = view.health.verified
    outcome = verified and m.join(
        [
            m.badge("verified" if verified.ok else "failed"),
            f"{counted(verified.size, 'event')},",
            m.when(verified.at),
        ]
    )
    m.show(m.facts({"Last check": outcome or "never", "Events now": view.health.size}))
    if st.button("Verify the log now"):
        with st.spinner("Recomputing every hash"):
            parts.act(view, api.VERIFY, "The check has run.")
    signed = view.get(api.CHECKPOINT)
    m.show(
        m.heading("Checkpoint"),
        m.paragraph(
            "Keep a copy where agents cannot write. Only such a copy exposes a log that was rewritten with its own key."
        ),
        m.block(signed.note),
        m.facts({"Verifier key": m.code(signed.key)}),
    )
    st.download_button("Download the checkpoint", signed.note, f"{signed.size}.checkpoint", on_click="ignore")
