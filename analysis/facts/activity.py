"""One thing that an agent did or tried, whether it is on record as a tool call or only as an edit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from ...schemas.times import MINUTE, SECOND
from ...schemas.wording import excerpt
from ..index.context import Context
from ..index.spans import Span, merged
from ..index.stage import Batch, Stage, once_a_batch
from ..index.subjects import Timeline
from ..parsing import shell
from .calls import Call, calls_between, get_call
from .calls.effects import placed, writes_of_call
from .calls.reading import CALLS, list_calls
from .writes import BY_CALL, Write, edits_between, writes_of_event

EDIT_LAG = 2 * MINUTE
"""How far an edit's report may be from the call that made it."""
_GRAIN = 5 * SECOND
_MOST_NAMES = 50_000


@dataclass(slots=True)
class Activity:
    key: str
    at: int
    agent: str | None
    session: str | None
    repo: str | None
    paths: list[str]
    evidence: list[int]
    call: Call | None = None
    deleted: bool = False

    @classmethod
    def of_call(cls, call: Call) -> "Activity":
        return cls(
            f"c{call.id}", call.at, call.agent, call.session, call.repo, call.paths, call.evidence, call
        )

    @classmethod
    def of_edits(cls, edits: list[Write]) -> "Activity":
        one, paths = edits[0], [edit.path for edit in edits]
        key = f"e{one.at}:{one.seq}"
        return cls(
            key, one.at, one.agent, one.session, one.repo, paths, [one.seq], deleted=one.op == "delete"
        )

    @property
    def command(self) -> str | None:
        return self.call.command if self.call and self.call.use != "edit" else None

    @property
    def outcome(self) -> str | None:
        return self.call.outcome if self.call else "ok"

    @property
    def tool(self) -> str:
        return (self.call.tool or "a shell") if self.call else "an edit"

    @property
    def sessions(self) -> list[str]:
        return [self.session] if self.session else []

    def party(self, cx: Context) -> str | None:
        return cx.parties.name(self.agent, self.session)

    def writes(self) -> list[shell.FileWrite]:
        """The files that it changes, from the repository's root where they lie in it and that is known."""
        if self.call:
            return writes_of_call(self.call)
        return [shell.FileWrite(path, "delete" if self.deleted else "edit") for path in self.paths]

    def placed(self, path: str) -> str:
        return placed(self.call, path) if self.call else path

    def shown(self) -> str:
        if self.command:
            return f"`{excerpt(self.command, 80)}`"
        return f"{self.tool} of {', '.join(self.paths[:3])}" if self.paths else self.tool


@once_a_batch
def new_activities(batch: Batch) -> list[Activity]:
    """The batch's new and changed activities."""
    return [
        *map(Activity.of_call, batch.changed("call").values()),
        *_edits(list(batch.changed("write").values())),
    ]


def activities_between(cx: Context, start: int, end: int, *, most: int | None = None) -> Iterator[Activity]:
    """Calls, then edits; each newest first, and at most `most` of each."""
    yield from map(Activity.of_call, list_calls(cx, since=start, until=end, newest_first=True, limit=most))
    yield from _edits(edits_between(cx, start, end, most))


def get_activity(cx: Context, key: str) -> Activity | None:
    """None for an edit that is also on record as a call, which says more."""
    if key[0] == "c":
        call = get_call(cx, int(key[1:]))
        return call and Activity.of_call(call)
    activity = next(_edits(writes_of_event(cx, *map(int, key[1:].split(":")))), None)
    if activity is None or (party := activity.party(cx)) is None:
        return activity
    nearby = calls_between(cx, activity.at - EDIT_LAG, activity.at + EDIT_LAG, party=party)
    made_it = (call for call in nearby if call.use == "edit" and call.outcome not in ("denied", "failed"))
    return None if any(activity.paths[0] in call.paths for call in made_it) else activity


def _edits(writes: Iterable[Write]) -> Iterator[Activity]:
    # A write that only a call shows is that call's activity, which knows a removal from a change.
    reported = (write for write in writes if write.kind == "edit" and write.op not in BY_CALL)
    for _, edits in groupby(reported, lambda write: write.seq):
        yield Activity.of_edits(sorted(edits))


def _span(activity: Activity) -> Span:
    """An edit gives way to its call, whenever that is reported."""
    lag = 0 if activity.call else EDIT_LAG
    return activity.at - lag, activity.at + lag


def _between(cx: Context, start: int, end: int) -> Iterator[Activity]:
    yield from map(Activity.of_call, CALLS.between(cx, start, end))
    yield from _edits(edits_between(cx, start, end))


ACTIVITIES = Timeline(
    attrgetter("key"), get_activity, lambda _, batch: new_activities(batch), _between, _span
)


class Activities(Stage):
    """Invalidates `activity` wherever a batch has news, and each name, client and process that is first heard of."""

    name = "activities"

    def update(self, batch: Batch) -> None:
        times = [entry.at for entry in batch.entries]
        times += [one.at for topic in ("commit", "ref") for one in batch.changed(topic).values()]
        times += batch.changed("action").values()
        spans = {(grain, grain) for grain in {at // _GRAIN for at in times}}
        for call in batch.changed("call").values():
            first, last = sorted((call.started_at // _GRAIN, (call.ended_at or call.at) // _GRAIN))
            spans.add((first, last))
        for start, end in merged((first * _GRAIN, (last + 1) * _GRAIN) for first, last in spans):
            batch.invalidate("activity", start, end)
        self._invalidate_names(batch)

    def _invalidate_names(self, batch: Batch) -> None:
        for entry in batch.events("session"):
            if client := entry.body.get("client"):
                facts = self.cx.parties.session(entry.session or "")
                batch.invalidate(f"client:{client}", facts.first_at if facts else entry.at)
            if process := entry.body.get("client_pid"):
                batch.invalidate(f"process:{str(process).partition(':')[0]}")
        known: set[str] = self.cx.cache.setdefault("agent_names", set())
        if len(known) > _MOST_NAMES:
            known.clear()
        names = {entry.agent for entry in batch.entries} | {
            one.party for one in batch.changed("session").values()
        }
        for name in filter(None, names - known):
            batch.invalidate(f"agent:{name}")
            if self.cx.parties.is_agent(name):
                known.add(name)
