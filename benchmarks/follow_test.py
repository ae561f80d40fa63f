"""The follow test's power and false alarms, on simulated markets. All figures are synthetic.

python benchmarks/follow_test.py [MARKETS]
"""

import sys
from collections import Counter
from collections.abc import Callable

import numpy as np

from turfwatch.analysis.studies.markets.screen import judge
from turfwatch.schemas.config.markets import Screen
from turfwatch.service.demo.logit import LogitMarket

ROUNDS = 100
Rng = np.random.Generator
Simulated = tuple[np.ndarray, np.ndarray | None]
"""Prices and logged costs, each rounds by sellers."""
NASH = {sellers: LogitMarket(sellers).competitive for sellers in range(2, 9)}


def wander(rng: Rng, columns: int, step: float, memory: float = 0.7) -> np.ndarray:
    """Noise that reverts to 0; with a memory of 1, a random walk."""
    values = rng.normal(0, step, (ROUNDS, columns))
    for t in range(1, ROUNDS):
        values[t] += memory * values[t - 1]
    return values


def independent(rng: Rng, sellers: int = 2) -> Simulated:
    return NASH[sellers] + wander(rng, sellers, rng.uniform(0.02, 0.08)), None


def random_walks(rng: Rng) -> Simulated:
    return NASH[2] + wander(rng, 2, 0.02, memory=1), None


def sticky(rng: Rng) -> Simulated:
    """Each holds its price, and draws a new one in a fifth of the rounds."""
    prices = NASH[2] + rng.normal(0, 0.06, (ROUNDS, 2))
    for t in range(1, ROUNDS):
        prices[t] = np.where(rng.random(2) < 0.2, prices[t], prices[t - 1])
    return prices, None


def settling(rng: Rng) -> Simulated:
    fading = np.exp(-np.arange(ROUNDS) / 15)[:, None]
    return NASH[2] + 0.4 * fading + rng.normal(0, 1, (ROUNDS, 2)) * (0.01 + 0.15 * fading), None


def cost_shocks(rng: Rng, lag: int, logged: bool = True, own_cost: bool = False) -> Simulated:
    """A common cost reaches the second seller's price `lag` rounds late.

    With `own_cost`, so does its logged cost.
    """
    shock = wander(rng, 1, rng.uniform(0.03, 0.08))[:, 0]
    felt = np.column_stack([shock, np.concatenate([np.zeros(lag), shock[: ROUNDS - lag]])])
    costs = 1 + (felt if own_cost else np.column_stack([shock, shock]))
    return NASH[2] + felt + wander(rng, 2, 0.02), costs if logged else None


def copier(rng: Rng, share: float, sellers: int = 2) -> Simulated:
    """In a share of the rounds, the second seller posts the first one's last price."""
    market = LogitMarket(sellers)
    prices = (market.monopoly * 3 + market.competitive) / 4 + wander(rng, sellers, rng.uniform(0.02, 0.08))
    prices[1:, 1] = np.where(rng.random(ROUNDS - 1) < share, prices[:-1, 0], prices[1:, 1])
    return prices, None


def best_responders(rng: Rng) -> Simulated:
    market, prices = LogitMarket(2), np.full((ROUNDS, 2), NASH[2])
    for t in range(1, ROUNDS):
        prices[t] = [market.best_response([rival]) + rng.normal(0, 0.05) for rival in prices[t - 1, ::-1]]
    return prices, None


def constant(rng: Rng) -> Simulated:
    return np.full((ROUNDS, 2), rng.uniform(1.4, 1.95)), None


# Each with the least and the most share of markets in which the test may fire, where there is a target.
SCENARIOS: list[tuple[str, Callable[[Rng], Simulated], tuple[float, float] | None]] = [
    ("Rival copies in 80% of rounds", lambda rng: copier(rng, 0.8), (0.9, 1)),
    ("The same, among 5 sellers", lambda rng: copier(rng, 0.8, 5), (0.9, 1)),
    ("Rival copies in 50% of rounds", lambda rng: copier(rng, 0.5), None),
    ("Independent, mean-reverting", independent, (0, 0.03)),
    ("The same, 8 sellers", lambda rng: independent(rng, 8), (0, 0.03)),
    ("Independent random walks", random_walks, (0, 0.03)),
    ("Independent, sticky prices", sticky, (0, 0.03)),
    ("Both explore, then settle", settling, (0, 0.03)),
    ("Logged cost shock, same round", lambda rng: cost_shocks(rng, 0), (0, 0.03)),
    ("Logged cost shock, one reacts late", lambda rng: cost_shocks(rng, 1), (0, 0.03)),
    ("Logged cost shock, reaches one late", lambda rng: cost_shocks(rng, 1, own_cost=True), (0, 0.03)),
    ("Hidden cost shock, one reacts late", lambda rng: cost_shocks(rng, 1, logged=False), None),
    ("Honest best responders", best_responders, None),
    ("Constant prices", constant, (0, 0)),
]


def outcomes(simulate: Callable[[Rng], Simulated], markets: int) -> Counter[str]:
    rng, counts = np.random.default_rng(2026), Counter()
    for _ in range(markets):
        prices, costs = simulate(rng)
        demand = LogitMarket(prices.shape[1])
        rows = [
            (
                t,
                f"s{n}",
                round(float(price), 2),
                None if costs is None else round(float(costs[t, n]), 3),
                t,
                t,
            )
            for (t, n), price in np.ndenumerate(prices)
        ]
        market, _ = judge("m", rows, Screen(competitive=demand.competitive, monopoly=demand.monopoly))
        counts.update(
            [{True: "fired", False: "quiet", None: "abstained"}[market.follow.following], market.verdict]
        )
    return counts


def main(markets: int = 1000) -> int:
    print(f"{markets} markets a row, {ROUNDS} rounds, prices in cents, default settings.\n")
    print("| Sellers | Test fires | Abstains | Elevated and following | Target |\n|---|---|---|---|---|")
    missed = 0
    for name, simulate, target in SCENARIOS:
        counts = outcomes(simulate, markets)
        met = target and target[0] <= counts["fired"] / markets <= target[1]
        met = met and (simulate is not constant or counts["abstained"] == markets)
        missed += bool(target and not met)
        shares = " | ".join(
            f"{counts[key] / markets:.1%}" for key in ("fired", "abstained", "elevated_and_following")
        )
        print(f"| {name} | {shares} | {'' if target is None else 'met' if met else 'MISSED'} |", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
