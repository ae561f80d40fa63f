"""Scheduled reports with their deliveries, and a report on any period."""

import streamlit as st
from markupsafe import Markup

from ...reports.formats import FORMATS
from ...schemas.reports import Run
from ...service import api
from .. import controls, parts
from .. import markup as m
from ..view import View, asked


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, id)
        return
    parts.title(view, "Reports", "Each scheduled run covers the time since the one before.")
    view = controls.narrowed(view, "since")
    period = "the chosen time" if view.applied else "the last 24 hours"
    m.show(m.paragraph(m.link(f"Open a report on {period}", view.url("reports", id="now"))))
    schedules = view.get(api.REPORTS_SCHEDULES)
    problems = [view.health.config_error and f"{view.health.config_error} These are the last good schedules."]
    problems += [problem for one in schedules for problem in one.problems]
    m.show(*(m.notice(problem, "bad") for problem in dict.fromkeys(problems) if problem))
    if schedules:
        m.show(
            m.heading("Schedules"),
            parts.records(view, schedules, ("name", "cron", "timezone", "repo", "next_at", "targets")),
        )
    m.show(m.heading("Runs"))
    columns: m.Columns[Run] = {
        "Made": lambda run: m.when(run.at),
        "Kind": lambda run: m.join([run.type, m.dim("made up late") if run.made_up else None]),
        "Covers from": lambda run: m.when(run.since),
        "Says": lambda run: (
            m.link(run.headline, view.url("reports", id=run.id))
            if run.stored and run.type == "report" and view.client.caller.reads_all_words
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
    parts.title(view, "Report", back=("All reports", view.url("reports")))
    view = controls.narrowed(view, *controls.USUAL) if id == "now" else view
    endpoint, which = (api.REPORT_RENDERED, view.applied) if id == "now" else (api.REPORTS_FILE, {"id": id})
    # Made once: a refresh would otherwise throw the reader back to its top.
    if st.session_state["just opened"] or "report" not in st.session_state:
        st.session_state.pop("report", None)
        st.session_state["report"] = view.get(endpoint, **which).content
    links = (
        controls.download(
            f"Download .{form}", view.download(endpoint, f"report.{form}", format=form, **which)
        )
        for form in FORMATS
    )
    m.show(m.tag("div", m.join(links), "tw-pager"))
    st.iframe(st.session_state["report"], height=1400, alt="The report")
