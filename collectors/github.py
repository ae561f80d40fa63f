"""GitHub's `pull_request_review` webhook: an approval that is bound to the reviewed commit."""

import hmac
import re
from hashlib import sha256
from typing import Annotated

from pydantic import BaseModel, Field

from ..schemas.config import Config
from ..schemas.events import Json
from ..schemas.fields import Lower
from .clients.values import moment, whole
from .elsewhere import Elsewhere

_MAY_APPROVE = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})


class _User(BaseModel):
    login: str
    type: str = "User"


class _Review(BaseModel):
    id: int
    user: _User | None = None
    """None once the account is deleted."""
    state: Annotated[str, Lower]
    commit_id: str | None = Field(default=None, pattern=r"^[0-9a-f]{40,64}$")
    submitted_at: str | None = None
    author_association: str = "NONE"
    html_url: str | None = None

    @property
    def login(self) -> str:
        return self.user.login if self.user else "ghost"


class _PullRequest(BaseModel):
    number: int


class _Repository(BaseModel):
    full_name: str
    private: bool = False


class ReviewDelivery(BaseModel):
    action: str
    review: _Review
    pull_request: _PullRequest
    repository: _Repository

    @property
    def place(self) -> str:
        return f"{self.repository.full_name}#{self.pull_request.number}"

    @property
    def grant(self) -> str:
        return f"{self.place}:{self.review.id}"


def is_signed(body: bytes, signature: str, secret: bytes) -> bool:
    """`X-Hub-Signature-256` is the HMAC-SHA256 of the body as it was sent."""
    expected = f"sha256={hmac.new(secret, body, sha256).hexdigest()}"
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def review_events(delivery: ReviewDelivery, config: Config, earlier: list[Json]) -> list[Json]:
    """`earlier` is the `approval` events on record for this pull request, since deliveries come in any order.

    Each approving review is a grant. Its own dismissal ends it, and so does its author's later request for changes.
    """
    review = delivery.review
    state = {"dismissed": "dismissed", "submitted": review.state}.get(delivery.action)
    if state not in ("approved", "changes_requested", "dismissed"):
        return []
    repo = Elsewhere(config).hosted_as(delivery.repository.full_name)
    common = {"repo": repo, "commit": review.commit_id, "url": review.html_url, "time": review.submitted_at}
    approval = {**common, "kind": "approval", "origin": "human", "issuer": review.login}
    if state == "dismissed":
        given = (event["grant"] for event in earlier if event.get("id") == f"approved:{review.id}")
        ending = {"action": "revoke", "id": f"dismissed:{review.id}", "time": None}
        return [{**approval, **ending, "grant": next(given, delivery.grant)}]
    outcome = "pass" if state == "approved" else "fail"
    check = {"kind": "check", "what": "review", "outcome": outcome, "reviewer": review.login}
    own = [event for event in earlier if event.get("issuer") == review.login]
    if state == "changes_requested":
        approvals = _objection(delivery, own)
    elif _may_approve(delivery, config) and all(one.get("id") != f"dismissed:{review.id}" for one in earlier):
        approvals = _grant(delivery, own)
    else:
        approvals = []
    return [{**common, **check, "id": f"check:{review.id}"}, *(approval | one for one in approvals)]


def _grant(delivery: ReviewDelivery, own: list[Json]) -> list[Json]:
    review = delivery.review
    if not review.commit_id:
        return []  # it would be for every commit
    grant = {"action": "grant", "id": f"approved:{review.id}", "grant": delivery.grant, "holder": "*"}
    grant |= {"actions": ["edit", "commit", "push", "merge"], "reason": f"Review of {delivery.place}"}
    later = [
        {"action": "revoke", "id": f"{event['id']}:{delivery.grant}", "grant": delivery.grant, "time": event.get("time")}
        for event in own
        if re.fullmatch(r"changes_requested:\d+", event.get("id", "")) and _follows(event, review)
    ]  # fmt: skip
    return [grant, *later]


def _objection(delivery: ReviewDelivery, own: list[Json]) -> list[Json]:
    """The first revocation stands for the request itself, so that an older approval that comes late finds it."""
    review = delivery.review
    name = f"changes_requested:{review.id}"
    older = (event["grant"] for event in own if event["action"] == "grant" and not _follows(event, review))
    return [
        {"action": "revoke", "id": name, "grant": delivery.grant},
        *({"action": "revoke", "id": f"{name}:{grant}", "grant": grant} for grant in older),
    ]


def _follows(event: Json, review: _Review) -> bool:
    """Whether an event's review came after this one. Ids follow when reviews were begun, so times come first."""
    times = moment(event.get("time")), moment(review.submitted_at)
    if times[0] and times[1] and times[0] != times[1]:
        return times[0] > times[1]
    return (whole(event.get("id", "").partition(":")[2]) or 0) > review.id


def _may_approve(delivery: ReviewDelivery, config: Config) -> bool:
    """On a public repository anyone can submit an approving review, and so can an agent's app."""
    user, association = delivery.review.user, delivery.review.author_association
    if user is None:
        return False
    if listed := config.authority.github_reviewers:
        return user.login.lower() in (login.lower() for login in listed)
    # A webhook gives a member who hides their membership as an outsider. No outsider sees a private repository.
    return user.type == "User" and (association in _MAY_APPROVE or delivery.repository.private)
