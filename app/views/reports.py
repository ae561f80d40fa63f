"""Scheduled reports with their deliveries, and a report on any period."""

import streamlit as st
from markupsafe import Markup

from ...schemas.reports import Run
from ...service import api
from .. import markup as m
from .. import parts
from ..view import View, asked

_TYPES = {"html": "text/html", "md": "text/markdown", "json": "application/json"}


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, id)
        return
    parts.title(view, "Reports", "Each scheduled run covers the time since the one before.")
    period = "the chosen time" if "since" in view.filters else "the last 24 hours"
    m.show(m.paragraph(m.link(f"Open a report on {period}", view.url("reports", id="now"))))
    if schedules := view.get(api.REPORTS_SCHEDULES):
        m.show(m.heading("Schedules"), parts.records(view, schedules))
    m.show(m.heading("Runs"))
    columns: m.Columns[Run] = {
        "Made": lambda run: m.when(run.at),
        "Kind": lambda run: m.join([run.type, m.dim("made up late") if run.made_up else None]),
        "Covers from": lambda run: m.when(run.since),
        "Says": lambda run: (
            m.link(run.headline, view.url("reports", id=run.id))
            if run.stored and run.type == "report"
            else run.headline
        ),
        "Delivery": _deliveries,
    }
    empty = "No scheduled report has run yet. `schedule` and `notify`, under [reports] in config.toml, say when and to whom."
    parts.paged(view, api.REPORTS, lambda rows: m.table(rows, columns), empty, watched=False)


def _deliveries(run: Run) -> Markup:
    tones = {"sent": "good", "failed": "bad", "retrying": "warn"}
    return m.join(
        m.tag(
            "div",
            m.join(
                [
                    m.badge(one.state, tones.get(one.state)),
                    one.target,
                    one.error and m.dim(one.error),
                ]
            ),
        )
        for one in run.deliveries
    )


def _one(view: View, id: str) -> None:
    def content(format: str) -> str:
        found = (
            view.rows(api.REPORT_RENDERED, format=format)
            if id == "now"
            else view.get(api.REPORTS_FILE, id=id, format=format)
        )
        return found.content

    parts.title(view, "Report", back=("All reports", view.url("reports")))
    # Made once: a refresh would otherwise throw the reader back to its top.
    key = (id, view.filters)
    just_opened = st.session_state.get("page before") != (st.context.url, id)
    if just_opened or st.session_state.get("report", [None])[0] != key:
        st.session_state["report"] = (key, content("html"))
    with st.container(horizontal=True):
        for format, type in _TYPES.items():
            st.download_button(
                f"Download .{format}",
                lambda format=format: content(format),
                f"report.{format}",
                type,
                on_click="ignore",
            )
    st.iframe(st.session_state["report"][1], height=1400, alt="The report")
