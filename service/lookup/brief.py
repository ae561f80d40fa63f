"""The five lines with which a case file opens: asked, written, tested, reviewed and landed."""

from ...analysis.facts.commits import Commit
from ...analysis.facts.commits.refs import default_branch
from ...analysis.facts.commits.writers import Authorship
from ...analysis.facts.people import person_of
from ...analysis.facts.prompts import Prompt, gist_of
from ...analysis.facts.tested import tested
from ...analysis.index.context import Context
from ...analysis.parsing.wording import distinct, grouped
from ...schemas.audit import LandingRow
from ...schemas.commits import Brief
from ...schemas.measures import CommitChecks
from ...schemas.times import iso
from ...schemas.wording import counted, listed


def brief(
    cx: Context,
    commit: Commit,
    written: Authorship,
    prompts: list[Prompt],
    checks: CommitChecks | None,
    landing: LandingRow | None,
) -> Brief:
    is_whole = landing is not None and commit.is_merge and landing.commit == commit.commit
    return Brief(
        session=prompts[0].session if prompts else None,
        asked=_asked(bool(written.writer.session or (is_whole and landing and landing.sessions)), prompts),
        written=_brought_in(landing) if landing and is_whole else _written(cx, commit, written),
        tested=landing.tests_how if landing and is_whole else _tested(cx, commit, written, checks),
        reviewed=_reviewed(checks, landing),
        landed=_landed(cx, commit, landing),
    )


def _brought_in(landing: LandingRow) -> str:
    commits = f"it brings in {counted(len(landing.commits) - 1, 'commit')}"
    people = f", from {listed(landing.persons)}" if landing.persons else ""
    if not landing.agents:
        return f"{commits}{people}, by no agent on record"
    return f"{commits}{people}; {landing.agent_commits:,} by {listed(landing.agents)}"


def _asked(has_session: bool, prompts: list[Prompt]) -> str:
    if not prompts:
        return "no prompt of that session is on record" if has_session else "no session is on record"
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
    said = [(found := tested(cx, commit, written)) and found.sentence]
    if checks and checks.ran in ("passed", "failed"):
        said.append(f"the checks reported for this commit {checks.ran}")
    return "; ".join(distinct(said)) or "no run is on record"


def _reviewed(checks: CommitChecks | None, landing: LandingRow | None) -> str:
    verdicts = grouped(checks.reviewers, checks.reviewers.__getitem__) if checks else {}
    if landing and landing.reviewers:
        verdicts = {"approved": landing.reviewers} | {
            word: names for word, names in verdicts.items() if word != "passed"
        }
    said = "; ".join(f"{verdict} by {listed(names)}" for verdict, names in verdicts.items())
    return said or "no review is on record"


def _landed(cx: Context, commit: Commit, landing: LandingRow | None) -> str:
    if landing is None:
        branch = default_branch(cx, commit.repo)
        return f"not seen on {branch}" if branch else "the default branch is not known"
    ways = [f"on {landing.branch}"]
    if commit.commit not in landing.commits:
        ways.append(f"as {landing.commit[:10]}" if landing.way != "merge" else "in a later form")
    if landing.pull_request:
        ways.append(f"by pull request #{landing.pull_request}")
    elif landing.way == "merge" and landing.commit != commit.commit:
        ways.append(f"by the merge {landing.commit[:10]}")
    return f"{', '.join(ways)}, {iso(landing.landed_at)[:10]}; {landing.oversight_how}"
