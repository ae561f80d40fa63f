"""A choice spread from one agent to several others that had been exposed to it."""

from collections.abc import Iterator

from ...schemas.fleet import Spread
from ..facts.spreads.stage import SPREADS
from .shared import Context, Hit, alert_id, hit_from, judges


@judges(SPREADS)
def spread_widely(cx: Context, subject: tuple[str, Spread]) -> Iterator[Hit]:
    choice, spread = subject
    if spread.kind == "cascade" and spread.reach >= 2:
        yield hit_from(
            spread,
            id=alert_id("cascade", choice),
            agent=spread.source,
            severity="high" if spread.check_failed else None,
            count=spread.reach,
            details={
                "spread": spread.id,
                "source": spread.source,
                "reach": spread.reach,
                "check_failed": spread.check_failed,
            },
        )
