"""Polls a connected repository for its pull requests and forced pushes.

The position holds:
- `pulls`, `pushes`: the time, by GitHub's clock, from which each list is still to be read
- `due`, `backlog`: the pull requests that wait to be read, of the present and of history
- `unsettled`: open ones whose checks have not passed. A check does not count as an update, so they are read again
- `required`: for each base branch, what it demanded and until when
- `denied`: what the token was last refused
- `hold`: after a failure, its cause and when to ask again
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from urllib.parse import quote

from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ...schemas.github import Connection, ForcedPushEvent, Required
from ...schemas.times import DAY, MINUTE, iso
from ..base import Collector, Setup
from . import reviews
from .api import Absent, Api, Denied, Limited, Unreadable
from .checks import attempts_on
from .protection import required_of
from .pulls import PullReader
from .replies import Activity, ListedPull, Repository, account

_INTERVAL, _WHILE_CATCHING_UP = 60.0, 2.0
_OVERLAP = 2 * MINUTE
"""A list may lag behind what it lists."""
_FINAL_AFTER = DAY
"""From then on a merge is not read again, so a later change of someone's rights cannot rewrite it."""
_BACKLOG_A_POLL, _MOST_UNSETTLED = 25, 20
_LONGEST_WAIT, _LONGEST_WHEN_LIMITED = 4 * MINUTE, 60 * MINUTE


def collectors(setup: Setup) -> list[Collector]:
    return [GitHubCollector(setup, one) for one in setup.github if setup.config.repo(one.repo)]


def waiting(position: Json) -> int:
    """How many pull requests are still to be read."""
    return len({*position.get("due", ()), *position.get("backlog", ())})


def without_hold(position: Json) -> Json:
    """The change of a position that has the next poll try again, unless GitHub itself asked us to wait."""
    return {} if position.get("hold", {}).get("limited") else {"hold": None}


