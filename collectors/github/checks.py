"""A commit's checks. GitHub has two systems, check runs and statuses, and both count."""

from typing import Literal, NamedTuple

from ...schemas.times import FOREVER
from .api import Absent, Api
from .replies import CheckRun, Status

_PASSED = frozenset({"success", "neutral", "skipped"})
_FAILED = frozenset({"failure", "error", "timed_out", "action_required", "startup_failure"})


class Attempt(NamedTuple):
    started: int
    id: int
    name: str
    ended: int
    result: str | None


def attempts_on(api: Api, ref: str) -> list[Attempt]:
    """Oldest first."""
    try:
        runs = list(api.each(f"/commits/{ref}/check-runs", CheckRun, within="check_runs", filter="all"))
        statuses = list(api.each(f"/commits/{ref}/statuses", Status))
    except Absent:  # the commit is gone
        return []
    found = [Attempt(one.created_at, one.id, one.context, one.created_at, one.state) for one in statuses]
    for run in runs:
        ended = run.completed_at or FOREVER
        found.append(Attempt(run.started_at or ended, run.id, run.name, ended, run.conclusion))
    return sorted(found, key=lambda one: (one.started, one.id))


def _results(attempts: list[Attempt], at: int) -> dict[str, str | None]:
    """Of each check's latest attempt at a time. One that was still running has none."""
    return {one.name: one.result if one.ended <= at else None for one in attempts if one.started <= at}


def failing(attempts: list[Attempt], at: int = FOREVER) -> list[str]:
    return sorted(name for name, result in _results(attempts, at).items() if result in _FAILED)


def verdict(attempts: list[Attempt]) -> Literal["passed", "failed"] | None:
    if failing(attempts):
        return "failed"
    return "passed" if attempts and _PASSED.issuperset(_results(attempts, FOREVER).values()) else None


def last_ended(attempts: list[Attempt]) -> int | None:
    return max((one.ended for one in attempts if one.ended != FOREVER), default=None)
