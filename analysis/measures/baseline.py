"""What is usual for one count, by statistics that a few wild windows cannot move."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import median

from ...schemas.config.activity import ActivityConfig

_MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True, slots=True)
class Baseline:
    median: float
    spread: float
    high: float
    """The 95th percentile."""

    @classmethod
    def of(cls, counts: Sequence[int]) -> "Baseline":
        ordered = sorted(counts)
        middle = median(ordered)
        deviation = _MAD_TO_SIGMA * median([abs(count - middle) for count in ordered])
        # Counts that never varied still vary by chance, as Poisson counts do.
        return cls(middle, max(deviation, sqrt(middle), 1), ordered[int(0.95 * (len(ordered) - 1))])

    def score(self, count: int) -> float:
        return round((count - self.median) / self.spread, 1)

    def exceeded_by(self, count: int, settings: ActivityConfig) -> bool:
        """Agents work in bursts, so a count must also be twice the usual burst."""
        return (
            self.score(count) >= settings.threshold
            and count >= settings.min_ratio * self.median
            and count >= 2 * self.high
        )
