"""Spans of time, as pairs of microseconds. Both ends count."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import TypeVar

Span = tuple[int, int]
Key = TypeVar("Key")
T = TypeVar("T")


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that meet joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined


def widen(spans: dict[Key, Span], key: Key, at: int) -> None:
    """Make the span of a key take in a time."""
    span = spans.get(key)
    if span is None:
        spans[key] = (at, at)
    elif at > span[1]:
        spans[key] = (span[0], at)
    elif at < span[0]:
        spans[key] = (at, span[1])


def split_at_gaps(items: Sequence[T], gap: int, at: Callable[[T], int]) -> list[list[T]]:
    """Items in order of time, split at each lull longer than `gap`."""
    runs: list[list[T]] = []
    for item in items:
        if not runs or at(item) - at(runs[-1][-1]) > gap:
            runs.append([])
        runs[-1].append(item)
    return runs


def meets(spans: list[Span], start: int, end: int) -> bool:
    """Whether a span meets any of some that are `merged`."""
    after = bisect_right(spans, end, key=itemgetter(0))
    return after > 0 and spans[after - 1][1] >= start
