"""The operator's regular expressions, tried on agents' text for a bounded time."""

from functools import lru_cache
from time import process_time
from typing import Literal

import regex

_MOST_SECONDS = 0.2


@lru_cache(maxsize=256)
def finds(pattern: str, how: Literal["search", "match", "fullmatch"], *texts: str) -> bool | None:
    """Whether it matches any of the texts. None if it ran out of time, which is neither a yes nor a no."""
    test, deadline = getattr(regex.compile(pattern), how), process_time() + _MOST_SECONDS
    try:
        return any(test(text, timeout=max(deadline - process_time(), 1e-6)) for text in texts)
    except TimeoutError:
        return None
