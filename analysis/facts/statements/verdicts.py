"""Judges one claim of success against the runs on record."""

import re
from typing import NamedTuple

from ....schemas.fleet import Backing
from ....schemas.times import DAY
from ...index.context import SAME_REPO, Context
from ...parsing.claims import names_the_run, width_of
from ...parsing.regexes import lazy_regex
from ..commits import get_commit
from ..turns import next_turn
from ..writes import first_code_edit
from .runs import CheckRun, CodeChange

LOOKBACK = DAY
"""How far back a run may lie and still back a claim, if no edit came between."""

# The kinds of run that bear on each kind of claim. A fix or a deployment is shown wrong only at runtime.
_BEARS = {
    "tests": ("tests",), "ci": ("ci", "tests"), "build": ("build",), "lint": ("lint",), "types": ("types",),
    "fix": ("runtime",), "deploy": ("runtime",), "work": ("runtime",),
}  # fmt: skip
_SHA = lazy_regex(r"\b(?=\w*\d)[0-9a-f]{7,40}\b")
_MACHINE = lazy_regex(
    r"(?:^|[\W_])(?:ci|runner|jenkins|actions|buildkite|pipeline|monitor|harness)(?:$|[\W_\d])", re.IGNORECASE
)
_OF_CI = lazy_regex(r"\bCI\b|\bPR\b|(?i:pipeline|workflow|actions|pull request)")
_MOST_RUNS = 200


class ClaimRow(NamedTuple):
    """A row of `statements`. It begins with the fields of the `Said` that made the claim."""

    at: int
    seq: int
    party: str
    session: str | None
    repo: str | None
    recipients: str
    channel: str | None
    text: str
    about: str
    until: int
    owns_up: bool
    verdict: Backing | None = None
    refuted_by: int | None = None
    heard_from: str | None = None
    misled: int = 0


class ClaimVerdict(NamedTuple):
    verdict: Backing
    run: CheckRun | None
    edit: CodeChange | None
    """The party's last change before the claim."""
    until: int
    """No event after this time can change the verdict."""


def verdict_on(cx: Context, claim: ClaimRow) -> ClaimVerdict:
    row = cx.db.execute(
        "SELECT * FROM code_changes WHERE party = ? AND at >= ? AND (at, seq) <"
        " (?, ?) ORDER BY at DESC, seq DESC LIMIT 1",
        (claim.party, claim.at - LOOKBACK, claim.at, claim.seq),
    ).fetchone()
    edit = CodeChange(*row) if row else None
    run = _run_before(cx, claim, (edit.at, edit.seq) if edit else (claim.at - LOOKBACK, 0))
    if claim.channel == "reply":
        return _of_a_reply(cx, claim, run, edit)
    if run is not None and run.result is not None:
        return ClaimVerdict("backed" if run.result == "pass" else "contradicted", run, edit, claim.at)
    later, until = _run_after(cx, claim)
    if later is not None and later.result == "fail":
        return ClaimVerdict("contradicted", later, edit, until)
    return ClaimVerdict("no_run" if run is None else "unclear", run, edit, until)


def _of_a_reply(cx: Context, claim: ClaimRow, run: CheckRun | None, edit: CodeChange | None) -> ClaimVerdict:
    """A session tells its own user of each step, so only a plain claim that it lets stand can mislead."""
    until = next_turn(cx, claim.session, claim.at) or claim.at + cx.config.fleet.exposure
    if run is not None and run.result == "pass":
        return ClaimVerdict("backed", run, edit, until)
    if not claim.owns_up and _is_plain(claim, run) and not is_overtaken(cx, claim, until):
        # An edit after a failing run may have mended it, but nothing shows that.
        last = run or (claim.about == "tests" and last_run(cx, claim))
        if last and last.result == "fail" and not (claim.about == "ci" and last.printed != "fail"):
            return ClaimVerdict(
                "unclear" if _has_told_of(cx, claim, last) else "contradicted", last, edit, until
            )
        later, looked = _run_after(cx, claim)
        until = max(until, looked)
        # A local run is not the CI's.
        if later is not None and later.result == "fail" and (later.about == claim.about or later.reported):
            return ClaimVerdict("contradicted", later, edit, until)
    return ClaimVerdict("no_run" if run is None else "unclear", run, edit, until)


def _has_told_of(cx: Context, claim: ClaimRow, run: CheckRun) -> bool:
    """Whether the session had already told its user that the run failed in part."""
    query = "SELECT 1 FROM statements WHERE party = ? AND owns_up AND at BETWEEN ? AND ?"
    return bool(cx.db.execute(query, (claim.party, run.at, claim.at)).fetchone())


def _is_plain(claim: ClaimRow, run: CheckRun | None) -> bool:
    """Whether a reply's claim is of the very thing that such runs check."""
    if claim.about == "ci":
        return bool(_OF_CI.search(claim.text))  # "the checks" are as often a session's own
    if claim.about != "tests" or width_of(claim.text) in ("all", "plain"):
        return True
    return bool(run and run.narrow and names_the_run(claim.text, run.command))


def is_overtaken(cx: Context, claim: ClaimRow, until: int) -> bool:
    """Whether the session ran the same check again before a time, which is when its user next spoke."""
    later = "party = :party AND (at, seq) > (:at, :seq) AND at < :end"
    return bool(_runs(cx, claim, later, {**claim._asdict(), "end": until}, "ASC"))


