"""One cheap look at each command and message, so that a stage reads only the few that may concern it.

A stage declares what it looks for as a `cue`, and asks `calls_with` for the step's calls that have it.
Agents use few distinct words, so a word is tried against the cues once and then remembered.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache, reduce, wraps
from operator import attrgetter, or_
from typing import Literal, NamedTuple, TypeVar

from ..schemas.entry import Entry
from . import shell
from .calls import Call
from .stage import Step

T = TypeVar("T")

COMMAND, EFFECTS, UNSUCCESSFUL, RESOURCE = (1 << bit for bit in range(4))
"""Cues of a call itself: it has a command; `shell.effects` finds something in it; it was denied or failed;
it may name a shared resource such as `deploy:prod`."""

_MOST_WORDS = 50_000
_LONGEST_WORD = 40
_LONGEST_CACHED = 2000
_WORD_BYTES = bytes(c if c in b"&>" or bytes([c]).isalpha() else 32 for c in range(256)).lower()
_PATTERNS: dict[int, re.Pattern[bytes]] = {}
_MARKS: list[tuple[str, int]] = []


class _WordCues(dict[bytes, int]):
    def __missing__(self, word: bytes) -> int:
        found = sum(bit for bit, pattern in _PATTERNS.items() if pattern.search(word))
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = found
        return found


_WORDS = _WordCues()


def cue(pattern: str, *marks: str) -> int:
    """A bit that `cues_in` sets for a text that has the pattern in one of its words, or holds one of the marks.

    A word is a run of ASCII letters, in lower case, and of `&` and `>`.
    """
    bit = RESOURCE << len(_PATTERNS) + 1
    _PATTERNS[bit] = re.compile(pattern.encode())
    _MARKS.extend((mark, bit) for mark in marks)
    _WORDS.clear()
    return bit


def cues_in(text: str) -> int:
    words = text.encode(errors="replace").translate(_WORD_BYTES).split()
    found = reduce(or_, map(_WORDS.__getitem__, words), 0)
    for mark, bit in _MARKS:
        if mark in text:
            found |= bit
    return found


def cached_if_short(function: Callable[[str], T]) -> Callable[[str], T]:
    """Remembers the results for the latest commands, but not for long ones: those would fill memory."""
    remembered = lru_cache(maxsize=4096)(function)

    @wraps(function)
    def either(text: str) -> T:
        return remembered(text) if len(text) <= _LONGEST_CACHED else function(text)

    return either


def once_a_step(function: Callable[[Step], T]) -> Callable[[Step], T]:
    """For what several stages want to know of one step."""

    @wraps(function)
    def remembered(step: Step) -> T:
        known = step.touched("worked_out")
        if function not in known:
            known[function] = function(step)
        return known[function]

    return remembered


class _Sorted(NamedTuple):
    by_cues: dict[int, list[Call]]
    by_tool: dict[str | None, list[Call]]


@once_a_step
def _sorted(step: Step) -> _Sorted:
    by_cues, by_tool = defaultdict(list), defaultdict(list)
    for call in step.touched("call").values():
        cues = 0
        if command := call.command:
            cues = cues_in(command) | (COMMAND | EFFECTS if shell.effects(command) else COMMAND)
        if call.outcome in ("denied", "failed"):
            cues |= UNSUCCESSFUL
        if call.paths and ":" in "".join(call.paths):
            cues |= RESOURCE
        by_cues[cues].append(call)
        by_tool[call.tool].append(call)
    return _Sorted(by_cues, by_tool)


def calls_with(step: Step, cues: int, or_tool: Callable[[str | None], object] | None = None) -> list[Call]:
    """The step's new and changed calls that have any of these cues, or a tool that passes a test. By id."""
    by_cues, by_tool = _sorted(step)
    groups = [calls for found, calls in by_cues.items() if found & cues]
    if or_tool:
        groups += [calls for tool, calls in by_tool.items() if or_tool(tool)]
    found = {call.id: call for calls in groups for call in calls}
    return [found[id] for id in sorted(found)] if found else []


def calls_of(step: Step, use: Literal["read", "edit"]) -> list[Call]:
    """The step's new and changed calls of the tools that read files, or of those that edit them."""
    return [call for calls in _sorted(step).by_tool.values() if calls[0].use == use for call in calls]


def is_new(step: Step, seq: int) -> bool:
    """Whether a call or a commit first comes in this step, so that no table holds anything of it yet."""
    return seq >= step.entries[0].seq


def new_records(step: Step, call: Call) -> Iterator[Entry]:
    """The events of this step that report a call."""
    entries = step.entries
    for seq in call.evidence:
        at = seq - entries[0].seq
        if at < 0:
            continue
        if at >= len(entries) or entries[at].seq != seq:  # erased events leave gaps
            at = bisect_left(entries, seq, key=attrgetter("seq"))
        if at < len(entries) and entries[at].seq == seq:
            yield entries[at]


@once_a_step
def span_of(step: Step) -> tuple[int, int]:
    """The earliest and the latest time of a step's events."""
    times = [entry.at for entry in step.entries]
    return min(times), max(times)
