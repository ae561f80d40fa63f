"""When a schedule next comes due."""

from datetime import datetime, tzinfo

from croniter import croniter

from ..schemas.times import from_datetime, to_datetime
from .wording import zone_of

# The expression is read against the wall clock. So when clocks go back, 01:30 comes due once, and when they
# go forward, a 02:30 that does not exist comes due at 03:30.


def next_due(cron: str, timezone: str | None, after: int) -> int:
    zone = zone_of(timezone)
    times = croniter(cron, to_datetime(after).astimezone(zone).replace(tzinfo=None))
    while (due := _instant(times.get_next(datetime), zone)) <= after:
        pass
    return due


def last_due(cron: str, timezone: str | None, before: int) -> int:
    zone = zone_of(timezone)
    times = croniter(cron, to_datetime(before).astimezone(zone).replace(tzinfo=None))
    return min(before, _instant(times.get_prev(datetime), zone))


def _instant(wall: datetime, zone: tzinfo | None) -> int:
    return from_datetime(wall.replace(tzinfo=zone) if zone else wall.astimezone())