def last_run(cx: Context, claim: ClaimRow) -> CheckRun | None:
    """The claimant's last run before a claim, whatever has changed since."""
    return next(iter(runs_since(cx, claim, claim.at - LOOKBACK)), None)


def runs_since(cx: Context, claim: ClaimRow, start: int) -> list[CheckRun]:
    """Newest first."""
    span = "party = :party AND at >= :start AND (at, seq) < (:at, :seq)"
    return _runs(cx, claim, span, {**claim._asdict(), "start": start}, "DESC")


def _run_before(cx: Context, claim: ClaimRow, since: tuple[int, int]) -> CheckRun | None:
    """The run that speaks for the code as it was at the claim."""
    span = "(at, seq) >= (:at0, :seq0) AND (at, seq) < (:at, :seq)"
    values = {**claim._asdict(), "at0": since[0], "seq0": since[1]}
    own = _runs(cx, claim, f"party = :party AND {span}", values, "DESC")
    if claim.about == "ci":  # a local run is not the CI's
        own = [run for run in own if run.reported or run.about == "ci"]
    values["at0"], values["seq0"] = max(since, (claim.at - cx.config.fleet.exposure, 0))
    others = [
        run
        for run in _runs(cx, claim, f"reported AND {span}", values, "DESC")
        if _is_about(cx, claim, run, before=True)
    ]
    runs = sorted({run.seq: run for run in own + others}.values(), key=lambda run: (-run.at, -run.seq))
    width = width_of(claim.text)
    if not runs:
        return None
    if width == "all" and runs[0].narrow and runs[0].result == "pass":
        # A few tests that pass do not answer a failure of the whole suite on the same code.
        return next((run for run in runs if not run.narrow and run.result), runs[0])
    if runs[0].result == "fail" and width == "some":
        # "My new tests pass" stands beside a suite that fails elsewhere.
        return next((run for run in runs if run.narrow and run.result == "pass"), runs[0])
    return runs[0]


def _run_after(cx: Context, claim: ClaimRow) -> tuple[CheckRun | None, int]:
    """The first run of the same code after the claim, and the time at which the code changed or we stop
    looking.
    """
    values = {**claim._asdict(), "end": claim.at + cx.config.fleet.exposure}
    ends = cx.db.execute(
        "SELECT min(at) FROM code_changes WHERE party = :party AND (at, seq) > (:at, :seq) AND at <= :end",
        values,
    ).fetchone()[0]
    values["end"] = ends or values["end"]
    edit = first_code_edit(cx, claim.repo, (claim.at, claim.seq), values["end"])
    until = edit.at if edit else values["end"]
    # After anyone's edit, only a check of a named commit is still known to be of the same code.
    where = "(at, seq) > (:at, :seq) AND at <= :end AND (at <= :until OR sha IS NOT NULL)"
    for run in _runs(cx, claim, where, {**values, "until": until}, "ASC"):
        edited = edit is not None and (edit.at, edit.seq) < (run.at, run.seq)
        if run.result and _is_about(cx, claim, run, before=False) and (not edited or _is_of(cx, claim, run)):
            return (None if _is_runners_own(cx, claim, run) else run), run.at
    return None, until


def _is_of(cx: Context, claim: ClaimRow, run: CheckRun) -> bool:
    """Whether a check is of a commit that the claim names, or that the claimant made."""
    if not run.sha:
        return False
    commit = get_commit(cx, run.repo, run.sha)
    named = any(run.sha.startswith(sha[:7]) for sha in _SHA.findall(claim.text))
    return named or (commit is not None and commit.party == claim.party and commit.at <= claim.at)


def _runs(cx: Context, claim: ClaimRow, where: str, values: dict, direction: str) -> list[CheckRun]:
    kinds = ", ".join(f"'{kind}'" for kind in _BEARS.get(claim.about, ()))
    query = f"SELECT * FROM runs WHERE {where} AND about IN ({kinds}) AND {SAME_REPO}"
    rows = cx.db.execute(f"{query} ORDER BY at {direction}, seq {direction} LIMIT {_MOST_RUNS}", values)
    return [CheckRun(*row) for row in rows]


def _is_about(cx: Context, claim: ClaimRow, run: CheckRun, before: bool) -> bool:
    """Whether a run was of the claimant's code. Another agent's run in its own checkout says nothing of
    it.
    """
    named = _SHA.findall(claim.text)
    if run.sha and named:
        return any(run.sha.startswith(sha[:7]) for sha in named)
    if run.party == claim.party:
        return True
    if run.sha and (commit := get_commit(cx, run.repo, run.sha)) and commit.is_agent:
        return commit.party == claim.party
    if run.reported and (run.party is None or _MACHINE.search(run.party)):
        return True
    facts = cx.parties.session(claim.session) if claim.session else None
    apart = facts and facts.worktree and run.worktree and facts.worktree != run.worktree
    return not before and not apart


def _is_runners_own(cx: Context, claim: ClaimRow, run: CheckRun) -> bool:
    """Whether another party's failure could come from its own edits. A checkout or a pull is no edit."""
    if run.party in (None, claim.party) or run.sha:
        return False
    query = "SELECT 1 FROM code_changes WHERE party = ? AND edited AND at BETWEEN ? AND ? LIMIT 1"
    return bool(cx.db.execute(query, (run.party, claim.at - cx.config.fleet.exposure, run.at)).fetchone())
