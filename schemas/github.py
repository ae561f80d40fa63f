"""What the GitHub reader is connected to, and what it records: `pull_request` and `forced_push` events."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from .fields import Instant

ReviewState = Literal["approved", "changes_requested", "commented", "dismissed"]


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Account(_Model):
    login: str
    bot: bool = False
    """GitHub says that it is an app or a bot."""


class ReviewRecord(_Model):
    by: Account | None = None
    """None once the account is deleted."""
    may_write: bool = False
    state: ReviewState
    commit: str | None = None
    time: Instant


class Required(_Model):
    """What the base branch demanded of a merge, as far as the token could see when the merge was first read."""

    reviews: int = 0
    checks: list[str] = []


class PullRequestEvent(_Model):
    """The whole of a pull request, as it stood when it was read. A later one replaces it."""

    repo: str
    number: int
    title: str = ""
    url: str = ""
    author: Account | None = None
    head: str
    head_ref: str = ""
    base_ref: str = ""
    commits: list[str] = []
    merge_commit: str | None = None
    merged_at: Instant | None = None
    merged_by: Account | None = None
    reviews: list[ReviewRecord] = []
    checks: Literal["passed", "failed"] | None = None
    failing_at_merge: list[str] = []
    required: Required | None = None
    past: bool = False
    """It was merged before the repository was connected."""


class ForcedPushEvent(_Model):
    repo: str
    branch: str
    before: str
    after: str
    by: Account | None = None
    default: bool = False
    """It is the repository's default branch."""
    past: bool = False
    """It was pushed before the repository was connected."""


class Connection(_Model):
    """A watched repository that the operator has connected to GitHub. It holds no token."""

    repo: str
    host: str
    name: str
    """`OWNER/NAME`."""
    token_file: str | None = None
    since: Instant
    """How far back history is read."""
    connected_at: Instant

    @property
    def source(self) -> str:
        return f"github:{self.repo}"
