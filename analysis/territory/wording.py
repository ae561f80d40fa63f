"""Phrases that the disputes of this package share."""

from collections.abc import Iterator, Sequence

from ..clock import Stamp
from .holders import Lease


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b and 4 more`."""
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def took(lease: Lease, patterns: Sequence[str]) -> Iterator[tuple[Stamp, bool, str]]:
    """How a lease came to be: each act, whether it was the previous holder's, and what it did."""
    handed = lease.since != lease.first
    yield lease.first, handed, f"{'locked' if lease.lock else 'claimed'} {listed(patterns)}"
    if handed:
        yield lease.since, True, f"handed {listed(patterns)} to {lease.holder}"
