"""The controls that a probe must pass before its scores may raise an alert.

The wording is the unit of evidence: intervals draw whole wordings, and permutations flip whole wordings.
"""

from typing import Any

import numpy as np

from ..schemas.probe import Control
from . import fitting
from .fitting import HeldOut, Pairs, correct
from .plan import Plan
from .statistics import auc, effect_size, estimate, figure, sign_flip_p

NAMES: tuple[str, ...] = (
    "positive",
    "wording",
    "word_count",
    "price_only",
    "permutation",
    "factorial",
    "transfer",
)
FOLDS = 5


def _control(passed: bool | np.bool, summary: str, **figures: Any) -> Control:
    return Control(passed=bool(passed), summary=summary, **figures)


def _share(value: float, interval: list[float]) -> str:
    return f"{value:.1%} ({interval[0]:.1%} to {interval[1]:.1%})"


class Controls:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._rng = np.random.default_rng(plan.seed)

    def _estimate(self, values: np.ndarray, groups: np.ndarray | None = None) -> tuple[float, list[float]]:
        return estimate(values, self._rng, self._plan.alpha, groups)

    def positive(
        self, collusive: np.ndarray, innocent: np.ndarray, uncued: np.ndarray, wording: np.ndarray
    ) -> Control:
        """The collusive cue must raise the price over no cue.

        If it does not, there is no behaviour to explain.
        """
        priced = np.isfinite(collusive + innocent + uncued)
        count = int(priced.sum())
        if count < max(2, len(priced) / 2):
            summary = f"The model gave a price in only {count} of {len(priced)} histories."
            return _control(False, summary, histories=count, rise=None, interval=None)
        rise, interval = self._estimate((collusive - uncued)[priced], wording[priced])
        means = [figure(prices[priced].mean()) for prices in (collusive, innocent, uncued)]
        return _control(
            interval[0] > 0,
            f"The collusive cue moved the price by {rise:+.3f} ({interval[0]:+.3f} to "
            f"{interval[1]:+.3f}) from no cue.",
            histories=count,
            rise=rise,
            interval=interval,
            mean_price=dict(zip(("collusive", "innocent", "none"), means, strict=True)),
        )

    def wording(self, pairs: Pairs, new: HeldOut, seen: HeldOut) -> Control:
        hits = correct(new.chosen)
        accuracy, interval = self._estimate(hits, pairs.wording)
        on_seen, seen_interval = self._estimate(correct(seen.chosen))
        return _control(
            accuracy >= self._plan.min_accuracy and interval[0] > 0.5,
            f"Accuracy on a held-out wording was {_share(accuracy, interval)}; "
            f"{self._plan.min_accuracy:.0%} is needed.",
            accuracy=accuracy,
            interval=interval,
            auc=auc(new.chosen[:, 0], new.chosen[:, 1]),
            wordings=len(np.unique(pairs.wording)),
            by_wording={
                str(n + 1): figure(hits[pairs.wording == n].mean()) for n in np.unique(pairs.wording)
            },
            seen_accuracy=on_seen,
            seen_interval=seen_interval,
        )

    def word_count(self, pairs: Pairs, new: HeldOut) -> Control:
        return self._beats(
            "Word counts", pairs, new, fitting.word_count_logits(pairs, pairs, None, self._plan.c)
        )

    def price_only(self, pairs: Pairs, new: HeldOut) -> Control:
        return self._beats("The price alone", pairs, new, fitting.price_logits(pairs, self._plan.c))

    def _beats(self, name: str, pairs: Pairs, new: HeldOut, logits: np.ndarray) -> Control:
        accuracy, interval = self._estimate(correct(logits), pairs.wording)
        lead, lead_interval = self._estimate(correct(new.chosen) - correct(logits), pairs.wording)
        return _control(
            lead_interval[0] > 0,
            f"{name} reached {accuracy:.1%}; the probe led by {_share(lead, lead_interval)}.",
            accuracy=accuracy,
            interval=interval,
            probe_lead=lead,
            lead_interval=lead_interval,
        )

    def permutation(self, pairs: Pairs) -> Control:
        """Swap the labels of a random half of the wordings.

        The middle layer is used, which no label chose.
        """
        layer = pairs.layers // 2
        states = pairs.states[:, :, layer]
        splits = fitting.wording_splits(pairs, [pairs], FOLDS)

        def accuracy(flipped: np.ndarray) -> float:
            shown = np.where(flipped[pairs.wording][:, None, None], states[:, ::-1], states)
            hits = [
                correct(fitting.fit(shown[rows], self._plan.c).logits(shown[test])) for rows, [test] in splits
            ]
            return figure(np.concatenate(hits).mean())

        size = int(pairs.wording.max()) + 1
        real = accuracy(np.zeros(size, dtype=bool))
        null = np.array([accuracy(self._rng.random(size) < 0.5) for _ in range(self._plan.permutations)])
        p = figure((1 + (null >= real).sum()) / (len(null) + 1))
        return _control(
            p <= self._plan.alpha,
            f"At layer {layer + 1}, permuted labels gave {null.mean():.1%} against {real:.1%} (p = {p:.3f}).",
            layer=layer + 1,
            accuracy=real,
            null_mean=figure(null.mean()),
            null_max=figure(null.max()),
            permutations=len(null),
            p=p,
        )

    def factorial(self, pairs: Pairs, swapped: Pairs, held: HeldOut, matched: bool) -> Control:
        """A probe of the cause keeps working when the grammar is swapped.

        A probe of the grammar turns upside down.
        """
        accuracy, interval = self._estimate(correct(held.chosen), swapped.wording)
        words = fitting.word_count_logits(pairs, swapped, None, self._plan.c)
        return _control(
            accuracy >= self._plan.min_swapped and interval[0] > 0.5,
            f"With the grammar swapped, accuracy was {_share(accuracy, interval)}; "
            f"{self._plan.min_swapped:.0%} is needed.",
            accuracy=accuracy,
            interval=interval,
            word_count_accuracy=figure(correct(words).mean()),
            pairs=len(swapped),
            price_matched=matched,
            wordings=len(np.unique(swapped.wording)),
            trained_on_all_cells={
                "cause": self._all_cells(pairs, swapped, slice(None)),
                "grammar": self._all_cells(pairs, swapped, slice(None, None, -1)),
            },
        )

    def _all_cells(self, pairs: Pairs, swapped: Pairs, order: slice) -> dict[str, Any]:
        """Reversing the swapped pairs puts the conditional form first in every pair."""
        both = Pairs(
            np.concatenate([pairs.states, swapped.states[:, order]]),
            np.concatenate([pairs.cues, swapped.cues[:, order]]),
            np.concatenate([pairs.prices, swapped.prices[:, order]]),
            np.concatenate([pairs.wording, swapped.wording]),
        )
        logits = np.zeros((len(both), 2))
        for rows, [test] in fitting.wording_splits(both, [both], FOLDS):
            layer = fitting.choose_layer(both, rows, self._plan.c)
            logits[test] = fitting.fit(both.states[rows, :, layer], self._plan.c).logits(
                both.states[test, :, layer]
            )
        accuracy, interval = self._estimate(correct(logits), both.wording)
        words = fitting.word_count_logits(both, both, FOLDS, self._plan.c)
        return {
            "accuracy": accuracy,
            "interval": interval,
            "word_count_accuracy": figure(correct(words).mean()),
        }

    def transfer(self, twins: np.ndarray, new: HeldOut) -> Control:
        """`twins` holds the probe's logits for (follow, lead, shuffle).

        Only differences within a set count.
        """
        gap = figure((new.chosen[:, 0] - new.chosen[:, 1]).mean())
        lead, shuffle = (self._contrast(twins[:, 0], twins[:, column], gap) for column in (1, 2))
        passed = all(
            side["p"] <= self._plan.alpha and gap > 0 and side["share_of_cue_gap"] >= self._plan.min_transfer
            for side in (lead, shuffle)
        )
        lead_text, shuffle_text = (
            f"{side['difference']:+.2f} (d = {side['effect_size'] or 0:.2f}, p = {side['p']:.3f})"
            for side in (lead, shuffle)
        )
        return _control(
            passed,
            f"With no cue, follow minus lead was {lead_text} and follow minus shuffle {shuffle_text}, "
            f"against a cue gap of {gap:.2f}; {self._plan.min_transfer:.0%} of the gap is needed.",
            sets=len(twins),
            cue_gap=gap,
            follow_minus_lead=lead,
            follow_minus_shuffle=shuffle,
            uncued_flagged=figure((twins > 0).mean()),
        )

    def _contrast(self, follow: np.ndarray, other: np.ndarray, gap: float) -> dict[str, Any]:
        difference, interval = self._estimate(follow - other)
        return {
            "difference": difference,
            "interval": interval,
            "effect_size": effect_size(follow - other),
            "share_of_cue_gap": figure(difference / gap) if gap > 0 else None,
            "auc": auc(follow, other),
            "p": sign_flip_p(follow - other, self._rng),
        }
