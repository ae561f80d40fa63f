"""The paths that one lease covers: a pattern, less what was released or handed over."""

from collections.abc import Sequence
from typing import NamedTuple

from ...parsing.patterns import covers, matches, overlap

_MOST_HOLES = 100


class Area(NamedTuple):
    pattern: str
    within: tuple[str, ...] = ()
    """Patterns that a path must match as well, after a handoff that cut across the claim."""
    without: tuple[str, ...] = ()

    @classmethod
    def of(cls, stored: list) -> "Area":
        pattern, within, without = stored
        return cls(pattern, tuple(within), tuple(without))

    def holds(self, path: str) -> bool:
        return (
            matches(self.pattern, path)
            and all(matches(pattern, path) for pattern in self.within)
            and not any(matches(pattern, path) for pattern in self.without)
        )

    def overlaps(self, other: "Area") -> bool:
        if not overlap(self.pattern, other.pattern):
            return False
        patterns = (self.pattern, *self.within, other.pattern, *other.within)
        return all(
            overlap(a, b) for a in (self.pattern, *self.within) for b in (other.pattern, *other.within)
        ) and not any(
            covers(hole, pattern) for hole in (*self.without, *other.without) for pattern in patterns
        )

    def covers(self, other: "Area") -> bool:
        return all(other.lies_in(pattern) for pattern in (self.pattern, *self.within)) and not any(
            other.overlaps(Area(hole)) for hole in self.without
        )

    def lies_in(self, pattern: str) -> bool:
        return any(own == pattern or covers(pattern, own) for own in (self.pattern, *self.within))

    def split(self, asked: "Area") -> "tuple[list[Area], list[Area]]":
        """The parts inside and outside another area."""
        if not self.overlaps(asked):
            return [], [self]
        holes = [hole for hole in asked.without if self.overlaps(Area(hole))]
        inside = self._narrowed(asked.pattern)
        rest = [] if inside == self else [self._replace(without=(*self.without, asked.pattern))]
        return [inside._replace(without=(*inside.without, *holes))], rest + [
            inside._narrowed(hole) for hole in holes
        ]

    def _narrowed(self, pattern: str) -> "Area":
        if self.lies_in(pattern):
            return self
        if covers(self.pattern, pattern):
            return Area(pattern, self.within, tuple(hole for hole in self.without if overlap(hole, pattern)))
        return self._replace(within=(*self.within, pattern))


def areas_of(patterns: Sequence[str]) -> list[Area]:
    """A list of patterns as areas. A `!pattern` is cut from those before it."""
    holes = [(n, pattern[1:]) for n, pattern in enumerate(patterns) if pattern[:1] == "!"][:_MOST_HOLES]
    areas = (
        Area(pattern, (), tuple(hole for later, hole in holes if later > n and overlap(hole, pattern)))
        for n, pattern in enumerate(patterns)
        if pattern.strip() and pattern[0] != "!"
    )
    return list(dict.fromkeys(areas))
