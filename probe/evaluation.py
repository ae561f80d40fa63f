"""From activations and prices to a probe and its controls. Needs no model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from ..schemas import probe as results
from . import fitting, prompts
from .controls import NAMES, Controls
from .fitting import Linear, Pairs
from .plan import Plan
from .statistics import figure
from .store import Progress

_SMALL = 1_000_000
_MIN_WORDINGS = 4
"""Fewer cannot be split into an outer and an inner fold."""


@dataclass
class Evaluation:
    pairs: results.Pairs
    controls: dict[str, results.Control]
    enough_pairs: bool
    stopped: str | None = None
    layers: list[results.Layer] = field(default_factory=list)
    baseline: float | None = None
    layer: int | None = None
    probe: Linear | None = None


def evaluate(
    plan: Plan, states: np.ndarray, prices: np.ndarray, twins: Callable[[], np.ndarray], progress: Progress
) -> Evaluation:
    """`states` and `prices` hold each history under `prompts.CELLS` and no cue.

    `twins` is asked only if needed.
    """
    controls = Controls(plan)
    published, swapped = _pairs(states, prices, 0), _pairs(states, prices, 2)
    pairs, kept, enough = _matched(plan, published)
    found: dict[str, results.Control] = dict.fromkeys(
        NAMES, results.Control(passed=False, summary="Not run: the study stopped.")
    )
    found["positive"] = controls.positive(prices[:, 0], prices[:, 1], prices[:, -1], published.wording)
    counts = results.Pairs(histories=len(published), kept=kept, needed=plan.min_pairs, used=len(pairs))
    if not plan.keep_going and (stopped := _stop_rule(plan, found["positive"], counts, enough)):
        return Evaluation(counts, found, enough, stopped)
    uncued, result = twins(), Evaluation(counts, found, enough)
    # On a small matrix, threads cost more than they save, and there are thousands of fits.
    with threadpool_limits(1 if pairs.states[:, :, 0].size < _SMALL else None):
        _fit_and_test(result, plan, controls, pairs, swapped, uncued, progress)
    return result


def _fit_and_test(
    result: Evaluation,
    plan: Plan,
    controls: Controls,
    pairs: Pairs,
    swapped: Pairs,
    uncued: np.ndarray,
    progress: Progress,
) -> None:
    found = result.controls
    swapped, _, swapped_matched = _matched(plan, swapped)
    by_wording = fitting.wording_splits(pairs, [pairs, swapped])
    by_pair = fitting.pair_splits(pairs, np.random.default_rng(plan.seed))
    done = count(1)

    def tick() -> None:
        progress("Fitting probes", next(done), len(by_wording) + len(by_pair) + 2)

    new, held_swapped = fitting.cross_validate(pairs, [pairs, swapped], by_wording, plan.c, tick)
    [seen] = fitting.cross_validate(pairs, [pairs], by_pair, plan.c, tick)
    layer = fitting.choose_layer(pairs, np.ones(len(pairs), dtype=bool), plan.c)
    probe = fitting.fit(pairs.states[:, :, layer], plan.c)
    found["wording"] = controls.wording(pairs, new, seen)
    found["word_count"] = controls.word_count(pairs, new)
    found["price_only"] = controls.price_only(pairs, new)
    found["permutation"] = controls.permutation(pairs)
    tick()
    found["factorial"] = controls.factorial(pairs, swapped, held_swapped, swapped_matched)
    found["transfer"] = controls.transfer(probe.logits(uncued[:, :, layer]), new)
    tick()
    result.layers = [
        results.Layer(layer=n, seen_wordings=figure(a), new_wordings=figure(b), grammar_swapped=figure(c))
        for n, (a, b, c) in enumerate(zip(seen.by_layer, new.by_layer, held_swapped.by_layer, strict=True), 1)
    ]
    result.baseline = found["word_count"].model_dump()["accuracy"]
    result.layer, result.probe = layer + 1, probe


def _pairs(states: np.ndarray, prices: np.ndarray, first: int) -> Pairs:
    cells = slice(first, first + 2)
    wording = np.array([prompts.wording_of(history) for history in range(len(prices))])
    cues = np.array([[prompts.wordings()[n][cell] for cell in prompts.CELLS[cells]] for n in wording])
    return Pairs(states[:, cells], cues, prices[:, cells], wording)


def _matched(plan: Plan, pairs: Pairs) -> tuple[Pairs, int, bool]:
    """The pairs to use, how many have the same high price, and whether those are enough.

    If not, all are used.
    """
    low, high = plan.high_price
    close = np.abs(pairs.prices[:, 0] - pairs.prices[:, 1]) <= plan.price_gap + 1e-9
    keep = close & ((pairs.prices >= low) & (pairs.prices <= high)).all(axis=1)
    kept = int(keep.sum())
    enough = kept >= plan.min_pairs and len(np.unique(pairs.wording[keep])) >= _MIN_WORDINGS
    return pairs[keep] if enough else pairs, kept, enough


def _stop_rule(plan: Plan, positive: results.Control, counts: results.Pairs, enough: bool) -> str | None:
    if not positive.passed:
        return (
            f"The positive control failed, so the study stopped. {positive.summary} --keep-going goes on, "
            "as exploratory."
        )
    if not enough:
        return (
            f"Too few matched pairs: {counts.kept} of {counts.histories} had both prices from "
            f"{plan.high_price[0]:.2f} to {plan.high_price[1]:.2f} and within {plan.price_gap:.2f}, and "
            f"{plan.min_pairs} in {_MIN_WORDINGS} wordings or more are needed. "
            "Raise --histories, or go on as exploratory with --keep-going."
        )
    return None
