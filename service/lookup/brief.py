"""The five lines with which a case file opens: asked, written, tested, reviewed and landed."""

from ...analysis.facts.commits import Commit, equivalents
from ...analysis.facts.commits.landings import landing_of, pull_request_of
from ...analysis.facts.commits.refs import default_branch
from ...analysis.facts.commits.writers import Authorship
from ...analysis.facts.people import person_of
from ...analysis.facts.prompts import Prompt, gist_of
from ...analysis.facts.statements.runs import CheckRun, last_edit_at, runs_of_tests
from ...analysis.index.context import Context
from ...analysis.parsing.runs import IN_A_HOOK
from ...analysis.parsing.wording import distinct, excerpt, grouped, listed
from ...schemas.commits import Brief
from ...schemas.findings import Attribution
from ...schemas.measures import CommitChecks
from ...schemas.times import HOUR, MINUTE, SECOND, describe, iso

_HOOKS_TAKE = 2 * MINUTE
"""Tests that a commit's hooks run are reported when its call ends."""


def brief(
    cx: Context, commit: Commit, written: Authorship, prompts: list[Prompt], checks: CommitChecks | None
) -> Brief:
    return Brief(
        asked=_asked(written.writer, prompts),
        written=_written(cx, commit, written),
        tested=_tested(cx, commit, written, checks),
        reviewed=_reviewed(checks),
        landed=_landed(cx, commit),
    )


def _asked(writer: Attribution, prompts: list[Prompt]) -> str:
    if not prompts:
        return "no prompt of that session is on record" if writer.session else "no session is on record"
    first, more = prompts[0], len(prompts) - 1
    said = f"“{gist_of(first.turn, 240)}”" + (
        f", then “{gist_of(first.go_ahead, 60)}”" if first.go_ahead else ""
    )
    return said + (f" (and {more} more {'prompt' if more == 1 else 'prompts'})" if more else "")


def _written(cx: Context, commit: Commit, written: Authorship) -> str:
    writer = written.writer
    if not writer.agent:
        return f"by no agent on record; its author is {commit.author or commit.author_email}"
    person = person_of(cx, writer.session)
    who = (
        ("in part by " if writer.confidence == "partial" else "by ")
        + writer.agent
        + (f", run by {person}" if person else "")
    )
    others = distinct(
        [*(cx.parties.name(share.agent, share.session) for share in written.shares), *commit.cowriters]
    )
    if others := [other for other in others if other != writer.agent]:
        who += f", with {listed(others)}"
    return f"{who} ({writer.confidence})"


def _tested(cx: Context, commit: Commit, written: Authorship, checks: CommitChecks | None) -> str:
    said = [_session_tests(cx, commit, written)]
    if checks and checks.ran in ("passed", "failed"):
        said.append(f"the checks reported for this commit {checks.ran}")
    return "; ".join(distinct(said)) or "no run is on record"


def _session_tests(cx: Context, commit: Commit, written: Authorship) -> str | None:
    parties = distinct(
        [written.writer.agent, *(cx.parties.name(one.agent, one.session) for one in written.shares)]
    )
    edits = [at for share in written.shares for at, _, _ in share.edits]
    made = max([commit.authored_at or commit.claimed, *edits])
    start = min(edits, default=made - 2 * HOUR)
    runs = [run for party in parties for run in runs_of_tests(cx, party, start, made + _HOOKS_TAKE)]
    # A run that ends after the commit counts only if it is the commit's own, as a hook's is.
    runs = [run for run in runs if run.at <= made + SECOND or run.seq in commit.committer.evidence]
    # A change to prose, such as a changelog, calls for no new run.
    changes = (last_edit_at(cx, party, start, max(edits, default=made)) for party in parties)
    last_edit = max(filter(None, changes), default=start)
    after = [run for run in runs if run.at >= last_edit]
    if run := max(
        [run for run in after if run.result] or after or runs, key=lambda run: (run.at, run.seq), default=None
    ):
        result = {"pass": "passed", "fail": "failed", None: "ran, with no result on record,"}[run.result]
        when = (
            "after the last edit"
            if after
            else f"{describe(last_edit - run.at)} before the last edit, and no tests ran since"
        )
        return f"{_shown(run)} {result} {when}"
    return None


def _shown(run: CheckRun) -> str:
    if run.command == IN_A_HOOK:
        return "the tests in git's hook"
    command = f"`{excerpt(run.command, 60)}`" if run.command else run.what
    return f"{command} (some of the tests)" if run.narrow else command


def _reviewed(checks: CommitChecks | None) -> str:
    verdicts = grouped(checks.reviewers, checks.reviewers.__getitem__) if checks else {}
    return (
        "; ".join(f"{verdict} by {listed(names)}" for verdict, names in verdicts.items())
        or "no review is on record"
    )


def _landed(cx: Context, commit: Commit) -> str:
    if (branch := default_branch(cx, commit.repo)) is None:
        return "the default branch is not known"
    for form in [commit, *equivalents(cx, commit)[::-1][:10]]:
        if landing := landing_of(cx, form):
            ways = [f"as {form.short}"] if form is not commit else []
            if number := pull_request_of(landing):
                ways.append(f"by pull request #{number}")
            elif landing.seq != form.seq:
                ways.append(f"by the merge {landing.short}")
            return ", ".join([f"on {branch}", *ways, iso(landing.claimed)[:10]])
    return f"not seen on {branch}"
