"""The usual level of one count, by statistics that resist outliers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import median

from ....schemas.config.activity import ActivityConfig

_MAD_TO_SIGMA = 1.4826
FLOOR_LASTS = 6
"""A `floor` of n counts holds while at most n // FLOOR_LASTS newer ones join them or take their place."""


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

    @staticmethod
    def floor(counts: Sequence[int]) -> int:
        """No smaller count exceeds this baseline, or the next few.

        Even if the top sixth of the counts drops out, `high` cannot fall below the top quarter.
        """
        return 2 * sorted(counts)[max(0, len(counts) - len(counts) // 4 - 2)]

    def score(self, count: int) -> float:
        return round((count - self.median) / self.spread, 1)

    def exceeded_by(self, count: int, settings: ActivityConfig) -> bool:
        """Agents work in bursts, so a count must also be twice the usual burst."""
        return (
            self.score(count) >= settings.threshold
            and count >= settings.min_ratio * self.median
            and count >= 2 * self.high
        )
