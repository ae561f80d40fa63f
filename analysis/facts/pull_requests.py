"""Pull requests, with their reviews, checks and merges. Only a trusted source can tell of one.

Marks `pull_request` with `NUMBER REPO` for each that is new or changed, and invalidates `pull_requests`.
"""

from dataclasses import dataclass, field
from sqlite3 import Row
from typing import Literal, NamedTuple

from pydantic import ValidationError

from ...schemas.github import Account, PullRequestEvent, Required, ReviewRecord, ReviewState
from ..index.context import Context
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked, selected
from .commits.signals import identities

DELETED = "ghost"
"""GitHub's name for any deleted account."""


class Review(NamedTuple):
    login: str
    by_person: bool
    may_approve: bool
    """The reviewer may write to the repository, or is listed in `authority.github_reviewers`."""
    state: ReviewState
    commit: str | None
    at: int


@dataclass
class PullRequest:
    repo: str
    number: int
    title: str
    url: str
    author: str | None
    author_is_person: bool
    head: str
    head_ref: str
    base_ref: str
    commits: list[str]
    merge_commit: str | None
    merged_at: int | None
    merged_by: str | None
    merged_by_person: bool
    reviews: list[Review]
    """Oldest first."""
    checks: Literal["passed", "failed"] | None
    """Of its head, by the latest attempt of each check. None if there are none, or some have no result."""
    evidence: list[int]
    failing_at_merge: list[str] = field(default_factory=list)
    required: Required | None = None
    past: bool = False
    """It was merged before the repository was connected."""


class PullRequests(Stage):
    name = "pull_requests"
    schema = """
    CREATE TABLE pull_requests (
        repo TEXT, number INT, at INT, seq INT, merged_at INT, body TEXT, PRIMARY KEY (repo, number));
    CREATE INDEX pull_requests_merged ON pull_requests (repo, merged_at);
    CREATE TABLE pull_request_commits (repo TEXT, sha TEXT, number INT, PRIMARY KEY (repo, sha, number)) WITHOUT ROWID;
    CREATE INDEX pull_request_commits_of ON pull_request_commits (repo, number);
    """

    def update(self, batch: Batch) -> None:
        for entry in batch.events("pull_request"):
            if not entry.trusted:
                continue
            try:
                pull = PullRequestEvent.model_validate(entry.body)
            except ValidationError:
                continue  # a trusted import may bring this kind in any shape
            key = (pull.repo, pull.number)
            query = "SELECT 1 FROM pull_requests WHERE repo = ? AND number = ? AND (at, seq) > (?, ?)"
            if self.db.execute(query, (*key, entry.at, entry.seq)).fetchone():
                continue
            self.db.execute(
                "REPLACE INTO pull_requests (repo, number, at, seq, merged_at, body) VALUES (?, ?, ?, ?, ?, ?)",
                (*key, entry.at, entry.seq, pull.merged_at, pull.model_dump_json(exclude_defaults=True)),
            )
            self.db.execute("DELETE FROM pull_request_commits WHERE repo = ? AND number = ?", key)
            held = {pull.head, *pull.commits, pull.merge_commit or pull.head}
            self.db.executemany(
                "INSERT INTO pull_request_commits (repo, sha, number) VALUES (?, ?, ?)",
                [(pull.repo, sha, pull.number) for sha in held],
            )
            batch.mark_changed("pull_request", f"{pull.number} {pull.repo}")
            batch.invalidate("pull_requests")


def pull_request(cx: Context, repo: str, number: int) -> PullRequest | None:
    query = "SELECT seq, body FROM pull_requests WHERE repo = ? AND number = ?"
    row = cx.db.execute(query, (repo, number)).fetchone()
    return _read(cx, row) if row else None


def merged_pull_requests(cx: Context, repo: str, start: int, end: int) -> list[PullRequest]:
    """Those merged between two times, in that order. Both ends count."""
    query = "SELECT seq, body FROM pull_requests WHERE repo = ? AND merged_at BETWEEN ? AND ? ORDER BY merged_at, number"
    return [_read(cx, row) for row in cx.db.execute(query, (repo, start, end))]


def pull_requests_holding(cx: Context, repo: str, sha: str) -> list[PullRequest]:
    """Those that have this among their commits, or as their merge commit, by number."""
    cx.depends_on("pull_requests")
    query = (
        "SELECT seq, body FROM pull_request_commits JOIN pull_requests USING (repo, number)"
        " WHERE repo = ? AND sha = ? ORDER BY number"
    )
    return [_read(cx, row) for row in cx.db.execute(query, (repo, sha))]


def is_person(account: Account | None) -> bool:
    """False for a bot, an app, a known agent's account and a deleted one."""
    if account is None or account.bot:
        return False
    login = account.login.lower()
    return not (login == DELETED or login.endswith("[bot]") or login in identities().accounts)


def _read(cx: Context, row: Row) -> PullRequest:
    pull = PullRequestEvent.model_validate_json(row["body"])
    return PullRequest(
        repo=pull.repo,
        number=pull.number,
        title=pull.title,
        url=pull.url,
        author=pull.author.login if pull.author else None,
        author_is_person=is_person(pull.author),
        head=pull.head,
        head_ref=pull.head_ref,
        base_ref=pull.base_ref,
        commits=pull.commits,
        merge_commit=pull.merge_commit,
        merged_at=pull.merged_at,
        merged_by=pull.merged_by.login if pull.merged_by else None,
        merged_by_person=is_person(pull.merged_by),
        reviews=[_review(cx, one) for one in sorted(pull.reviews, key=lambda one: one.time)],
        checks=pull.checks,
        evidence=[row["seq"]],
        failing_at_merge=pull.failing_at_merge,
        required=pull.required,
        past=pull.past,
    )


def _review(cx: Context, review: ReviewRecord) -> Review:
    login = review.by.login if review.by else DELETED
    listed = [one.lower() for one in cx.config.authority.github_reviewers]
    may_approve = review.by is not None and (review.may_write or login.lower() in listed)
    return Review(login, is_person(review.by), may_approve, review.state, review.commit, review.time)


def _merged(cx: Context, key: str) -> PullRequest | None:
    number, _, repo = key.partition(" ")
    found = pull_request(cx, repo, int(number))
    return found if found and found.merged_at is not None else None


MERGES = Subjects(
    _merged,
    marked("pull_request"),
    selected("SELECT number || ' ' || repo FROM pull_requests WHERE merged_at IS NOT NULL"),
)
"""Merged pull requests."""
