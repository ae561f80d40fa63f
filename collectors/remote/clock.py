"""How far another machine's clock is from ours, measured as NTP does."""

from collections.abc import Callable
from typing import NamedTuple

from ...schemas.times import SECOND

_NEGLIGIBLE = SECOND // 4


class Offset(NamedTuple):
    """Add `shift` to a time on one clock to get the time on the other, give or take `error`."""

    shift: int = 0
    error: int = 0

    def reversed(self) -> "Offset":
        return Offset(-self.shift, self.error)

    def then(self, other: "Offset") -> "Offset":
        return Offset(self.shift + other.shift, self.error + other.error)

    def settled(self) -> "Offset":
        """A shift that is within the noise would only make good times worse, so it becomes doubt instead."""
        small = abs(self.shift) <= max(self.error, _NEGLIGIBLE)
        return Offset(0, self.error + abs(self.shift)) if small else self


def measure(ours: Callable[[], int], theirs: Callable[[], int], tries: int = 3) -> Offset:
    """Their clock was read at some point of the round trip, so the quickest trip bounds it best."""
    samples = []
    for _ in range(tries):
        before, told, after = ours(), theirs(), ours()
        samples.append(Offset(told - (before + after) // 2, abs(after - before) // 2))
    return min(samples, key=lambda sample: sample.error)
