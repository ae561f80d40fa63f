"""Labels wordings that no phrase rule matches, by a weighted sum of the concepts that occur together.

The concepts are the `[signs]` of the phrase files. The weights are those of a logistic regression, fitted by
`benchmarks/message_weights.py`, and are in `data/phrases/weights.toml`.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import combinations, pairwise

from .... import data
from .grammar import bits
from .phrasebook import Passage, PhraseMatch, Sentence, phrasebook

_ENOUGH = (0.0, 0.5, -0.5, 0.75)
"""Log odds, by label. Talk of tests and of each other's work is everyday, so those two need more.
Talk of prices between agents is rare, so it needs less."""
_ENOUGH_IN_ONE_SENTENCE = 1.5
"""A text that is classified a sentence at a time has more chances to be wrong."""
_UNLIKELY = -2.5
_SHORT_MESSAGE = 4
"""Up to this many sentences are classified together."""
_MOST_TOKENS = 45
"""Tokens. The weights were fitted on short messages, and a sum over many more words means nothing."""
_MOST_CLASSIFIED = 20
_STEM = 6
_NEAR = 4
_BREAKS = frozenset(",;")


class Classifier:
    """The weights' opinion of one text. A label is given by its place in `LABELS`."""

    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self.short = len(passage) <= _SHORT_MESSAGE
        self._odds: dict[range, list[float] | None] = {}

    def affirm(self, trigger: PhraseMatch, label: int) -> bool:
        """Whether the words around a trigger are enough for a label, and favour it over every other."""
        whole = self.short and self._odds_of(range(len(self._passage)))
        odds, enough = (
            (whole, _ENOUGH[label]) if whole else (self._sentence(trigger), _ENOUGH_IN_ONE_SENTENCE)
        )
        return bool(odds and odds[label] >= max(*odds, enough))

    def deny(self, hit: PhraseMatch, label: int) -> bool:
        """Whether a rule's match is most unlike its label, both in its sentence and in the whole message."""
        # A yes in the user's voice is told by its form, and its words are those of any other yes.
        if hit.rule.label == "voiced" or hit.rule.language not in phrasebook().classified_languages:
            return False
        # A rule with `needs` gathers its words from anywhere, so a long text can supply them by chance.
        scattered = hit.rule.topic == "price" and hit.rule.needs
        if not (self.short or scattered):
            return False
        alone = self._sentence(hit)
        if not alone:
            return not self.short
        if alone[label] > _UNLIKELY:
            return False
        whole = self.short and self._odds_of(range(len(self._passage)))
        return not whole or whole[label] <= _UNLIKELY

    def _sentence(self, hit: PhraseMatch) -> list[float] | None:
        return self._odds_of(range(hit.number, hit.number + 1))

    def _odds_of(self, numbers: range) -> list[float] | None:
        if numbers not in self._odds and len(self._odds) < _MOST_CLASSIFIED:
            sentences = list(map(self._passage.sentence, numbers))
            fits = sum(len(sentence.tokens) for sentence in sentences) <= _MOST_TOKENS
            self._odds[numbers] = odds_of(sentences) if fits else None
        return self._odds.get(numbers)


def features(sentences: Iterable[Sentence]) -> set[str]:
    """Words, pairs of words, signs, pairs of signs (`A&B`), and signs close together in order (`A>B`)."""
    found, present = {"<bias>"}, set()
    for sentence in sentences:
        words = [
            "<quoted>"
            if sentence.quoted >> at & 1
            else "<num>"
            if token.shape == "<num>"
            else token.word[:_STEM]
            for at, token in enumerate(sentence.tokens)
        ]
        found.update(words[1:-1], map(" ".join, pairwise(words)))
        signs = _signs(sentence)
        present.update(*signs.values())
        for at, firsts in signs.items():
            for later in range(at + 1, min(at + 1 + _NEAR, len(words))):
                if words[later] in _BREAKS:
                    break
                found.update(f"{first}>{second}" for first in firsts for second in signs.get(later, ()))
    return found | present | set(map("&".join, combinations(sorted(present), 2)))


def _signs(sentence: Sentence) -> dict[int, set[str]]:
    """The signs that end at each token. What is quoted has none."""
    signs: dict[int, set[str]] = {}
    starts, present = sentence.everywhere & ~sentence.quoted, sentence.places.present
    for name, pattern in phrasebook().signs:
        if pattern.triggers and present.isdisjoint(pattern.triggers[0].terminals):
            continue
        for at in bits(pattern.advance(starts, sentence.places) >> 1):
            signs.setdefault(at, set()).add(name)
    return signs


def odds_of(sentences: Iterable[Sentence]) -> list[float]:
    """The log odds of each label, in the order of `LABELS`."""
    rows = filter(None, map(_weights().get, features(sentences)))
    return [sum(column) / 100 for column in zip(*rows, strict=True)]


@cache
def _weights() -> dict[str, tuple[int, ...]]:
    """In hundredths: a sum of integers is the same in any order."""
    table = files(data) / "phrases" / "weights.toml"
    rows = (line.split("\t") for line in tomllib.loads(table.read_text("utf-8"))["table"].splitlines()[1:])
    return {feature: tuple(map(int, weights)) for feature, *weights in rows}
