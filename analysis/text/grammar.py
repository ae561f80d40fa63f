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

from .tokens import Token, tokens_of

Places = dict[int, int]
"""For each terminal that occurs in a sentence, the places at which it does."""

_SYMBOL = re.compile(r"\{\w+\}|~~?\d+|[()\[\]|!]|[^\s()\[\]|]+")
_LITERAL = re.compile(r"<\w+>|[\^$]|'s")


class Node:
    cue: frozenset[int] = frozenset()
    """Terminals of which a match needs at least one. Empty if it needs none."""
    rarity: int = 0
    """The length of the shortest word in `cue`, which is a fair guide to how seldom it is met."""

    def advance(self, starts: int, places: Places) -> int:
        """The places just after each match that begins at one of `starts`."""
        raise NotImplementedError

    def required(self) -> list["Node"]:
        return [self] if self.cue else []


class _Terminal(Node):
    def __init__(self, number: int, words: frozenset[str]) -> None:
        self.number, self.words = number, words
        if not words & {"^", "$"}:
            self.cue = frozenset({number})
            self.rarity = min(2 if word.startswith(("<", "*")) else len(word) for word in words)

    def advance(self, starts: int, places: Places) -> int:
        return (starts & places.get(self.number, 0)) << 1


class _Sequence(Node):
    def __init__(self, parts: list[Node]) -> None:
        self.parts = parts
        if best := max(self.required(), key=lambda part: part.rarity, default=None):
            self.cue, self.rarity = best.cue, best.rarity

    def advance(self, starts: int, places: Places) -> int:
        for part in self.parts:
            if not (starts := part.advance(starts, places)):
                break
        return starts

    def required(self) -> list[Node]:
        return [node for part in self.parts for node in part.required()]


class _Choice(Node):
    def __init__(self, options: list[Node]) -> None:
        self.options = options
        if all(option.cue for option in options):
            self.cue = frozenset().union(*(option.cue for option in options))
            self.rarity = min(option.rarity for option in options)

    def advance(self, starts: int, places: Places) -> int:
        ends = 0
        present = places.keys()
        for option in self.options:
            if not option.cue or not present.isdisjoint(option.cue):
                ends |= option.advance(starts, places)
        return ends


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

    def terminals_of(self, token: Token) -> tuple[int, ...]:
        word = token.word
        forms = [word, token.shape, *(f"{word[:n]}*" for n in range(2, min(len(word), 16) + 1))]
        forms += [f"*{word[-n:]}" for n in (2, 3, 4) if len(word) > n + 2]
        return tuple({number for form in forms for number in self._by_word.get(form, ())})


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
