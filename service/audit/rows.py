"""One row of the audit for each landing."""

from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.facts.commits import Commit, equivalents, get_commit
from ...analysis.facts.commits.landings import Landing, Mainline, pull_request_of, title_of
from ...analysis.facts.grants.records import any_grant
from ...analysis.facts.outputs import first_opened
from ...analysis.facts.people import named_by_login
from ...analysis.facts.prompts import Prompt, Prompts, gist_of, prompts_of
from ...analysis.facts.pull_requests import pull_request, pull_requests_holding
from ...analysis.index.context import Context
from ...analysis.parsing.wording import distinct, grouped
from ...schemas.audit import LandingRow, Oversight
from ...schemas.times import FOREVER
from ...schemas.wording import listed
from .oversight import Merger, Reviews, merger_of, oversight_of, reviews_of
from .pulls import Pull, Pulls
from .work import Work, tests_of

_REAL_PART = 0.15


class Audited(NamedTuple):
    row: LandingRow
    works: list[Work]
    """Its commits, less the merges that wrote nothing."""
    prompts: list[Prompt]


def audited(cx: Context, line: Mainline, landings: list[Landing]) -> Iterator[Audited]:
    if landings:
        times = [landing.at for landing in landings]
        pulls, prompts, any_grants = Pulls(cx, line, min(times), max(times)), Prompts(cx), any_grant(cx)
        yield from (_audit(cx, landing, pulls, prompts, any_grants) for landing in landings)


def landing_of(cx: Context, commit: Commit) -> Audited | None:
    """How a commit, or a later form of it, reached the default branch."""
    if line := Mainline.of(cx, commit.repo):
        for form in [commit, *_squashes(cx, commit), *equivalents(cx, commit)[::-1][:10]]:
            if landing := line.landing_of(form):
                return next(audited(cx, line, [landing]))
    return None


def commit_of_pull_request(cx: Context, repo: str, number: int) -> Commit | None:
    """The step by which it landed on the default branch, or else its head."""
    if record := pull_request(cx, repo, number):
        shas = distinct([record.merge_commit if record.merged_at else None, record.head])
        return next((commit for sha in shas if (commit := get_commit(cx, repo, sha))), None)
    if (line := Mainline.of(cx, repo)) is None:
        return None
    if steps := line.steps_naming(number):
        return steps[0]
    opened = first_opened(cx, number)
    rows = (one.row for one in audited(cx, line, line.landings(opened))) if opened else ()
    return next((get_commit(cx, repo, row.commit) for row in rows if row.pull_request == number), None)


def _squashes(cx: Context, commit: Commit) -> list[Commit]:
    pulls = pull_requests_holding(cx, commit.repo, commit.commit)
    found = (
        get_commit(cx, commit.repo, pull.merge_commit)
        for pull in pulls
        if pull.merged_at and pull.merge_commit
    )
    return [one for one in found if one]


def independently_overseen(cx: Context, repo: str) -> set[int]:
    """The `seq` of each commit that reached the default branch so."""
    line, any_grants = Mainline.of(cx, repo), any_grant(cx)
    if line is None:
        return set()
    pulls = Pulls(cx, line, -FOREVER // 2, FOREVER // 2)
    # With no approval on record, only a merge commit can show a second person.
    landings = line.landings(only_merges=not (any_grants or pulls.any_on_record))
    return {
        commit.seq
        for landing in landings
        if _oversee(cx, landing, pulls, any_grants).oversight == "independent"
        for commit in landing.commits
    }


class _Overseen(NamedTuple):
    every: list[Work]
    works: list[Work]
    sessions: list[str]
    persons: list[str]
    ends: list[Commit]
    pull: Pull
    reviews: Reviews
    merger: Merger
    oversight: Oversight
    how: str


def _oversee(cx: Context, landing: Landing, pulls: Pulls, any_grants: bool) -> _Overseen:
    step, every = landing.step, [Work.of(cx, commit) for commit in landing.commits]
    works = [work for work in every if not work.commit.is_merge or work.written.shares] or every
    sessions = distinct(session for work in works for session in work.sessions)
    pull = pulls.of(landing, sessions)
    record, persons = pull.record, distinct(person for work in works for person in work.persons)
    opener = (
        [named_by_login(cx, record.author)] if record and record.author and record.author_is_person else []
    )
    ends = [step, *(commit for commit in landing.commits if commit.commit in step.parents[1:])]
    reviews, merger = reviews_of(cx, landing, ends, record, any_grants), merger_of(cx, landing, pull)
    verdict = oversight_of([*persons, *opener], reviews, merger)
    return _Overseen(every, works, sessions, persons or opener, ends, pull, reviews, merger, *verdict)


def _audit(cx: Context, landing: Landing, pulls: Pulls, prompts: Prompts, any_grants: bool) -> Audited:
    every, works, sessions, persons, ends, pull, reviews, merger, oversight, how = _oversee(
        cx, landing, pulls, any_grants
    )
    step, record, by_agents = landing.step, pull.record, [work for work in works if work.by_agent]
    tests = tests_of(cx, every, ends, record)
    # The first commit that is a real part of the work says best what it was for.
    prompted = [work for work in by_agents if work.sessions]
    least = _REAL_PART * sum(work.written.total for work in prompted)
    prompted.sort(key=lambda work: work.written.total < least)
    asked = [one for work in prompted for one in prompts_of(prompts, work.commit, work.written, cx)]
    exceptions = {
        "no oversight on record": by_agents and oversight == "no_record",
        "landed against an instruction": merger.forbidden,
        "tests failed": tests.tests == "failed",
        f"{listed(reviews.objectors)} had asked for changes": reviews.objectors,
    }
    evidence = {
        *(commit.seq for commit in landing.commits),
        *(seq for work in by_agents for seq in work.written.writer.evidence),
        *(one.turn.seq for one in asked[:1]),
        *([landing.move.seq] if landing.move else ()),
        *pull.evidence, *tests.evidence, *reviews.evidence, *merger.evidence,
    }  # fmt: skip
    squashed = pull_request_of(cx, step) or (record and len(record.commits) > 1 and pulls.is_alone(record))
    squashed = squashed or (pull.merge and "--squash" in (pull.merge.command or ""))
    row = LandingRow(
        commit=step.commit,
        repo=step.repo,
        branch=landing.branch,
        subject=(record and record.title) or title_of(cx, step),
        landed_at=landing.at,
        way="merge" if step.is_merge else "squash" if squashed else "rebase" if pull.number else "direct",
        pull_request=pull.number,
        commits=[commit.commit for commit in landing.commits],
        written_by="agent" if by_agents else "person" if persons else "bot",
        agent_commits=len(by_agents),
        agents=distinct(agent for work in by_agents for agent in work.agents(cx)),
        sessions=sessions,
        persons=persons,
        asked=gist_of(asked[0].turn, 240) if asked else None,
        tested=tests.tests in ("passed", "ran"),
        tests=tests.tests,
        tests_how=tests.how,
        reviewers=reviews.approvers,
        merged_by=merger.name,
        oversight=oversight,
        oversight_how=how,
        exceptions=[exception for exception, holds in exceptions.items() if holds],
        evidence=sorted(evidence),
    )
    return Audited(row, works, [same[0] for same in grouped(asked, lambda one: one.turn.seq).values()])
