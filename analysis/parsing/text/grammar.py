"""The pattern language of the phrase files, and its matcher.

    word  word*  *ing     a word, a prefix, a suffix
    {name}                a class from the `[words]` table
    a | b c   ( … )       alternatives, and grouping
    [ … ]                 optional
    ~3   ~~3              up to 3 words that do not turn the sense (the class `barrier`); up to 3 of any kind
    !x                    not followed by x
    ^  $                  the start and the end of the sentence

A set of places in a sentence is an integer with one bit a token, so a pattern tries every start at once
and never backtracks.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from .tokens import tokens_of

Places = dict[int, int]
"""For each terminal that occurs in a sentence, the places at which it does."""

MOST_CUES = 5
COMMON = 20
"""The `frequency` of an everyday word."""
_EVERYDAY = frozenset(
    """<cap> <num> <path> *ed *ing , ; : ? 's a am an and are as at be by can did do for from get go got had
    has have he i if in is it me my no not of on or she so that the they this to up us was we were will with
    you your ce d de du en est et j je l la le les ne nous pas que tu un""".split()  # noqa: SIM905
)
_SYMBOL = re.compile(r"\{\w+\}|~~?\d+|[()\[\]|!]|[^\s()\[\]|]+")
_LITERAL = re.compile(r"<\w+>|[\^$]|'s")


class Cue(NamedTuple):
    """Terminals of which a match needs at least one."""

    frequency: int
    """A guess at how often they are met. It only orders the cues, so a poor guess costs only time."""
    terminals: frozenset[int]


class Node:
    cues: tuple[Cue, ...] = ()
    """A match needs every one of these. The rarest is first."""
    pairs: tuple[tuple[int, int], ...] = ()
    """Terminals that a match needs side by side."""

    def advance(self, starts: int, places: Places) -> int:
        """The places just after each match that begins at one of `starts`."""
        raise NotImplementedError

    def alternatives(self) -> list["Node"]:
        return [self]

    def single_words(self) -> set[int]:
        """The terminals that are a whole match by themselves."""
        return set()


class _Terminal(Node):
    def __init__(self, number: int, words: frozenset[str]) -> None:
        self.number, self.words = number, words
        if not words & {"^", "$"}:
            self.cues = (
                Cue(
                    sum(COMMON if word in _EVERYDAY else len(word) < 5 for word in words), frozenset({number})
                ),
            )

    def advance(self, starts: int, places: Places) -> int:
        return (starts & places.get(self.number, 0)) << 1

    def single_words(self) -> set[int]:
        return {self.number}


class _Sequence(Node):
    def __init__(self, parts: list[Node]) -> None:
        self.parts = parts
        self.cues = _rarest(cue for part in parts for cue in part.cues)
        self.pairs = tuple(
            (one.number, other.number)
            for one, other in pairwise(parts)
            if isinstance(one, _Terminal) and isinstance(other, _Terminal) and one.cues and other.cues
        )

    def advance(self, starts: int, places: Places) -> int:
        for part in self.parts:
            if not (starts := part.advance(starts, places)):
                break
        return starts


class _Choice(Node):
    def __init__(self, options: list[Node]) -> None:
        self.options = options
        self._first_cues = [(option, option.cues[0].terminals if option.cues else None) for option in options]
        if all(option.cues for option in options):
            # Whichever option matches, it needs its rarest cue, and its second rarest, and so on.
            ranks = (
                [option.cues[min(rank, len(option.cues) - 1)] for option in options] for rank in range(3)
            )
            self.cues = _rarest(
                Cue(
                    sum(cue.frequency for cue in set(rank)),
                    frozenset().union(*(cue.terminals for cue in rank)),
                )
                for rank in ranks
            )

    def advance(self, starts: int, places: Places) -> int:
        ends = 0
        for option, cue in self._first_cues:
            if cue is None or not places.keys().isdisjoint(cue):
                ends |= option.advance(starts, places)
        return ends

    def alternatives(self) -> list[Node]:
        return self.options

    def single_words(self) -> set[int]:
        return {number for option in self.options for number in option.single_words()}


def _rarest(cues: Iterable[Cue]) -> tuple[Cue, ...]:
    return tuple(sorted(dict.fromkeys(cues), key=lambda cue: (cue.frequency, len(cue.terminals))))[:MOST_CUES]


@dataclass
class _Optional(Node):
    inner: Node

    def advance(self, starts: int, places: Places) -> int:
        return starts | self.inner.advance(starts, places)


@dataclass
class _Gap(Node):
    most: int
    barrier: Node | None

    def advance(self, starts: int, places: Places) -> int:
        passable = ~(self.barrier.advance(-1, places) >> 1) if self.barrier else -1
        for _ in range(self.most):
            starts |= (starts & passable) << 1
        return starts


@dataclass
class _NotBefore(Node):
    inner: Node

    def advance(self, starts: int, places: Places) -> int:
        if not self.inner.advance(starts, places):
            return starts
        return sum(1 << at for at in bits(starts & ALL) if not self.inner.advance(1 << at, places))


ALL = (1 << 512) - 1
"""Every place. Tokens past these in one sentence are not read."""


def bits(mask: int) -> Iterable[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


@dataclass
class Lexicon:
    """The terminals of all patterns. A terminal is a set of words that are interchangeable somewhere."""

    _terminals: dict[frozenset[str], _Terminal] = field(default_factory=dict)
    _by_word: dict[str, list[int]] = field(default_factory=dict)

    def terminal(self, words: frozenset[str]) -> _Terminal:
        if words not in self._terminals:
            terminal = self._terminals[words] = _Terminal(len(self._terminals), words)
            for word in words:
                self._by_word.setdefault(word, []).append(terminal.number)
        return self._terminals[words]

    def terminals_of(self, word: str, shape: str) -> frozenset[int]:
        forms = [word, shape, *(f"{word[:n]}*" for n in range(2, min(len(word), 16) + 1))]
        forms += [f"*{word[-n:]}" for n in (2, 3, 4) if len(word) > n + 2]
        return frozenset(number for form in forms for number in self._by_word.get(form, ()))


class Parser:
    """Compiles the patterns of one language."""

    def __init__(self, lexicon: Lexicon, classes: Mapping[str, str]) -> None:
        self._lexicon = lexicon
        self._sources = classes
        self._classes: dict[str, Node] = {}

    def parse(self, pattern: str) -> Node:
        symbols = _SYMBOL.findall(pattern)[::-1]
        node = self._choice(symbols)
        if symbols:
            raise ValueError(f"unmatched {symbols[-1]!r} in the pattern {pattern[:60]!r}")
        return node

    def named(self, name: str) -> Node:
        if name not in self._classes:
            self._classes[name] = self.parse(self._sources[name])
        return self._classes[name]

    def _choice(self, symbols: list[str]) -> Node:
        options = [self._sequence(symbols)]
        while symbols and symbols[-1] == "|":
            symbols.pop()
            options.append(self._sequence(symbols))
        words = frozenset().union(*(option.words for option in options if isinstance(option, _Terminal)))
        options = [option for option in options if not isinstance(option, _Terminal)]
        options += [self._lexicon.terminal(words)] if words else []
        return options[0] if len(options) == 1 else _Choice(options)

    def _sequence(self, symbols: list[str]) -> Node:
        parts = []
        while symbols and symbols[-1] not in ("|", ")", "]"):
            parts.append(self._part(symbols))
        if not parts:
            raise ValueError(f"an empty alternative before {' '.join(symbols[:-8:-1])!r}")
        return parts[0] if len(parts) == 1 else _Sequence(parts)

    def _part(self, symbols: list[str]) -> Node:
        symbol = symbols.pop()
        if symbol in ("(", "["):
            inner = self._choice(symbols)
            if not symbols or symbols.pop() != {"(": ")", "[": "]"}[symbol]:
                raise ValueError(f"unmatched {symbol!r} in a pattern")
            return inner if symbol == "(" else _Optional(inner)
        if symbol == "!":
            return _NotBefore(self._part(symbols))
        if symbol.startswith("{"):
            return self.named(symbol[1:-1])
        if symbol.startswith("~"):
            return _Gap(int(symbol.lstrip("~")), None if symbol.startswith("~~") else self.named("barrier"))
        parts: list[Node] = [self._lexicon.terminal(frozenset({word})) for word in _spelling(symbol)]
        return parts[0] if len(parts) == 1 else _Sequence(parts)


def _spelling(symbol: str) -> list[str]:
    """A pattern's word goes through the tokeniser too, so it may be written with accents and apostrophes."""
    if _LITERAL.fullmatch(symbol) or symbol.startswith("*") or (symbol.isascii() and symbol.isalpha()):
        return [symbol]
    words = [token.word for token in tokens_of(symbol.removesuffix("*"))]
    return [*words[:-1], words[-1] + "*" * symbol.endswith("*")]
