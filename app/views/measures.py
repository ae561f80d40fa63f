"""What the fleet's work yields, how review compares with running, and who is unusually active."""

from ...schemas.measures import Activity, CommitChecks, Reviewer, Yield
from ...service import api
from .. import charts, controls, parts
from .. import markup as m
from ..view import View

_WINDOWS_DRAWN = 432
"""Three days of an agent that never rests."""


def payoff(view: View) -> None:
    found = view.rows(api.FLEET_PAYOFF)
    columns: m.Columns[Yield] = {
        "Who": lambda row: row.name,
        "Kind": lambda row: row.kind,
        "Tokens": lambda row: row.tokens,
        "Findings / M tokens": lambda row: row.findings_per_million,
        "Commits / M tokens": lambda row: row.commits_per_million,
        "Surviving": lambda row: row.surviving_commits,
        "Undone": lambda row: row.undone_commits,
        "Duplicated": lambda row: row.duplicated_commits + row.duplicated_findings,
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    rows, pager = parts.page_of(view, found.totals + found.units, 50)
    m.show(
        m.paragraph(found.summary),
        m.notice(found.caveat),
        m.table(rows, columns) if rows else m.empty(view.why_empty("No work is on record.")),
        pager,
    )


def reviews(view: View) -> None:
    found = view.rows(api.FLEET_REVIEWS)
    shown, pager = parts.page_of(view, found.commits, 50)
    reviewers: m.Columns[Reviewer] = {
        "Reviewer": lambda row: m.agent(view, row.reviewer),
        "Reviewed": lambda row: row.reviewed,
        "Passed, never ran": lambda row: row.passed_never_ran,
        "Runtime failures that it had passed": lambda row: m.join(
            [
                f"{row.failures_passed} of {row.failures_reviewed},",
                m.share(row.share, row.interval),
            ]
        ),
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    commits: m.Columns[CommitChecks] = {
        "Commit": lambda row: m.commit(view, row.commit, row.repo),
        "Reviewed": lambda row: m.badge(row.reviewed),
        "Ran": lambda row: m.badge(row.ran),
        "What happened": lambda row: row.summary,
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    none = m.empty(
        "No check names a commit. Import JUnit XML or SARIF with `turfwatch import FILE --commit REV`."
    )
    m.show(m.paragraph(found.summary), m.table(found.reviewers, reviewers) if found.reviewers else None)
    m.show(m.heading("Commits"), m.table(shown, commits) if shown else none, pager)


def activity(view: View) -> None:
    columns: m.Columns[Activity] = {
        "Agent": lambda row: m.agent(view, row.agent),
        "Verdict": lambda row: m.badge(row.verdict),
        "Against its own and the fleet's baseline": lambda row: row.summary,
    }
    rows = parts.paged(
        view, api.FLEET_ACTIVITY, lambda rows: m.table(rows, columns), "No agent has been active.", size=12
    )
    if rows:
        agent = controls.chosen(view, "drawn", "Agent to draw", [row.agent for row in rows])
        windows = view.rows(api.FLEET_ACTIVITY_SERIES, agent=agent, limit=_WINDOWS_DRAWN)
        names = dict.fromkeys(name for window in windows for name, count in window.counts.items() if count)
        series = {
            m.words(name): [(window.at, window.counts.get(name, 0)) for window in windows] for name in names
        }
        charts.lines(
            "activity", "The agent's counts in each window of ten minutes", series, "", "In ten minutes"
        )
