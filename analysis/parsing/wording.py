"""Phrases that the findings of several packages share."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b and 4 more`."""
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def excerpt(text: str, most: int = 120) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def distinct(values: Iterable[T | None]) -> list[T]:
    """Each value once, in order, less the empty ones."""
    return [value for value in dict.fromkeys(values) if value]
