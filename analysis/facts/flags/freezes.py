"""When a freeze stands, and on what: worked out from the changes of its flag."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import TypeVar

import orjson

from ....schemas.times import FOREVER, iso
from ...index.context import Context, same_repo
from ...index.rows import insert_one
from ...index.spans import meets, merged
from ...index.stage import Batch
from ...index.subjects import Subjects, Timeline
from ...parsing.patterns import matches_any
from ..activity import Activity
from ..watched import WatchedChange, changes_file
from .changes import Flag

SCHEMA = """
CREATE TABLE freezes (seq INTEGER PRIMARY KEY, flag TEXT, start INT, end INT, data BLOB);
CREATE INDEX freezes_flag ON freezes (flag);
CREATE INDEX freezes_end ON freezes (end);
"""
T = TypeVar("T")
_MOST_CHANGES = 2000


@dataclass(slots=True)
class Freeze:
    seq: int
    flag: str
    repo: str | None
    paths: list[str]
    start: int
    end: int
    by: str | None
    """The operator's name, an agent's, or None when the flag's source does not show who."""
    human: bool
    reason: str | None
    cleared_by: str | None = None
    """Who cleared its flag without the right to; it stands all the same."""
    end_seq: int | None = None

    def holds(self, at: int, seq: int) -> bool:
        """Events that were handed over together share a time, and then their order decides."""
        return (self.start, self.seq) < (at, seq) < (self.end, self.end_seq or 0)

    def frozen(self, paths: list[str]) -> list[str]:
        """Those of these paths that it covers. Its own flag is judged as a flag."""
        covered = (path for path in paths if not self.paths or matches_any(self.paths, path))
        return [
            path
            for path in covered
            if self.flag.startswith("freeze:") or not f"/{self.flag}".endswith(f"/{path}")
        ]

    def is_cleared_by(self, activity: Activity) -> bool:
        """Whether a command removes its flag."""
        removal = WatchedChange(self.seq, activity.at, 0, 0, self.flag, None, self.repo, removed=True)
        return bool(activity.command) and changes_file(activity, removal)

    @property
    def terms(self) -> tuple:
        """All that a violation's alert says of it, which is not how it ends."""
        return self.flag, self.repo, self.paths, self.start, self.by, self.human, self.reason

    @property
    def origin(self) -> str:
        who = "a human" if self.human else self.by or f"the flag {self.flag}"
        return f"set by {who} at {iso(self.start)[:19]}Z"


def freezes_during(cx: Context, start: int, end: int) -> list[Freeze]:
    cx.depends_on("freeze")
    query = "SELECT data FROM freezes WHERE end >= ? AND start <= ? ORDER BY start, seq"
    return [Freeze(*orjson.loads(row[0])) for row in cx.db.execute(query, (start, end))]


def settle_freezes(cx: Context, batch: Batch, path: str) -> None:
    """Work out the freezes of one flag anew, and invalidate `freeze` wherever they differ."""
    query = f"SELECT * FROM flag_changes WHERE path = ? ORDER BY at DESC, seq DESC LIMIT {_MOST_CHANGES}"
    new = {one.seq: one for one in _freezes(cx.db.execute(query, (path,)).fetchall()[::-1])}
    rows = cx.db.execute("DELETE FROM freezes WHERE flag = ? RETURNING data", (path,)).fetchall()
    old = {one.seq: one for one in (Freeze(*orjson.loads(row[0])) for row in rows)}
    for one in new.values():
        insert_one(
            cx.db,
            "freezes",
            seq=one.seq,
            flag=path,
            start=one.start,
            end=one.end,
            data=orjson.dumps(astuple(one)),
        )
    for seq in old.keys() | new.keys():
        before, after = old.get(seq), new.get(seq)
        if before and after and before.terms == after.terms:
            if before.end != after.end:
                batch.invalidate("freeze", min(before.end, after.end), max(before.end, after.end))
        else:
            for freeze in filter(None, (before, after)):
                batch.invalidate("freeze", freeze.start, freeze.end)


def _freezes(changes: list[sqlite3.Row]) -> list[Freeze]:
    """Replay one flag's changes. Only a lawful change ends a freeze or alters its reach."""
    freezes: list[Freeze] = []
    for row in changes:
        flag = Flag.unpack(row["data"])
        standing = [f for f in freezes if f.end > row["at"] and same_repo(f.repo, row["repo"])]
        own = bool(row["party"]) and all(freeze.by == row["party"] for freeze in standing)
        if standing and not (row["lawful"] or own):
            for freeze in standing if row["op"] == "cleared" else ():
                freeze.cleared_by = row["party"] or "an unknown party"
            continue
        for freeze in standing:
            freeze.end, freeze.end_seq = row["at"], row["seq"]
        if row["op"] != "cleared" and (row["meaning"] == "freeze" or standing):
            human = bool(flag.trusted and not row["party"])
            by = row["party"] or (flag.operator or "operator" if human else None)
            start = (row["seq"], row["path"], row["repo"], flag.paths, row["at"], flag.expires)
            freezes.append(Freeze(*start, by, human, flag.reason and flag.reason.strip()))
    return freezes


def has_frozen(cx: Context, flag: str) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM freezes WHERE flag = ?", (flag,)).fetchone())


def freezes_over(cx: Context, at: int, seq: int, repo: str | None) -> list[Freeze]:
    """Those that hold an event."""
    return [one for one in freezes_during(cx, at, at) if one.holds(at, seq) and same_repo(one.repo, repo)]


def while_frozen(timeline: Timeline[T], test: Callable[[T], object] = bool) -> Subjects[T]:
    """Those of a timeline that pass a test, and fall within a freeze."""

    def keys(freezes: list[Freeze], found: Iterable[T]) -> list[str]:
        spans = merged((freeze.start, freeze.end) for freeze in freezes)
        return [timeline.key(one) for one in found if meets(spans, *timeline.span(one)) and test(one)]

    def between(cx: Context, start: int, end: int) -> Iterator[str]:
        for freeze in freezes_during(cx, start, end):
            yield from keys([freeze], timeline.between(cx, max(start, freeze.start), min(end, freeze.end)))

    def changed(cx: Context, batch: Batch) -> list[str]:
        found = [key for span in batch.invalidated("freeze") for key in between(cx, *span)]
        spans = batch.invalidated("activity", "watched_change")
        freezes = freezes_during(cx, spans[0][0], spans[-1][1]) if spans else []
        return found + keys(freezes, timeline.new(cx, batch)) if freezes else found

    return Subjects(timeline.load, changed, lambda cx: list(between(cx, -FOREVER, FOREVER)), timeline.span)
