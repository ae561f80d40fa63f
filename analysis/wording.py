"""Phrases that the findings of several packages share."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b and 4 more`."""
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
