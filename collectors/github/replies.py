"""The parts of GitHub's replies and deliveries that are read."""

from typing import Annotated

from pydantic import BaseModel, Field

from ...schemas.fields import Instant, Lower
from ...schemas.git_checks import Hash
from ...schemas.github import Account


class User(BaseModel):
    login: str
    type: str = "User"


def account(user: User | None) -> Account | None:
    """GitHub gives no user once the account is deleted."""
    return user and Account(login=user.login, bot=user.type == "Bot")


class Repository(BaseModel):
    full_name: str
    private: bool = False
    default_branch: str = ""


class Review(BaseModel):
    id: int
    user: User | None = None
    state: Annotated[str, Lower]
    commit_id: str | None = Field(default=None, pattern=r"^[0-9a-f]{40,64}$")
    submitted_at: str | None = None
    author_association: str = "NONE"
    html_url: str | None = None

    @property
    def login(self) -> str:
        return self.user.login if self.user else "ghost"


class Numbered(BaseModel):
    number: int


class ListedPull(Numbered):
    updated_at: Instant
    merged_at: Instant | None = None


class Commit(BaseModel):
    sha: Hash


class Tip(Commit):
    ref: str


class Pull(ListedPull):
    state: str
    title: str
    html_url: str
    user: User | None = None
    head: Tip
    base: Tip
    merge_commit_sha: str | None = None
    """Until the merge, it is that of a trial merge."""
    merged_by: User | None = None


class DismissedReview(BaseModel):
    review_id: int
    state: Annotated[str, Lower]


class IssueEvent(BaseModel):
    created_at: str | None = None
    dismissed_review: DismissedReview | None = None


class Permission(BaseModel):
    permission: str


class CheckRun(BaseModel):
    id: int
    name: str
    conclusion: str | None = None
    started_at: Instant | None = None
    completed_at: Instant | None = None


class Status(BaseModel):
    id: int
    context: str
    state: str
    created_at: Instant


class Activity(BaseModel):
    id: int
    before: str
    after: str
    ref: str
    timestamp: Instant
    activity_type: str
    actor: User | None = None


class Context(BaseModel):
    context: str


class Demands(BaseModel):
    """Of a ruleset's rule, or of one part of a branch's protection."""

    required_approving_review_count: int = 0
    required_status_checks: list[Context] = []
    contexts: list[str] = []
    enforcement_level: str | None = None


class Rule(BaseModel):
    parameters: Demands | None = None


class Protection(BaseModel):
    required_status_checks: Demands | None = None
    required_pull_request_reviews: Demands | None = None


class Branch(BaseModel):
    protection: Protection | None = None
