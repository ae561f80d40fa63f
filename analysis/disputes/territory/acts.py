"""The acts that change who holds what, read from the kinds of event that can be one."""

import sqlite3
from collections.abc import Iterator
from typing import Literal, NamedTuple

import orjson

from ....schemas.entry import Entry
from ....schemas.limits import MAX_PATTERNS
from ....schemas.times import FOREVER, parse_time
from ...facts.clock import Stamp
from .areas import Area, areas_of

Action = Literal["claim", "release", "handoff", "award", "unlock", "end"]
"""`award` is the operator's ruling on a competing claim; `end` is the end of a session."""


class TerritoryAct(NamedTuple):
    at: int
    seq: int
    action: Action
    agent: str | None
    session: str | None
    repo: str | None
    areas: list[Area]
    stamp: Stamp
    recipient: str | None = None
    expires: int | None = None
    lock: str | None = None
    operator: bool = False
    """With no agent named, it applies to whoever holds the paths."""
    reach: Literal["all", "seen", "unseen"] = "all"
    """Whether it applies to leases that were seen live, to the others, or to all."""

    @property
    def soonest(self) -> int:
        """The earliest that any stated time could make it act on a lease that was seen live."""
        earliest, latest = self.stamp.bounds
        return latest if self.stamp.earliest is None else earliest

    def concerns(self, path: str) -> bool:
        """An act that names no pattern is about all that its party holds."""
        return not self.areas or any(area.holds(path) for area in self.areas)

    def row(self) -> tuple:
        areas = orjson.dumps([tuple(area) for area in self.areas])
        backdated = self.stamp.observed and self.stamp.backdated and self.action != "end"
        return (*self[:6], areas, self.stamp.pack(), *self[8:], self.stamp.latest, self.soonest, backdated)

    @classmethod
    def of(cls, row: sqlite3.Row) -> "TerritoryAct":
        areas = [*map(Area.of, orjson.loads(row["areas"]))]
        return cls(*row[:6], areas, Stamp.unpack(row["stamp"]), *row[8:13])  # type: ignore[arg-type]


def acts_of(entry: Entry) -> Iterator[TerritoryAct]:
    act = _act(entry)
    if act is None:
        return
    stamp = act.stamp
    if stamp.observed or stamp.earliest is not None or act.action == "claim" or act.at == entry.recorded_at:
        yield act
    else:
        # Anyone can import a release dated last week. It cannot reach back into what was seen live.
        yield act._replace(reach="unseen")
        yield act._replace(reach="seen", at=entry.recorded_at)


def _act(entry: Entry) -> TerritoryAct | None:
    body = entry.body
    if entry.kind == "session":
        return _new(entry, "end") if body.get("action") == "end" and (entry.agent or entry.session) else None
    if entry.kind == "flag":
        return _lock(entry) if body.get("meaning") == "lock" else None
    if entry.kind == "ruling":
        award = body.get("award") if entry.trusted else None
        if not isinstance(award, dict):
            return None
        return _new(entry, "award", award["paths"])._replace(
            agent=award["from"], session=None, recipient=body["holder"]
        )
    act = _new(entry, body["action"], body.get("paths") or [])
    if act.action != "claim" and body.get("paths") and not act.areas:
        return None
    if act.action == "claim" and not (entry.agent or entry.session):
        act = act._replace(agent="operator" if entry.trusted else None)
    return act._replace(
        recipient=body["to"][0] if act.action == "handoff" else None,
        expires=parse_time(body["expires"]) if "expires" in body else None,
    )


def _lock(entry: Entry) -> TerritoryAct | None:
    path, op = entry.body["path"], entry.body.get("op")
    if op == "cleared":
        return _new(entry, "unlock")._replace(lock=path)
    named = entry.agent or entry.session
    if op == "changed" and not named:
        return None
    act = _new(entry, "claim", entry.body.get("paths") or [path])._replace(lock=path, expires=FOREVER)
    return act._replace(agent="operator") if entry.trusted and not named else act


def _new(entry: Entry, action: Action, patterns: list[str] | None = None) -> TerritoryAct:
    areas = areas_of((patterns or [])[:MAX_PATTERNS])
    return TerritoryAct(
        entry.at, entry.seq, action, entry.agent, entry.session, entry.repo, areas, Stamp.of(entry),
        operator=entry.trusted,
    )  # fmt: skip
