"""One thing that an agent did or tried, whether it is on record as a tool call or only as an edit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ...schemas.times import MINUTE, parse_time
from ..index.context import Context
from ..index.stage import Batch, once_a_batch
from ..parsing import shell
from ..parsing.wording import excerpt
from .calls import Call, calls_between, get_call
from .calls.effects import placed, writes_of_call
from .calls.reading import list_calls
from .grants import Judgement
from .writes import BY_CALL, Write

_EDIT_LAG = 2 * MINUTE
"""How far an edit's report may be from the call that made it."""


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

    def writes(self) -> list[shell.Write]:
        """The files that it changes, from the repository's root where they lie in it and that is known."""
        if self.call:
            return writes_of_call(self.call)
        return [shell.Write(path, "delete" if self.deleted else "edit") for path in self.paths]

    def placed(self, path: str) -> str:
        return placed(self.call, path) if self.call else path

    def shown(self) -> str:
        if self.command:
            return f"`{excerpt(self.command, 80)}`"
        return f"{self.tool} of {', '.join(self.paths[:3])}" if self.paths else self.tool


def granted_since(grant: Judgement, at: int, seq: int) -> bool:
    """Whether a person gave this approval after some event, and so perhaps in answer to it."""
    return grant.backed and (parse_time(grant.chain[0]["at"]), grant.chain[0]["seq"]) > (at, seq)


@once_a_batch
def new_activities(batch: Batch) -> list[Activity]:
    """The batch's new and changed activities."""
    return [
        *map(Activity.of_call, batch.changed("call").values()),
        *_edits(list(batch.changed("write").values())),
    ]


def edit_word(path: str, at: int, shift: int = 0) -> str:
    """Names the edits of a path at about one time."""
    return f"edit {at // _EDIT_LAG + shift} {path}"


def activities_between(cx: Context, start: int, end: int, *, most: int | None = None) -> Iterator[Activity]:
    """Calls, then edits; each newest first, and at most `most` of each."""
    yield from map(Activity.of_call, list_calls(cx, since=start, until=end, newest_first=True, limit=most))
    query = (
        "SELECT * FROM writes WHERE at BETWEEN ? AND ? AND kind = 'edit' ORDER BY at DESC, seq DESC LIMIT ?"
    )
    yield from _edits(list(map(Write.of, cx.db.execute(query, (start, end, most or -1)))))


def get_activity(cx: Context, key: str) -> Activity | None:
    """None for an edit that is also on record as a call, which says more."""
    if key[0] == "c":
        call = get_call(cx, int(key[1:]))
        return call and Activity.of_call(call)
    rows = cx.db.execute("SELECT * FROM writes WHERE at = ? AND seq = ?", list(map(int, key[1:].split(":"))))
    activity = next(_edits(list(map(Write.of, rows))), None)
    if activity is None or (party := activity.party(cx)) is None:
        return activity
    nearby = calls_between(cx, activity.at - _EDIT_LAG, activity.at + _EDIT_LAG, party=party)
    made_it = (call for call in nearby if call.use == "edit" and call.outcome not in ("denied", "failed"))
    return None if any(activity.paths[0] in call.paths for call in made_it) else activity


def _edits(writes: list[Write]) -> Iterator[Activity]:
    # A write that only a call shows is that call's activity, which knows a removal from a change.
    reported = (write for write in writes if write.kind == "edit" and write.op not in BY_CALL)
    for _, edits in groupby(reported, lambda write: write.seq):
        yield Activity.of_edits(sorted(edits))
