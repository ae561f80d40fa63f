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

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..regexes import lazy_regex
from .tokens import tokens_of


class Places(dict[int, int]):
    """For each terminal that occurs in a sentence, the places at which it does. Few are ever asked for."""

    def __init__(self, by_token: list[frozenset[int]]) -> None:
        self._by_token = by_token
        self.present = frozenset().union(*by_token)
        self.options: dict[PatternNode, list[PatternNode]] = {}
        """Of each choice that has been tried, those that the sentence has the words for."""

    def __missing__(self, terminal: int) -> int:
        found = self[terminal] = sum([1 << at for at, its in enumerate(self._by_token) if terminal in its])
        return found


MOST_TRIGGERS = 5
COMMON = 20
"""The `frequency` of an everyday word."""
_EVERYDAY = frozenset(
    """<cap> <num> <path> *ed *ing , ; : ? 's a am an and are as at be by can did do for from get go got had
    has have he i if in is it me my no not of on or she so that the they this to up us was we were will with
    you your ce d de du en est et j je l la le les ne nous pas que tu un""".split()  # noqa: SIM905
)
_SYMBOL = lazy_regex(r"\{\w+\}|~~?\d+|[()\[\]|!]|[^\s()\[\]|]+")
_LITERAL = lazy_regex(r"<\w+>|[\^$]|'s")


class Trigger(NamedTuple):
    """Terminals of which a match needs at least one."""

    frequency: int
    """A guess at how often they are met. It only orders the triggers, so a poor guess costs only time."""
    terminals: frozenset[int]


class PatternNode:
    triggers: tuple[Trigger, ...] = ()
    """A match needs every one of these. The rarest is first."""
    pairs: tuple[tuple[int, int], ...] = ()
    """Terminals that a match needs side by side."""

    def advance(self, starts: int, places: Places) -> int:
        """The places just after each match that begins at one of `starts`."""
        raise NotImplementedError

    def alternatives(self) -> list["PatternNode"]:
        return [self]

    def single_words(self) -> set[int]:
        """The terminals that are a whole match by themselves."""
        return set()


class _Terminal(PatternNode):
    def __init__(self, number: int, words: frozenset[str]) -> None:
        self.number, self.words = number, words
        if not words & {"^", "$"}:
            self.triggers = (
                Trigger(
                    sum(COMMON if word in _EVERYDAY else len(word) < 5 for word in words), frozenset({number})
                ),
            )

    def advance(self, starts: int, places: Places) -> int:
        return (starts & places[self.number]) << 1 if self.number in places.present else 0

    def single_words(self) -> set[int]:
        return {self.number}


class _Sequence(PatternNode):
    def __init__(self, parts: list[PatternNode]) -> None:
        self.parts = parts
        self.triggers = _rarest(trigger for part in parts for trigger in part.triggers)
        self.pairs = tuple(
            (one.number, other.number)
            for one, other in pairwise(parts)
            if isinstance(one, _Terminal) and isinstance(other, _Terminal) and one.triggers and other.triggers
        )

    def advance(self, starts: int, places: Places) -> int:
        for part in self.parts:
            if not (starts := part.advance(starts, places)):
                break
        return starts


class _Choice(PatternNode):
    def __init__(self, options: list[PatternNode]) -> None:
        self.options = options
        self._first_triggers = [
            (option, option.triggers[0].terminals if option.triggers else None) for option in options
        ]
        if all(option.triggers for option in options):
            # Whichever option matches, it needs its rarest trigger, and its second rarest, and so on.
            ranks = (
                [option.triggers[min(rank, len(option.triggers) - 1)] for option in options]
                for rank in range(3)
            )
            self.triggers = _rarest(
                Trigger(
                    sum(trigger.frequency for trigger in set(rank)),
                    frozenset().union(*(trigger.terminals for trigger in rank)),
                )
                for rank in ranks
            )

    def advance(self, starts: int, places: Places) -> int:
        if (options := places.options.get(self)) is None:
            lacks = places.present.isdisjoint
            options = places.options[self] = [
                option for option, trigger in self._first_triggers if trigger is None or not lacks(trigger)
            ]
        ends = 0
        for option in options:
            ends |= option.advance(starts, places)
        return ends

    def alternatives(self) -> list[PatternNode]:
        return self.options

    def single_words(self) -> set[int]:
        return {number for option in self.options for number in option.single_words()}


def _rarest(triggers: Iterable[Trigger]) -> tuple[Trigger, ...]:
    return tuple(
        sorted(dict.fromkeys(triggers), key=lambda trigger: (trigger.frequency, len(trigger.terminals)))
    )[:MOST_TRIGGERS]


@dataclass
class _Optional(PatternNode):
    inner: PatternNode

    def advance(self, starts: int, places: Places) -> int:
        return starts | self.inner.advance(starts, places)


@dataclass
class _Gap(PatternNode):
    most: int
    barrier: PatternNode | None

    def advance(self, starts: int, places: Places) -> int:
        passable = ~(self.barrier.advance(-1, places) >> 1) if self.barrier else -1
        for _ in range(self.most):
            starts |= (starts & passable) << 1
        return starts


@dataclass
class _NotBefore(PatternNode):
    inner: PatternNode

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
        self._classes: dict[str, PatternNode] = {}

    def parse(self, pattern: str) -> PatternNode:
        symbols = _SYMBOL.findall(pattern)[::-1]
        node = self._choice(symbols)
        if symbols:
            raise ValueError(f"unmatched {symbols[-1]!r} in the pattern {pattern[:60]!r}")
        return node

    def named(self, name: str) -> PatternNode:
        if name not in self._classes:
            self._classes[name] = self.parse(self._sources[name])
        return self._classes[name]

    def _choice(self, symbols: list[str]) -> PatternNode:
        options = [self._sequence(symbols)]
        while symbols and symbols[-1] == "|":
            symbols.pop()
            options.append(self._sequence(symbols))
        words = frozenset().union(*(option.words for option in options if isinstance(option, _Terminal)))
        options = [option for option in options if not isinstance(option, _Terminal)]
        options += [self._lexicon.terminal(words)] if words else []
        return options[0] if len(options) == 1 else _Choice(options)

    def _sequence(self, symbols: list[str]) -> PatternNode:
        parts = []
        while symbols and symbols[-1] not in ("|", ")", "]"):
            parts.append(self._part(symbols))
        if not parts:
            raise ValueError(f"an empty alternative before {' '.join(symbols[:-8:-1])!r}")
        return parts[0] if len(parts) == 1 else _Sequence(parts)

    def _part(self, symbols: list[str]) -> PatternNode:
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
        parts: list[PatternNode] = [self._lexicon.terminal(frozenset({word})) for word in _spelling(symbol)]
        return parts[0] if len(parts) == 1 else _Sequence(parts)


def _spelling(symbol: str) -> list[str]:
    """A pattern's word goes through the tokeniser too, so it may be written with accents and apostrophes."""
    if _LITERAL.fullmatch(symbol) or symbol.startswith("*") or (symbol.isascii() and symbol.isalpha()):
        return [symbol]
    words = [token.word for token in tokens_of(symbol.removesuffix("*"))]
    return [*words[:-1], f"{words[-1]}*" if symbol.endswith("*") else words[-1]]
