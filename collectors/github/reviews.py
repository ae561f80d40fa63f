"""A review, from the webhook or the poller: an approval that is bound to the reviewed commit."""

import hmac
import re
from hashlib import sha256

from pydantic import BaseModel

from ...schemas.config import Config
from ...schemas.events import Json
from ..clients.values import moment, whole
from .replies import Numbered, Repository, Review

SOURCE = "github"
"""Of the webhook's reviews and the poller's alike, so that each drops the other's as a repeat."""
_INSIDERS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})


class ReviewDelivery(BaseModel):
    action: str
    review: Review
    pull_request: Numbered
    repository: Repository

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


def review_events(
    delivery: ReviewDelivery, config: Config, earlier: list[Json], repo: str, may_write: bool
) -> list[Json]:
    """`earlier` is the `approval` events on record for this pull request, since deliveries come in any order.

    Each approving review is a grant. Its own dismissal ends it, and so does its author's later request for changes.
    """
    review = delivery.review
    state = {"dismissed": "dismissed", "submitted": review.state}.get(delivery.action)
    if state not in ("approved", "changes_requested", "dismissed"):
        return []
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
    elif _may_approve(review, config, may_write) and all(
        one.get("id") != f"dismissed:{review.id}" for one in earlier
    ):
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


def _follows(event: Json, review: Review) -> bool:
    """Whether an event's review came after this one. Ids follow when reviews were begun, so times come first."""
    times = moment(event.get("time")), moment(review.submitted_at)
    if times[0] and times[1] and times[0] != times[1]:
        return times[0] > times[1]
    return (whole(event.get("id", "").partition(":")[2]) or 0) > review.id


def _may_approve(review: Review, config: Config, may_write: bool) -> bool:
    """On a public repository anyone can submit an approving review, and so can an agent's app."""
    if review.user is None:
        return False
    if listed := config.authority.github_reviewers:
        return review.login.lower() in (login.lower() for login in listed)
    return review.user.type == "User" and may_write


def is_insider(review: Review, repository: Repository) -> bool:
    """Stands in for the right to write, where that cannot be asked.

    A webhook gives a member who hides their membership as an outsider. No outsider sees a private repository.
    """
    return review.author_association in _INSIDERS or repository.private
