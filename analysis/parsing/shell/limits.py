"""What reading one command line may cost. It is counted in work, not in time, so that a rebuild agrees."""

from typing import TypeVar

T = TypeVar("T")

MAX_COMMAND = 256 * 1024
"""Characters in one command line."""
MAX_DEPTH = 40
"""Levels of subshells, substitutions and wrappers."""
MAX_COMMANDS = 5000
"""Simple commands in one line."""
MAX_EXPANDED = 16 * MAX_COMMAND
"""Characters that a line comes to once its variables, loops, functions and wrappers are expanded."""


class TooComplex(Exception):
    """The line is past a limit."""


class Budget:
    def __init__(self, amount: int = MAX_EXPANDED) -> None:
        self._left = amount

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise TooComplex


def at_most(count: int, items: list[T]) -> list[T]:
    """All the items. Leaving some out would let the rest pass as harmless."""
    if len(items) > count:
        raise TooComplex
    return items