class GitHubCollector(Collector):
    interval = _INTERVAL

    def __init__(self, setup: Setup, connection: Connection) -> None:
        super().__init__(setup, connection.source)
        self.repo, self._connection = connection.repo, connection
        self._api: Api | None = None

    def close(self) -> None:
        if self._api:
            self._api.close()

    def poll(self, *, live: bool) -> Iterator[Batch]:
        hold = self.position.get("hold", {})
        if hold and hold["at"] <= self.setup.clock() < hold["until"]:
            raise Unreadable(hold["cause"])
        try:
            self._api = self._api or Api(self._connection, self.setup.clock)
            yield from self._read(self._api)
        except (Unreadable, BadInput) as error:
            yield self._batch(hold=self._hold(error, hold.get("wait", 0)))
            raise
        if hold:
            yield self._batch(hold=None)
        denied = " or ".join(self.position.get("denied", ()))
        self.missing = f"The token may not read the {denied} of {self._connection.name}." if denied else None
        catching_up = self.position.get("backlog") and self._api.has_quota_to_spare
        self.interval = _WHILE_CATCHING_UP if catching_up else _INTERVAL

    def _hold(self, error: Exception, last_wait: int) -> Json:
        limited, now = isinstance(error, Limited), self.setup.clock()
        wait = min(max(2 * last_wait, MINUTE), _LONGEST_WHEN_LIMITED if limited else _LONGEST_WAIT)
        until = now + (error.wait if isinstance(error, Limited) and error.wait else wait)
        return {"at": now, "until": until, "wait": wait, "limited": limited, "cause": str(error)}

    def _batch(self, events: list[Json] | None = None, **position: object) -> Batch:
        records = [Record(event) for event in events or ()]
        return Batch(self.source, records, trusted=True, own=True, position=position)

    def _denied(self, what: str, denied: bool) -> list[str]:
        return sorted({*self.position.get("denied", ())} - {what} | ({what} if denied else set()))

    def _read(self, api: Api) -> Iterator[Batch]:
        repository = api.one("", Repository)
        reading = [self._connection.host, self._connection.name, self._connection.since]
        if (before := self.position.get("reading")) != reading:
            kept = {"required"} if before and before[:2] == reading[:2] else set()
            yield self._batch(**dict.fromkeys(self.position.keys() - kept) | {"reading": reading})
        yield self._forced_pushes(api, repository)
        yield self._changed_pulls(api)
        if "checks" in self.position["denied"]:
            with suppress(Denied):
                attempts_on(api, quote(repository.default_branch, safe=""))
                yield self._batch(denied=self._denied("checks", False))
        required = _Requirements(api, self.position.get("required", {}))
        reader = PullReader(api, self._connection, repository, self.setup.config, required.at)
        for number in list(self.position["due"]):
            yield from self._pull(api, reader, required, number)
        for number in self.position["backlog"][:_BACKLOG_A_POLL]:
            if api.has_quota_to_spare:
                yield from self._pull(api, reader, required, number)

    def _forced_pushes(self, api: Api, repository: Repository) -> Batch:
        connection, began = self._connection, api.now
        since, events = self.position.get("pushes", connection.since), []
        listed = api.each("/activity", Activity, activity_type="force_push", direction="desc")
        try:
            found = list(takewhile(lambda one: one.timestamp >= since, listed))
        except (Absent, Denied):
            return self._batch(denied=self._denied("forced pushes", True))
        for one in reversed(found):
            branch = one.ref.removeprefix("refs/heads/")
            push = ForcedPushEvent(
                repo=connection.repo,
                branch=branch,
                before=one.before,
                after=one.after,
                by=account(one.actor),
                default=branch == repository.default_branch,
                past=one.timestamp < connection.connected_at,
            )
            event = {"kind": "forced_push", "id": f"forced:{one.id}", "time": iso(one.timestamp)}
            events.append(event | push.model_dump(exclude_defaults=True))
        return self._batch(events, pushes=began - _OVERLAP, denied=self._denied("forced pushes", False))

    def _changed_pulls(self, api: Api) -> Batch:
        position, began = self.position, api.now
        since = position.get("pulls", self._connection.since)
        listed = api.each("/pulls", ListedPull, state="all", sort="updated", direction="desc")
        changed = [
            one.number
            for one in takewhile(lambda one: one.updated_at >= since, listed)
            if one.merged_at is None or one.merged_at >= since - _FINAL_AFTER
        ]
        if "pulls" not in position:
            return self._batch(pulls=began - _OVERLAP, due=[], backlog=list(dict.fromkeys(changed)))
        unsettled = [one for one in position.get("unsettled", ()) if began - one[1] < DAY]
        again = [number for number, _ in unsettled if api.has_quota_to_spare]
        due = dict.fromkeys([*changed, *position["due"], *again])
        return self._batch(pulls=began - _OVERLAP, due=list(due), unsettled=unsettled)

    def _pull(self, api: Api, reader: PullReader, required: "_Requirements", number: int) -> Iterator[Batch]:
        rest = {queue: [one for one in self.position[queue] if one != number] for queue in ("due", "backlog")}
        unsettled = [one for one in self.position.get("unsettled", ()) if one[0] != number]
        try:
            found = reader.read(number)
        except Absent as error:
            api.one("", Repository)  # if that is gone too, the pull request is not at fault
            gone = self._batch(**rest, unsettled=unsettled)
            gone.rejects.append(Reject(f"{self._connection.name}#{number}", str(error)))
            yield gone
            return
        except Limited:
            raise
        except Unreadable:  # it steps back, so that it holds up no other
            was_due = number in self.position["due"]
            backlog = [number, *rest["backlog"]] if was_due else [*rest["backlog"], number]
            yield self._batch(due=rest["due"], backlog=backlog, unsettled=unsettled)
            raise
        if found.pull.state == "open" and not (found.passed or found.checks_denied):
            unsettled = sorted([*unsettled, [number, found.pull.updated_at]], key=lambda one: one[1])
        if found.reviews:
            yield Batch(reviews.SOURCE, [Record(event) for event in found.reviews], trusted=True)
        yield self._batch(
            found.events,
            **rest,
            unsettled=unsettled[-_MOST_UNSETTLED:],
            required=required.seen,
            denied=self._denied("checks", found.checks_denied),
        )


class _Requirements:
    """GitHub tells only what a branch demands now. A merge keeps the first answer that came after it."""

    def __init__(self, api: Api, seen: Json) -> None:
        self._api, self.seen = api, seen

    def at(self, branch: str, merged_at: int) -> Required:
        answers = self.seen.get(branch, [])
        for until, required in answers:
            if merged_at <= until:
                return Required(**required)
        now = required_of(self._api, branch)
        if answers and answers[-1][1] == now.model_dump():
            answers = answers[:-1]
        self.seen = self.seen | {branch: [*answers, [self._api.now, now.model_dump()]]}
        return now
