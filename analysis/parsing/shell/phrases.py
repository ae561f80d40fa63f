"""A way of calling a program, in a few words."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from .options import Options

_ANY = "..."


class Found(NamedTuple):
    words: list[str]
    """The operands and flags that the phrase names."""
    rest: list[str]
    """The operands after them."""


class Phrase:
    """Words that must begin the operands, each with choices that may be globs (`stop|delete-*`).

    `...` skips any operands. `+-f|--force` is a flag or word that must be there, and `!-l` one that must not.
    """

    def __init__(self, text: str) -> None:
        terms = text.split()
        words = [term for term in terms if term[0] not in "+!"]
        self._skips_at = words.index(_ANY) if _ANY in words else None
        self._words = [word.split("|") for word in words if word != _ANY]
        self._flags = [(term[0] == "+", term[1:].split("|")) for term in terms if term[0] in "+!"]
        self.flags = [flag for _, choices in self._flags for flag in choices]

    def match(self, given: Options) -> Found | None:
        flags = []
        for wanted, choices in self._flags:
            present = [word for word in choices if word in given.flags or word in given.operands]
            if wanted != bool(present):
                return None
            flags += present[:1]
        operands, count, at = given.operands, len(self._words), self._skips_at
        for skipped in range(min(len(operands) - count, 0 if at is None else 12) + 1):
            words = [*operands[: at or 0], *operands[(at or 0) + skipped : count + skipped]]
            if all(
                any(word == choice or fnmatchcase(word, choice) for choice in choices)
                for word, choices in zip(words, self._words, strict=True)
            ):
                return Found([*words, *flags], operands[count + skipped :])
        return None

    def needs(self) -> tuple[str, str]:
        """For the prefilter: a line with this phrase has one of these words, and a match of this pattern."""
        groups = [*(choices for wanted, choices in self._flags if wanted and not self._words), *self._words]
        groups = [[choice.lower() for choice in choices] for choices in groups]
        pattern = ""
        if groups and (groups[1:] or "*" in "".join(groups[0])):
            starts = [re.split(r"[*?\[]", choice)[0] for choice in groups[0]]
            pattern = "|".join(map(re.escape, starts)) if all(starts) else ""
        # The prefilter cuts words at `.` and `:`, so the last piece of each choice stands for it.
        for choices in reversed(groups):
            if all(
                re.fullmatch(r"[\w.:-]*\w", choice) and not re.fullmatch(r"-\w", choice) for choice in choices
            ):
                return " ".join(re.split(r"[.:]", choice)[-1].lstrip("-") for choice in choices), pattern
        return "", pattern
