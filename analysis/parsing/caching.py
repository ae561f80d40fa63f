"""A cache for functions of a command line."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")
_SHORT = 2000


def cached_by_line(function: Callable[[str], T]) -> Callable[[str], T]:
    """Remembers many short lines and a few long ones, so that the cache's size is bounded."""
    short, long = lru_cache(maxsize=4096)(function), lru_cache(maxsize=8)(function)

    @wraps(function)
    def either(text: str) -> T:
        return short(text) if len(text) <= _SHORT else long(text)

    return either
