"""Calendar days in the asker's time zone."""

from datetime import tzinfo
from zoneinfo import ZoneInfo

from ..schemas.errors import BadInput
from ..schemas.times import to_datetime


def zone_named(name: str | None) -> tzinfo | None:
    """None stands for this machine's."""
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise BadInput(f"'{(name or '')[:80]}' is not a time zone; write one such as Europe/Paris.") from None


def day_of(at: int, zone: tzinfo | None) -> str:
    try:
        return to_datetime(at).astimezone(zone).date().isoformat()
    except (OverflowError, ValueError):  # a claimed time at the very edge of the calendar
        return to_datetime(at).date().isoformat()
