"""Finding the leases that overlap an area, at a bounded cost however many patterns were claimed."""

from bisect import bisect, insort
from collections import Counter
from collections.abc import Hashable, Iterable

from ...index.context import same_repo
from ...parsing.patterns import begin_alike, stem
from .areas import Area
from .holders import Lease

_EFFORT = 20_000_000
"""What one payer may spend. Comparing two patterns costs the product of their lengths, so this is about a second."""
_OVERHEAD = 10


class Neighbours:
    """Only patterns that begin alike are compared. For a payer that has spent its effort, only equal ones are."""

    def __init__(self, leases: Iterable[Lease] = ()) -> None:
        self._stems: list[str] = []
        self._by_stem: dict[str, dict[str, dict[str, Lease]]] = {}
        """By stem, pattern and id."""
        self._spent: Counter[Hashable] = Counter()
        for lease in leases:
            self.add(lease)

    def add(self, lease: Lease) -> None:
        if (start := stem(lease.pattern)) not in self._by_stem:
            insort(self._stems, start)
        self._by_stem.setdefault(start, {}).setdefault(lease.pattern, {})[lease.id] = lease

    def discard(self, lease: Lease) -> None:
        self._by_stem[stem(lease.pattern)][lease.pattern].pop(lease.id, None)

    def rivals(self, lease: Lease) -> list[Lease]:
        """The other parties' leases that overlap one, at its holder's cost."""
        near = self.alongside(lease.area, lease.repo, lease.holder)
        return [
            one for one in near if one.holder not in (None, lease.holder) and one.area.overlaps(lease.area)
        ]

    def overlapping(self, area: Area, repo: str | None, payer: Hashable) -> list[Lease]:
        return [lease for lease in self.alongside(area, repo, payer) if lease.area.overlaps(area)]

    def alongside(self, area: Area, repo: str | None, payer: Hashable) -> list[Lease]:
        """The leases that may overlap an area, in order of id."""
        own, found = stem(area.pattern), []
        if self._spent[payer] <= _EFFORT:
            starts = [own[:length] for length in range(len(own) + 1)]
            starts += self._stems[bisect(self._stems, own) : bisect(self._stems, f"{own}\U0010ffff")]
            groups = (group for start in starts for group in self._by_stem.get(start, {}).values())
            found = [lease for group in groups for lease in group.values()]
            lengths = sum(_length(lease.area, area) for lease in found)
            self._spent[payer] += _length(area, area) * lengths
        if self._spent[payer] > _EFFORT:
            found = list(self._by_stem.get(own, {}).get(area.pattern, {}).values())
        return sorted((lease for lease in found if same_repo(lease.repo, repo)), key=lambda lease: lease.id)


def _length(area: Area, other: Area) -> int:
    """Of the patterns of an area that take work to compare with another."""
    holes = (hole for hole in area.without if begin_alike(hole, other.pattern))
    return sum(len(pattern) + _OVERHEAD for pattern in (area.pattern, *area.within, *holes))
