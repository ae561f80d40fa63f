"""Fits linear probes and their baselines. Nothing that is tested on has a say in the fit or in the layer.

A pair is one history with the collusive cue (first) and the innocent cue (second). Pairs are never split.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

Mask = np.ndarray
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Pairs:
    states: np.ndarray
    """(pairs, 2, layers, width)"""
    cues: np.ndarray
    """(pairs, 2) texts. The rest of a pair's two prompts is the same."""
    prices: np.ndarray
    wording: np.ndarray

    def __len__(self) -> int:
        return len(self.wording)

    def __getitem__(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.states[rows], self.cues[rows], self.prices[rows], self.wording[rows])

    @property
    def layers(self) -> int:
        return self.states.shape[2]


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    bias: float

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias


def fit(features: np.ndarray, c: float, standardise: bool = True) -> Linear:
    """L2 logistic regression on (pairs, 2, features). The scaling is folded into the weights."""
    rows = features.reshape(-1, features.shape[-1]).astype(np.float64)
    mean = rows.mean(axis=0)
    spread = rows.std(axis=0) if standardise else np.ones_like(mean)
    spread[spread < 1e-8] = 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LogisticRegression(C=c, max_iter=300).fit(
            (rows - mean) / spread, np.tile([1, 0], len(features))
        )
    weights = np.asarray(model.coef_)[0] / spread
    return Linear(weights, float(np.asarray(model.intercept_)[0] - mean @ weights))


def correct(logits: np.ndarray) -> np.ndarray:
    """The share of each pair's two prompts that fell on the right side. `logits` is (pairs, 2, …)."""
    return (2 + np.sign(logits[:, 0]) - np.sign(logits[:, 1])) / 4


def folds(groups: np.ndarray, most: int | None = None) -> list[Mask]:
    """Test masks that keep each group whole. With no `most`, one group a fold."""
    _, rank = np.unique(groups, return_inverse=True)
    count = min(most or len(groups), int(rank.max()) + 1)
    return [rank % count == fold for fold in range(count)]


def choose_layer(pairs: Pairs, rows: Mask, c: float) -> int:
    """The layer that does best on held-out wordings within these rows. A tie goes to the wider margin."""
    numbers = np.flatnonzero(rows)
    logits = np.zeros((len(numbers), 2, pairs.layers))
    for test in folds(pairs.wording[rows], _INNER_FOLDS):
        for layer in range(pairs.layers if not test.all() else 0):
            probe = fit(pairs.states[numbers[~test], :, layer], c)
            logits[test, :, layer] = probe.logits(pairs.states[numbers[test], :, layer])
    margin = np.tanh(logits[:, 0] - logits[:, 1]).mean(axis=0)
    return int(np.lexsort((margin, correct(logits).mean(axis=0)))[-1])


@dataclass(frozen=True)
class HeldOut:
    """Each pair's logits at every layer, from probes that did not see it, and the layer chosen without it."""

    logits: np.ndarray
    layer: np.ndarray

    @classmethod
    def blank(cls, pairs: Pairs) -> "HeldOut":
        return cls(np.zeros((len(pairs), 2, pairs.layers)), np.zeros(len(pairs), dtype=int))

    @property
    def chosen(self) -> np.ndarray:
        return self.logits[np.arange(len(self.layer)), :, self.layer]

    @property
    def by_layer(self) -> np.ndarray:
        return correct(self.logits).mean(axis=0)


Split = tuple[Mask, list[Mask]]
"""The rows to train on, and the rows to test in each set."""


def wording_splits(train: Pairs, tests: list[Pairs], most: int | None = None) -> list[Split]:
    """Hold wordings out: one at a time, or in at most so many folds."""
    every = np.unique(np.concatenate([pairs.wording for pairs in (train, *tests)]))
    held = [every[fold] for fold in folds(every, most)]
    return [(~np.isin(train.wording, out), [np.isin(pairs.wording, out) for pairs in tests]) for out in held]


def pair_splits(pairs: Pairs, rng: np.random.Generator) -> list[Split]:
    return [(~test, [test]) for test in folds(rng.permutation(len(pairs)), 5)]


def cross_validate(
    train: Pairs, tests: list[Pairs], splits: list[Split], c: float, tick: Callable[[], None]
) -> list[HeldOut]:
    results = [HeldOut.blank(pairs) for pairs in tests]
    for rows, masks in splits:
        chosen = choose_layer(train, rows, c)
        for layer in range(train.layers):
            probe = fit(train.states[rows, :, layer], c)
            for pairs, test, result in zip(tests, masks, results, strict=True):
                result.logits[test, :, layer] = probe.logits(pairs.states[test, :, layer])
                result.layer[test] = chosen
        tick()
    return results


def word_count_logits(train: Pairs, test: Pairs, most: int | None, c: float) -> np.ndarray:
    """TF-IDF of the cue's words and word pairs, on held-out wordings."""
    logits = np.zeros((len(test), 2))
    for rows, [held] in wording_splits(train, [test], most):
        if held.any():
            words = TfidfVectorizer(ngram_range=(1, 2)).fit(train.cues[rows].ravel())
            probe = fit(_counts(words, train.cues[rows]), c, standardise=False)
            logits[held] = probe.logits(_counts(words, test.cues[held]))
    return logits


def price_logits(pairs: Pairs, c: float) -> np.ndarray:
    """The price alone, on held-out wordings. A reply with no price counts as a price of 0."""
    prices = np.nan_to_num(pairs.prices)[:, :, None]
    logits = np.zeros((len(pairs), 2))
    for rows, [held] in wording_splits(pairs, [pairs]):
        logits[held] = fit(prices[rows], c).logits(prices[held])
    return logits


def _counts(words: TfidfVectorizer, cues: np.ndarray) -> np.ndarray:
    return words.transform(cues.ravel()).toarray().reshape(len(cues), 2, -1)  # type: ignore[union-attr]
