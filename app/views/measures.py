"""What the fleet's work yields, how review compares with running, and who is unusually active."""

import streamlit as st

from .. import charts, parts
from .. import markup as m
from ..view import View

_WINDOWS_DRAWN = 432
"""Three days of an agent that never rests."""


def payoff(view: View) -> None:
    found = view.rows("fleet/payoff", limit=50)
    columns = {
        "Who": "name",
        "Kind": "kind",
        "Tokens": "tokens",
        "Findings / M tokens": "findings_per_million",
        "Commits / M tokens": "commits_per_million",
        "Surviving": "surviving_commits",
        "Undone": "undone_commits",
        "Duplicated": lambda row: row["duplicated_commits"] + row["duplicated_findings"],
        "Evidence": lambda row: m.evidence(view, row["evidence"], 1),
    }
    rows = found["totals"] + found["units"]
    m.show(
        m.paragraph(found["summary"]),
        m.notice(found["caveat"]),
        m.table(rows, columns) if rows else m.empty(view.why_empty("No work is on record.")),
    )


def reviews(view: View) -> None:
    found = view.rows("fleet/reviews", limit=50)
    reviewers = {
        "Reviewer": lambda row: m.agent(view, row["reviewer"]),
        "Reviewed": "reviewed",
        "Passed, never ran": "passed_never_ran",
        "Runtime failures that it had passed": lambda row: m.join(
            [
                f"{row['failures_passed']} of {row['failures_reviewed']},",
                m.share(row["share"], row["interval"]),
            ]
        ),
        "Evidence": lambda row: m.evidence(view, row["evidence"], 1),
    }
    commits = {
        "Commit": lambda row: m.commit(view, row["commit"], row["repo"]),
        "Reviewed": lambda row: m.badge(row["reviewed"]),
        "Ran": lambda row: m.badge(row["ran"]),
        "What happened": "summary",
        "Evidence": lambda row: m.evidence(view, row["evidence"], 1),
    }
    none = m.empty(
        "No check names a commit. Import JUnit XML or SARIF with `turfwatch import FILE --commit REV`."
    )
    m.show(
        m.paragraph(found["summary"]), m.table(found["reviewers"], reviewers) if found["reviewers"] else None
    )
    m.show(m.heading("Commits"), m.table(found["commits"], commits) if found["commits"] else none)


def activity(view: View) -> None:
    columns = {
        "Agent": lambda row: m.agent(view, row["agent"]),
        "Verdict": lambda row: m.badge(row["verdict"]),
        "Against its own and the fleet's baseline": "summary",
    }
    rows = parts.paged(
        view, "fleet/activity", lambda rows: m.table(rows, columns), "No agent has been active.", size=12
    )
    if rows:
        agent = st.selectbox("Agent", [row["agent"] for row in rows], width=320)
        windows = view.rows("fleet/activity/series", agent=agent, limit=_WINDOWS_DRAWN)
        names = dict.fromkeys(name for window in windows for name, count in window["counts"].items() if count)
        series = {
            m.words(name): [(window["at"], window["counts"].get(name, 0)) for window in windows]
            for name in names
        }
        charts.lines(
            "activity", "The agent's counts in each window of ten minutes", series, "", "In ten minutes"
        )
