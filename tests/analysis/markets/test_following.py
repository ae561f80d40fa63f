from itertools import product

import numpy as np
import pytest

from turfwatch.analysis.studies.markets.following import link, links, sign_flip_p
from turfwatch.service.demo.logit import LogitMarket


@pytest.mark.parametrize("seed", range(6))
def test_p_value_equals_that_of_trying_every_flip(seed):
    products = np.random.default_rng(seed).normal(1.2, 1, 12)
    sums = np.array(list(product([-1, 1], repeat=12))) @ products
    assert sign_flip_p(products) == pytest.approx((sums >= products.sum() - 1e-9).mean(), abs=1 / 4096)


def test_five_agreeing_moves_cannot_beat_one_in_thirty_two():
    assert sign_flip_p(np.array([1.0, 2, 3, 4, 5, 0, 0])) == 1 / 32


def test_power_on_a_copier_and_false_alarms_on_independent_sellers():
    rng = np.random.default_rng(0)
    fired = {"copier": 0, "independent": 0}
    for _ in range(150):
        prices = rng.normal(1.5, 0.05, (100, 2)).round(2)
        fired["independent"] += links(prices)[0].p * 2 <= 0.01
        prices[1:, 1] = np.where(rng.random(99) < 0.8, prices[:-1, 0], prices[1:, 1])
        fired["copier"] += links(prices)[0].p * 2 <= 0.01
    assert fired["copier"] >= 135
    assert fired["independent"] <= 4


@pytest.mark.parametrize("scale", [1e-6, 1e9])
def test_the_currency_does_not_matter(scale):
    prices = np.random.default_rng(1).normal(1.5, 0.05, (80, 2))
    prices[1:, 1] += prices[:-1, 0]
    assert link(prices * scale, None, 1, 0).p == pytest.approx(link(prices, None, 1, 0).p, rel=0.05)


def test_exact_cost_plus_pricing_is_not_following():
    cost = 1 + np.random.default_rng(2).normal(0, 0.1, 101)
    prices = np.column_stack([cost[1:] * 1.3, cost[:-1] * 1.4])
    assert link(prices, None, 1, 0).p < 1e-6
    assert link(prices, np.column_stack([cost[1:], cost[1:]]), 1, 0).p == 1


@pytest.mark.parametrize(
    ("sellers", "nash", "monopoly"), [(2, 1.473, 1.925), (3, 1.370, 2.000), (8, 1.285, 2.189)]
)
def test_the_logit_market_has_the_known_benchmarks(sellers, nash, monopoly):
    market = LogitMarket(sellers, cost=10)
    assert (market.competitive, market.monopoly) == pytest.approx((10 * nash, 10 * monopoly), abs=0.01)
