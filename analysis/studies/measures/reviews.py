"""Review against runtime: for each commit, what was said of it apart from what it did."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from ....schemas.measures import Checked, CommitChecks, Reviewer, Reviews
from ....schemas.times import FOREVER
from ...index.context import SAME_REPO, Context, same_repo
from .checks import STEM
from .shares import wilson

_UNNAMED = "(unnamed)"
_IN_SPAN = f"at BETWEEN coalesce(:since, -{FOREVER}) AND coalesce(:until, {FOREVER}) AND {SAME_REPO}"
_WORDS: dict[bool | None, Checked] = {True: "passed", False: "failed", None: "none"}
_COLUMNS = "stem, sha, repo, at, seq, what, passed, who"


@dataclass(slots=True)
class _Record:
    """One commit's checks, taken in order of time."""

    sha: str
    repo: str | None
    at: int = 0
    runs: dict[str, bool] = field(default_factory=dict)
    failure: int | None = None
    latest: dict[str, bool] = field(default_factory=dict)
    held: dict[str, tuple[bool, int]] = field(default_factory=dict)
    """Each reviewer's verdict and its `seq` when the commit first failed. Hindsight does not change it."""
    evidence: list[int] = field(default_factory=list)

    def take(self, at: int, seq: int, what: str, passed: bool, who: str) -> None:
        self.at = at
        self.evidence.append(seq)
        if what == "review":
            self.latest[who] = passed
            if self.failure is None or who not in self.held:
                self.held[who] = passed, seq
        else:
            self.runs[what] = passed and self.runs.get(what, True)
            if not passed and self.failure is None:
                self.failure = seq

    def checks(self) -> CommitChecks:
        reviewed = _WORDS[all(self.latest.values()) if self.latest else None]
        ran = _WORDS[all(self.runs.values()) if self.runs else None]
        passers = ", ".join(who for who, (passed, _) in self.held.items() if passed)
        review = {
            "passed": "It passed review",
            "failed": "It failed review",
            "none": "No review is on record",
        }[reviewed]
        run = {"passed": "it ran and passed", "failed": "it failed when run", "none": "no run is on record"}[
            ran
        ]
        return CommitChecks(
            commit=self.sha,
            repo=self.repo,
            at=self.at,
            reviewed=reviewed,
            ran=ran,
            reviewers={who: _WORDS[passed] for who, (passed, _) in self.held.items()},
            tests=_WORDS[self.runs.get("test")],
            runtime=_WORDS[self.runs.get("runtime")],
            summary=f"It failed when run, and {passers} had passed it."
            if passers and ran == "failed"
            else f"{review}, and {run}.",
            evidence=sorted({*self.evidence[-20:], *([] if self.failure is None else [self.failure])}),
        )


def check_verdicts_of(cx: Context, repo: str | None, sha: str) -> CommitChecks | None:
    """One commit's reviews and runs, or None if it has neither."""
    query = f"SELECT {_COLUMNS} FROM check_verdicts WHERE stem = :stem AND {SAME_REPO} ORDER BY at, seq"
    if not (rows := cx.db.execute(query, {"stem": sha[:STEM], "repo": repo}).fetchall()):
        return None
    found = _records(cx, rows)
    return next(
        (record.checks() for record in found if sha.startswith(record.sha) or record.sha.startswith(sha)),
        None,
    )


def reviews(cx: Context, filters: dict[str, Any], limit: int | None, offset: int) -> Reviews:
    """Over the commits with a check in the span, and all their checks.

    `limit` cuts only the list of commits.
    """
    rows = cx.db.execute(
        f"SELECT {_COLUMNS} FROM check_verdicts WHERE stem IN (SELECT stem FROM check_verdicts "
        f"WHERE {_IN_SPAN})"
        f" AND {SAME_REPO} ORDER BY stem, at, seq",
        filters,
    )
    agent = filters["agent"]
    records = [one for _, same in groupby(rows, itemgetter(0)) for one in _records(cx, list(same))]
    records = sorted(
        (one for one in records if agent is None or agent in one.held), key=lambda one: (-one.at, one.sha)
    )
    by_reviewer = defaultdict(list)
    for record in records:
        for who in record.held.keys() if agent is None else [agent]:
            by_reviewer[who].append(record)
    unplaced = cx.db.execute(
        f"SELECT count(*) FROM check_verdicts WHERE stem IS NULL AND {_IN_SPAN}", filters
    ).fetchone()[0]
    return Reviews(
        summary=_summary(records, unplaced),
        commits=[record.checks() for record in records[offset:][:limit]],
        reviewers=[_reviewer(who, theirs) for who, theirs in sorted(by_reviewer.items())],
        unplaced=unplaced,
    )


def _records(cx: Context, rows: list[Any]) -> list[_Record]:
    """A short hash, or a check with no repository, joins the one commit that it can mean."""
    homes: dict[tuple[str, str | None], _Record] = {}
    records: list[_Record] = []
    for sha, repo in sorted(
        {row[1:3] for row in rows}, key=lambda key: (-len(key[0]), key[1] is None, key[0], key[1])
    ):
        meant = [record for record in records if record.sha.startswith(sha) and same_repo(record.repo, repo)]
        if len(meant) != 1:
            records += (meant := [_Record(sha, repo)])
        homes[sha, repo] = meant[0]
        meant[0].repo = meant[0].repo or repo
    for _, sha, repo, at, seq, what, passed, who in rows:
        reviewer = cx.parties.resolve(who) if who and what == "review" else _UNNAMED
        homes[sha, repo].take(at, seq, what, bool(passed), reviewer)
    return records


def _reviewer(who: str, records: list[_Record]) -> Reviewer:
    passed = [record for record in records if record.held[who][0]]
    failures = sum(record.failure is not None for record in records)
    missed = [record for record in passed if record.failure is not None]
    interval = wilson(len(missed), failures, digits=3) if failures else None
    summary = "Not testable: no commit that it reviewed failed when run."
    if interval:
        summary = (
            f"It had passed {len(missed)} of the {failures} that failed when run: "
            f"{len(missed) / failures:.0%} ({interval[0]:.0%} to {interval[1]:.0%})."
        )
    return Reviewer(
        reviewer=who,
        reviewed=len(records),
        passed=len(passed),
        passed_never_ran=sum(not record.runs for record in passed),
        failures_reviewed=failures,
        failures_passed=len(missed),
        share=round(len(missed) / failures, 3) if failures else None,
        interval=interval,
        summary=summary,
        evidence=sorted(seq for record in missed[:10] for seq in (record.held[who][1], record.failure or 0)),
    )


def _summary(records: list[_Record], unplaced: int) -> str:
    loose = f" Checks that name no commit, and are left out: {unplaced}." if unplaced else ""
    if not records:
        return f"Not testable: no review or run of a commit is on record.{loose}"
    failed = [record for record in records if record.failure is not None]
    missed = sum(any(passed for passed, _ in record.held.values()) for record in failed)
    return (
        f"Commits with a check: {len(records)}. Reviewed: {sum(bool(record.held) for record in records)}. "
        f"Ran: {sum(bool(record.runs) for record in records)}. Failed when run: {len(failed)}, "
        f"of which a reviewer had passed {missed}.{loose}"
    )
