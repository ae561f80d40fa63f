"""Who wrote the commits of a landing, and whether their content was tested."""

from typing import NamedTuple

from ...analysis.facts.commits import Commit
from ...analysis.facts.commits.reading import paths_of
from ...analysis.facts.commits.signals import identities, is_bot
from ...analysis.facts.commits.writers import Authorship, authorship
from ...analysis.facts.people import canonical, person_of
from ...analysis.facts.pull_requests import PullRequest
from ...analysis.facts.statements.runs import is_prose
from ...analysis.facts.tested import tested
from ...analysis.index.context import Context
from ...analysis.parsing.wording import distinct
from ...analysis.studies.measures.reviews import check_verdicts_of
from ...schemas.audit import Tests


class Work(NamedTuple):
    """One commit, with who is behind it."""

    commit: Commit
    written: Authorship
    sessions: list[str]
    """Each at the top of its tree, the writer's first."""
    persons: list[str]

    @classmethod
    def of(cls, cx: Context, commit: Commit) -> "Work":
        written = authorship(cx, commit)
        own = distinct([written.writer.session, *(share.session for share in written.shares)])
        sessions = distinct(cx.parties.lineage(one)[-1] for one in own if cx.parties.session(one))
        persons = distinct([*(person_of(cx, one) for one in sessions), author_of(cx, commit)])
        return cls(commit, written, sessions, persons)

    @property
    def by_agent(self) -> bool:
        return bool(self.written.writer.agent or self.written.shares)

    def agents(self, cx: Context) -> list[str | None]:
        shares = self.written.shares
        return [self.written.writer.agent, *(cx.parties.name(one.agent, one.session) for one in shares)]


def author_of(cx: Context, commit: Commit) -> str | None:
    """None if the author is an agent or a bot."""
    name, email = commit.author, commit.author_email
    if is_bot(name, email) or identities().of_address("", name, email) or name == commit.attribution.agent:
        return None
    return canonical(cx, name, email) or email or None


class TestRecord(NamedTuple):
    tests: Tests
    how: str
    evidence: tuple[int, ...] = ()


def tests_of(cx: Context, works: list[Work], ends: list[Commit], pull: PullRequest | None) -> TestRecord:
    """`ends` are the commits that hold the whole of the change. Checks on them outweigh a session's own run."""
    if pull and (pull.checks or pull.failing_at_merge):
        result = "failed" if pull.failing_at_merge else pull.checks or "failed"
        return TestRecord(result, f"the checks of pull request #{pull.number} {result}")
    for commit in ends:
        checks = check_verdicts_of(cx, commit.repo, commit.commit)
        if checks and checks.ran in ("passed", "failed"):
            how = f"the checks reported for {commit.short} {checks.ran}"
            return TestRecord(checks.ran, how, tuple(checks.evidence))
    later: Commit | None = None
    if any(work.sessions or work.written.writer.agent for work in works):
        for work in reversed(works):
            paths = paths_of(cx, work.commit)
            if (not paths and work.commit.is_merge) or (paths and all(map(is_prose, paths))):
                continue
            if found := tested(cx, work.commit, work.written):
                evidence = (found.run.evidence,)
                if later:
                    return TestRecord(
                        "stale",
                        f"tests ran for {work.commit.short}, and none for the later {later.short}",
                        evidence,
                    )
                result: Tests = (
                    "passed" if found.run.result == "pass" else "failed" if found.run.result else "ran"
                )
                return TestRecord(result if found.stale_by is None else "stale", found.sentence, evidence)
            later = later or work.commit
        if later is None:
            return TestRecord("no_code", "it changes only prose")
    return TestRecord("none", "no run is on record")
