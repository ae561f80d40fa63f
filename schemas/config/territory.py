"""Leases, and the clock tolerance of rulings."""

from pydantic import Field

from ..fields import Duration
from ..times import HOUR, MINUTE, SECOND
from .base import Section


class TerritoryConfig(Section):
    """Leases, and the clock tolerance of rulings."""

    lease: Duration = Field(default=8 * HOUR, description="How long a claim lasts if it states no end.")
    tolerance: Duration = Field(
        default=2 * SECOND, description="Events of two sources that are closer than this cannot be ranked."
    )
    idle: Duration = Field(
        default=30 * MINUTE, description="A session that is silent for this long no longer counts as live."
    )
