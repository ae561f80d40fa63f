"""Reads one pull request whole, and makes its events."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple, cast, get_args

from ...schemas.config import Config
from ...schemas.events import Json
from ...schemas.github import Connection, PullRequestEvent, Required, ReviewRecord, ReviewState
from ...schemas.times import iso
from ..clients.values import moment
from . import checks
from .api import Absent, Api, Denied
from .replies import Commit, IssueEvent, Permission, Pull, Repository, Review, account
from .reviews import ReviewDelivery, is_insider, review_events


class Reading(NamedTuple):
    pull: Pull
    events: list[Json]
    """The `pull_request`, and a `check` once its checks have a result."""
    reviews: list[Json]
    """As the webhook gives them, with the same ids."""
    passed: bool
    checks_denied: bool


class PullReader:
    """For one poll. `required` says what a branch demanded of a merge at a time."""

    def __init__(
        self,
        api: Api,
        connection: Connection,
        repository: Repository,
        config: Config,
        required: Callable[[str, int], Required],
    ) -> None:
        self._api, self._connection, self._repository = api, connection, repository
        self._config, self._required = config, required
        self._writers: dict[str, bool] = {}

    def read(self, number: int) -> Reading:
        pull = self._api.one(f"/pulls/{number}", Pull)
        reviews = [one for one in self._api.each(f"/pulls/{number}/reviews", Review) if one.submitted_at]
        try:
            attempts, denied = checks.attempts_on(self._api, pull.head.sha), False
        except Denied:
            attempts, denied = [], True
        whole = self._whole(pull, reviews, attempts)
        # With the times, a pull request that returns to an earlier state is not taken for a repeat.
        state = repr((self._repository.full_name, whole.model_dump_json(), pull.updated_at, attempts))
        fields = whole.model_dump(mode="json", exclude_defaults=True)
        events = [{"kind": "pull_request", "id": sha256(state.encode()).hexdigest()[:32], **fields}]
        if whole.checks and (ended := checks.last_ended(attempts)):
            outcome = "pass" if whole.checks == "passed" else "fail"
            check = {
                "kind": "check",
                "what": "test",
                "id": f"checks:{whole.head}:{outcome}:{ended}",
                "outcome": outcome,
            }
            events.append(
                check | {"repo": whole.repo, "commit": whole.head, "url": whole.url, "time": iso(ended)}
            )
        return Reading(pull, events, self._as_delivered(pull, reviews), whole.checks == "passed", denied)

    def _whole(self, pull: Pull, reviews: list[Review], attempts: list[checks.Attempt]) -> PullRequestEvent:
        whole = PullRequestEvent(
            repo=self._connection.repo,
            number=pull.number,
            title=pull.title,
            url=pull.html_url,
            author=account(pull.user),
            head=pull.head.sha,
            head_ref=pull.head.ref,
            base_ref=pull.base.ref,
            commits=[one.sha for one in self._api.each(f"/pulls/{pull.number}/commits", Commit)],
            reviews=[record for review in reviews if (record := self._record(review))],
            checks=checks.verdict(attempts),
        )
        if pull.merged_at is not None:
            whole.merged_at, whole.merged_by = pull.merged_at, account(pull.merged_by)
            whole.merge_commit = pull.merge_commit_sha
            whole.failing_at_merge = checks.failing(attempts, pull.merged_at)
            whole.required = self._required(pull.base.ref, pull.merged_at)
            whole.past = pull.merged_at < self._connection.connected_at
        return whole

    def _record(self, review: Review) -> ReviewRecord | None:
        if review.state not in get_args(ReviewState) or not (time := moment(review.submitted_at)):
            return None
        return ReviewRecord(
            by=account(review.user),
            may_write=self._may_write(review),
            state=cast(ReviewState, review.state),
            commit=review.commit_id,
            time=time,
        )

    def _may_write(self, review: Review) -> bool:
        if review.user is None or review.user.type != "User":
            return False
        if (login := review.login) not in self._writers:
            try:
                found = self._api.one(f"/collaborators/{login}/permission", Permission)
                self._writers[login] = found.permission in ("admin", "write")
            except Absent:
                self._writers[login] = False
            except Denied:
                self._writers[login] = is_insider(review, self._repository)
        return self._writers[login]

    def _as_delivered(self, pull: Pull, reviews: list[Review]) -> list[Json]:
        """A dismissal overwrites its review's state. The issue's events have that state, and the time."""
        dismissals: dict[int, tuple[str, str | None]] = {}
        if any(review.state == "dismissed" for review in reviews):
            with suppress(Absent, Denied):
                for one in self._api.each(f"/issues/{pull.number}/events", IssueEvent):
                    if was := one.dismissed_review:
                        dismissals[was.review_id] = was.state, one.created_at
        events: list[Json] = []

        def deliver(action: str, review: Review) -> list[Json]:
            delivery = ReviewDelivery(
                action=action, review=review, pull_request=pull, repository=self._repository
            )
            earlier = [event for event in events if event["kind"] == "approval"]
            return review_events(
                delivery, self._config, earlier, self._connection.repo, self._may_write(review)
            )

        for review in reviews:
            if review.state != "dismissed":
                events += deliver("submitted", review)
                continue
            state, time = dismissals.get(review.id, ("commented", None))
            events += deliver("submitted", review.model_copy(update={"state": state}))
            events += [event | {"time": time} for event in deliver("dismissed", review)]
        return events
