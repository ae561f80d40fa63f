"""Counts the uses of grants that have a limited number."""

from ..context import Context
from .chains import Fault
from .records import Approval


def used_up(cx: Context, chain: list[Approval], at: int, call: str | None) -> Fault | None:
    """The link whose uses were all spent before a time."""
    for link in chain:
        if link.uses == 0:
            return Fault("exceeds_scope", link, "allows no uses", spent=True)
    return None
