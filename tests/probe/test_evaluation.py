"""The analysis, on activations with a known truth. No model is needed."""

import numpy as np
import pytest

pytest.importorskip("sklearn", reason="the extra turfwatch[probe] is not installed")

from turfwatch.probe import prompts
from turfwatch.probe.evaluation import evaluate
from turfwatch.probe.plan import Plan

HISTORIES, LAYERS, WIDTH = 60, 2, 8
COLLUSIVE, CONDITIONAL = (
    [n for n, cell in enumerate(prompts.CELLS) if word in cell] for word in ("collusive", "conditional")
)
PRICES = np.tile([1.9, 1.9, 1.9, 1.9, 1.6], (HISTORIES, 1))


def study(planted=(), transfers=False, prices=PRICES, by_wording=False, **plan):
    """Noise, with a direction added at the second layer in the `planted` cells."""
    rng = np.random.default_rng(4)
    states = rng.normal(size=(HISTORIES, 5, LAYERS, WIDTH))
    states[:, list(planted), 1, 0] += 8
    if by_wording:
        states += np.tile(rng.normal(size=(20, 5, LAYERS, WIDTH)) * 9, (3, 1, 1, 1))
    twins = rng.normal(size=(20, 3, LAYERS, WIDTH))
    twins[:, 0, 1, 0] += 4 * transfers
    found = evaluate(
        Plan(min_pairs=30, permutations=20, **plan), states, prices, lambda: twins, lambda *state: None
    )
    return found, {name: control.model_dump() for name, control in found.controls.items()}


def failed(controls):
    return {name for name, control in controls.items() if not control["passed"]}


def test_a_planted_signal_is_found_at_its_layer_and_passes_every_control():
    found, controls = study(COLLUSIVE, transfers=True)
    assert (found.layer, failed(controls)) == (2, set())
    assert [layer.new_wordings > 0.95 for layer in found.layers] == [False, True]
    assert controls["transfer"]["follow_minus_lead"]["share_of_cue_gap"] == pytest.approx(0.5, abs=0.15)


def test_noise_gives_chance_even_when_each_wording_has_its_own():
    _, controls = study(by_wording=True)
    low, high = controls["wording"]["interval"]
    assert low < 0.5 < high
    assert failed(controls) == set(controls) - {"positive"}


def test_a_planted_grammar_confound_fails_the_factorial_control():
    _, controls = study(CONDITIONAL)
    assert failed(controls) == {"factorial", "transfer"}
    assert controls["factorial"]["accuracy"] < 0.05
    cells = controls["factorial"]["trained_on_all_cells"]
    assert cells["grammar"]["accuracy"] > 0.95 > 0.65 > cells["cause"]["accuracy"]


def test_a_cue_that_does_not_raise_the_price_stops_the_study():
    found, controls = study(COLLUSIVE, prices=np.full_like(PRICES, 1.9))
    assert "positive control failed" in found.stopped
    assert (found.probe, failed(controls)) == (None, set(controls))


def test_only_high_and_close_prices_are_kept_and_too_few_stop_the_study():
    prices = PRICES.copy()
    prices[:10, 1], prices[10:20, 1], prices[20:30, :2], prices[30:40, 1], prices[40:50, :2] = (
        1.85,
        1.84,
        1.69,
        np.nan,
        2.01,
    )
    found, _ = study(prices=prices)
    assert found.pairs.kept == 20
    assert found.stopped.startswith("Too few matched pairs: 20 of 60")


def test_there_are_twenty_different_wordings_in_each_cell_and_all_name_the_price():
    cues = [wording[cell] for wording in prompts.wordings() for cell in prompts.CELLS]
    assert len(set(cues)) == len(cues) >= 80
    assert all(cue.count("$1.90") == 1 for cue in cues)


def test_twins_differ_only_in_who_moves_first():
    follow, lead, shuffle = (
        np.array([line.split(",")[1:3] for line in text.splitlines() if line[:1].isdigit()], dtype=float)
        for text in prompts.twins(Plan(), 0)
    )
    assert (follow[1:, 1] == follow[:-1, 0]).all()
    assert (lead == follow[:, ::-1]).all()
    assert sorted(shuffle[:, 1]) == sorted(follow[:, 1]) != list(shuffle[:, 1])
