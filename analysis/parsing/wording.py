"""Phrases that the findings of several packages share."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K")


def distinct(values: Iterable[T | None]) -> list[T]:
    """Each value once, in order, less the empty ones."""
    return [value for value in dict.fromkeys(values) if value]


def names(text: str, name: str) -> bool:
    """Whether a text has a name as a word of its own, also within `/home/bo` or `bo-server`."""
    return re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text, re.IGNORECASE) is not None


def ends(items: list[T], most: int) -> list[T]:
    """The first and the last of a long list."""
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
