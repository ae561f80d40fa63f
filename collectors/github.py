"""GitHub's `pull_request_review` webhook: an approval that is bound to the reviewed commit."""

import hmac
from hashlib import sha256
from typing import Annotated

from pydantic import BaseModel, Field

from ..schemas.config import Config
from ..schemas.events import Json
from ..schemas.fields import Lower

_MAY_APPROVE = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})


class _User(BaseModel):
    login: str
    type: str = "User"


class _Review(BaseModel):
    id: int
    user: _User
    state: Annotated[str, Lower]
    commit_id: str = Field(pattern=r"^[0-9a-f]{40,64}$")
    submitted_at: str | None = None
    author_association: str = "NONE"
    html_url: str | None = None


class _PullRequest(BaseModel):
    number: int


class _Repository(BaseModel):
    full_name: str


class ReviewDelivery(BaseModel):
    action: str
    review: _Review
    pull_request: _PullRequest
    repository: _Repository


def is_signed(body: bytes, signature: str, secret: bytes) -> bool:
    """`X-Hub-Signature-256` is the HMAC-SHA256 of the body as it was sent."""
    expected = f"sha256={hmac.new(secret, body, sha256).hexdigest()}"
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def review_events(delivery: ReviewDelivery, config: Config) -> list[Json]:
    """A reviewer has one grant for each pull request, which a dismissal or a request for changes ends."""
    review, place = delivery.review, f"{delivery.repository.full_name}#{delivery.pull_request.number}"
    state = {"dismissed": "dismissed", "submitted": review.state}.get(delivery.action)
    if state not in ("approved", "changes_requested", "dismissed"):
        return []
    name = delivery.repository.full_name.rpartition("/")[2]
    common = {"repo": name if config.repo(name) else None, "commit": review.commit_id, "url": review.html_url}
    events: list[Json] = []
    if state != "dismissed":
        outcome = "pass" if state == "approved" else "fail"
        check = {"kind": "check", "what": "review", "outcome": outcome, "reviewer": review.user.login}
        events.append({**check, **common, "id": f"check:{review.id}", "time": review.submitted_at})
    if _may_approve(review, config):
        approval = {"kind": "approval", "id": f"{state}:{review.id}", "grant": f"{place}:{review.user.login}"}
        approval |= {"origin": "human", "issuer": review.user.login, **common}
        if state == "approved":
            scope = {
                "holder": "*",
                "actions": ["edit", "commit", "push", "merge"],
                "reason": f"Review of {place}",
            }
            events.append({**approval, "action": "grant", "time": review.submitted_at, **scope})
        else:
            events.append({**approval, "action": "revoke"})
    return events


def _may_approve(review: _Review, config: Config) -> bool:
    """On a public repository anyone can submit an approving review, and so can an agent's app."""
    if listed := config.authority.github_reviewers:
        return review.user.login.lower() in (login.lower() for login in listed)
    return review.user.type == "User" and review.author_association in _MAY_APPROVE
