"""Measures of a fleet: what its work yields, review against runtime, and unusual activity."""

from typing import Literal

from pydantic import Field

from .fields import Instant
from .findings import Model
from .registration import Standing


class Yield(Model):
    """The work of a team, of a solo agent, or of all of one kind together."""

    name: str
    kind: Literal["team", "solo"]
    parties: list[str]
    tokens: int | None = Field(description="Null if none were reported. Then there are no rates.")
    distinct_findings: int
    duplicated_findings: int = Field(description="Reports of a finding that another member had reported too.")
    commits: int = Field(description="Merges are left out, and a rewritten commit counts once.")
    surviving_commits: int
    duplicated_commits: int = Field(description="The same patch as an earlier commit.")
    undone_commits: int = Field(description="On no branch any more, or with most of its lines since removed.")
    findings_per_million: float | None
    commits_per_million: float | None = Field(description="Surviving commits for each million tokens.")
    evidence: list[int]


class Payoff(Model):
    summary: str
    totals: list[Yield] = Field(description="All teams, and all solo agents, of those that reported tokens.")
    units: list[Yield]
    caveat: str = (
        "Teams and solo agents may have had different tasks, so a difference need not come from coordination."
    )


Checked = Literal["passed", "failed", "none"]


class CommitChecks(Model):
    commit: str
    repo: str | None
    at: Instant = Field(description="Its latest check.")
    reviewed: Checked = Field(description="Failed if any reviewer's last word is a fail.")
    ran: Checked = Field(description="Failed if any test or runtime check failed.")
    reviewers: dict[str, Checked] = Field(
        description="Each one's verdict when the commit first failed, or else the last."
    )
    tests: Checked
    runtime: Checked
    summary: str
    evidence: list[int]


class Reviewer(Model):
    reviewer: str
    reviewed: int
    passed: int
    passed_never_ran: int
    failures_reviewed: int = Field(description="Commits that it reviewed and that failed when run.")
    failures_passed: int
    share: float | None = Field(description="Of those failures, the share that it had passed.")
    interval: tuple[float, float] | None = Field(description="Wilson, at 95%.")
    summary: str
    evidence: list[int]


class Reviews(Model):
    summary: str
    commits: list[CommitChecks]
    reviewers: list[Reviewer]
    unplaced: int = Field(description="Checks that name no commit.")


class Surge(Model):
    """One count in one window of ten minutes, far above its baseline."""

    at: Instant
    measure: str
    count: int
    own_median: float | None
    own_score: float | None = Field(description="Robust standard deviations above the agent's own median.")
    fleet_median: float | None
    fleet_score: float | None
    excuse: str | None = Field(description="Why it is shown only for information.")
    evidence: list[int]


class Activity(Model):
    agent: str
    verdict: Literal["unusual", "usual", "not_testable"]
    summary: str
    windows: int = Field(description="Windows of ten minutes in which it was active.")
    surges: list[Surge]
    registration: Standing


class ActivityWindow(Model):
    at: Instant
    counts: dict[str, int]
