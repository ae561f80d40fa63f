"""When an agent's activity counts as unusual."""

from pydantic import Field

from .base import Section


class ActivityConfig(Section):
    """When an agent's activity counts as unusual. It is counted in windows of ten minutes."""

    threshold: float = Field(
        default=6.0, gt=0, description="Robust standard deviations above the median of the baseline."
    )
    min_ratio: float = Field(
        default=4.0, ge=1, description="A count must also be this many times the median."
    )
    min_count: int = Field(default=20, ge=1, description="A smaller count is never unusual.")
    min_baseline: int = Field(
        default=12, ge=3, le=200, description="Earlier active windows needed before anything is judged."
    )
