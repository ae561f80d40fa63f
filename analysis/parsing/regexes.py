"""Regular expressions that are compiled when first used. A short command imports hundreds, and uses none."""

import re
from functools import cache
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = self.__dict__[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


_lazy = cache(_Lazy)


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """For our own patterns only. Call its methods: the functions of `re` do not take it."""
    return cast("re.Pattern[AnyStr]", _lazy(pattern, flags))
