"""Spans of time, as pairs of microseconds. Both ends count."""

from collections.abc import Iterable
from typing import TypeVar

Span = tuple[int, int]
Key = TypeVar("Key")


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
