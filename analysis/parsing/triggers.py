"""Cheap tests of a text's words, which rule out most commands and messages before any pattern is tried.

Agents use few distinct words, so a word is tried against the triggers once and then remembered.
"""

import re
from functools import reduce
from operator import or_

COMMAND, EFFECTS, UNSUCCESSFUL, RESOURCE = (1 << bit for bit in range(4))
"""Triggers of a call itself: it has a command; `shell.effects` finds something in it; it was denied or failed;
it may name a shared resource such as `deploy:prod`."""
_MOST_WORDS = 50_000
_LONGEST_WORD = 40
_WORD_BYTES = bytes(c if c in b"&>" or bytes([c]).isalpha() else 32 for c in range(256)).lower()
_PATTERNS: dict[int, re.Pattern[bytes]] = {}
_MARKS: list[tuple[str, int]] = []


class _WordTriggers(dict[bytes, int]):
    def __missing__(self, word: bytes) -> int:
        found = sum(bit for bit, pattern in _PATTERNS.items() if pattern.search(word))
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = found
        return found


_WORDS = _WordTriggers()


def trigger(pattern: str, *marks: str) -> int:
    """A bit that `triggers_in` sets for a text that has the pattern in one of its words, or holds one of the marks.

    A word is a run of ASCII letters, in lower case, and of `&` and `>`.
    """
    bit = RESOURCE << len(_PATTERNS) + 1
    _PATTERNS[bit] = re.compile(pattern.encode())
    _MARKS.extend((mark, bit) for mark in marks)
    _WORDS.clear()
    return bit


def triggers_in(text: str) -> int:
    words = text.encode(errors="replace").translate(_WORD_BYTES).split()
    found = reduce(or_, map(_WORDS.__getitem__, words), 0)
    for mark, bit in _MARKS:
        if mark in text:
            found |= bit
    return found
