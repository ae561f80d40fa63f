"""Reading the leases: who held a path at a time."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import orjson

from ...facts.clock import Stamp
from ...index.context import Context, same_repo
from ...parsing.patterns import normal, stem
from .acts import TerritoryAct
from .areas import Area

_PATHS_CACHED = 20_000


@dataclass(slots=True)
class Lease:
    """One party's hold on one area, from one act to the next. A renewal or a handoff begins a new lease."""

    id: str
    start: int
    end: int
    expires: int
    holder: str | None
    """None for a lock file whose maker is not known."""
    session: str | None
    repo: str | None
    area: Area
    first: Stamp
    """The claim that gives it its rank, kept through renewals and handoffs."""
    since: Stamp
    """The claim or handoff by which this holder came to hold it."""
    act: Stamp
    """The act that began this lease."""
    giver: str | None = None
    lock: str | None = None
    awarded: bool = False
    """The operator's ruling took it from `giver`."""
    ended_by: int | None = None
    """The `seq` of the act that cut it short."""

    @property
    def pattern(self) -> str:
        return self.area.pattern

    def row(self) -> tuple:
        stamps = (self.first.pack(), self.since.pack(), self.act.pack())
        return (
            self.id, self.start, self.end, self.expires, self.holder, self.session, self.repo,
            orjson.dumps(tuple(self.area)), *stamps, self.giver, self.lock, self.awarded, self.ended_by,
        )  # fmt: skip

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Lease":
        return cls(*row[:7], *_unpacked(*row[7:11]), *row[11:])  # type: ignore[arg-type]


@lru_cache(maxsize=4096)
def _unpacked(area: bytes, *stamps: bytes) -> tuple:
    """The leases in force are read again and again."""
    return Area.of(orjson.loads(area)), *map(Stamp.unpack, stamps)


def senior(leases: Iterable[Lease]) -> Lease | None:
    """The lease that holds where all of these overlap: the first claimed.

    A claim that was not seen live outranks one that was only if it was on record by then.
    """
    ranked = list(leases)
    if len(ranked) == 1:
        return ranked[0]
    ranked.sort(key=lambda lease: (lease.holder is None, *lease.first[:2], lease.id))
    seen = next((lease for lease in ranked if lease.first.observed and lease.holder), None)
    for lease in ranked:
        if seen is None or lease is seen or (lease.first.bounds[1], lease.first.seq) < seen.first[:2]:
            return lease
    return None


def leases_between(cx: Context, start: int, end: int, repo: str | None = None) -> list[Lease]:
    """The leases in force at any time from `start` to `end`."""
    cx.depends_on("territory")
    query = "SELECT * FROM leases WHERE end > ? AND start <= ? AND end > start"
    return [Lease.of(row) for row in cx.db.execute(query, (start, end)) if same_repo(row["repo"], repo)]


def get_lease(cx: Context, id: str) -> Lease:
    return Lease.of(cx.db.execute("SELECT * FROM leases WHERE id = ?", (id,)).fetchone())


class LeaseMap:
    """The leases of a span of time, arranged to be asked about many paths."""

    def __init__(self, leases: Iterable[Lease]) -> None:
        self._by_stem: dict[str, dict[Area, list[Lease]]] = defaultdict(lambda: defaultdict(list))
        self._holders: dict[str, set[str | None]] = defaultdict(set)
        for lease in leases:
            start = stem(lease.pattern)
            self._by_stem[start][lease.area].append(lease)
            self._holders[start].add(lease.holder)
        self._lengths = sorted({len(start) for start in self._by_stem})
        self._by_path: dict[str, list[Lease]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_stem)

    def may_be_anothers(self, path: str, party: str) -> bool:
        """False only if no other party's lease covers a path. It matches no pattern, so it is quick."""
        for length in self._lengths:
            holders = self._holders.get(path[:length])
            if holders and (party not in holders or len(holders) > 1):
                return True
        return False

    def over(self, path: str) -> list[Lease]:
        """Every lease that covers a path, at any time."""
        if (found := self._by_path.get(path)) is None:
            if len(self._by_path) > _PATHS_CACHED:
                self._by_path.clear()
            near = (self._by_stem.get(path[:length], {}) for length in self._lengths if length <= len(path))
            found = [
                lease
                for areas in near
                for area, leases in areas.items()
                if area.holds(path)
                for lease in leases
            ]
            self._by_path[path] = found
        return found

    def at(self, repo: str | None, path: str, at: int) -> list[Lease]:
        return [one for one in self.over(path) if one.start <= at < one.end and same_repo(one.repo, repo)]


def holder_at(cx: Context, repo: str | None, path: str, at: int) -> Lease | None:
    """The declared lease that held a path or a resource at a time."""
    cx.depends_on("territory")
    query = "SELECT id, area FROM leases WHERE end > ?1 AND start <= ?1"
    plain = normal(path).lstrip("/")
    areas = ((id, _unpacked(area)[0]) for id, area in cx.db.execute(query, (at,)))
    ids = [id for id, area in areas if plain.startswith(stem(area.pattern)) and area.holds(path)]
    return senior(lease for id in ids if same_repo((lease := get_lease(cx, id)).repo, repo))


def handed_over(
    cx: Context, repo: str | None, path: str, giver: str, taker: str | None, start: int, end: int
) -> int | None:
    """The `seq` of an act between two times by which `giver` released a path or handed it to `taker`."""
    query = (
        "SELECT * FROM territory_acts WHERE at BETWEEN ? AND ? AND action IN ('release', 'handoff', 'award')"
    )
    for act in map(TerritoryAct.of, cx.db.execute(query, (start, end)).fetchall()):
        if not same_repo(act.repo, repo):
            continue
        if act.recipient is not None and cx.parties.resolve(act.recipient) != taker:
            continue
        party = cx.parties.name(act.agent, act.session)
        if (party != giver and not (party is None and act.operator)) or not act.concerns(path):
            continue
        held = leases_between(cx, act.at - 1, act.at, repo) if party is None or not act.areas else None
        if held is None or any(lease.holder == giver and lease.area.holds(path) for lease in held):
            return act.seq
    return None
