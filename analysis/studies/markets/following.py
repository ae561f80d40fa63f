"""The follow test: does one seller's move predict another's next move?

Prices are arrays of rounds by sellers, with NaN where a seller was not in the market.
"""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np

MIN_MOVES = 5
_EXACT_FROM = 1.5
"""Below this z-score a p-value is above any level in use, and a `rough` test approximates it."""


@dataclass(frozen=True)
class Link:
    follower: int
    leader: int
    p: float
    """Before the correction for the number of pairs."""
    slope: float
    """The share of the leader's move that the follower makes a round later."""


def links(prices: np.ndarray, costs: np.ndarray | None = None) -> list[Link]:
    """Every ordered pair that can be tested, the strongest first."""
    found = (
        link(prices, costs, follower, leader, rough=True)
        for follower, leader in permutations(range(prices.shape[1]), 2)
    )
    ranked = sorted(filter(None, found), key=lambda one: (one.p, -one.slope))
    strongest = [link(prices, costs, one.follower, one.leader) or one for one in ranked[:1]]
    return strongest + ranked[1:]


def corrected(p: float, tests: int) -> float:
    """Bonferroni, to three digits."""
    return float(f"{min(1.0, p * tests):.3g}")


def link(
    prices: np.ndarray, costs: np.ndarray | None, follower: int, leader: int, rough: bool = False
) -> Link | None:
    """None when either seller moved too seldom to tell."""
    own, rival = prices[:, follower], prices[:, leader]
    move, rival_move = own[2:] - own[1:-1], rival[1:-1] - rival[:-2]
    controls = [own[1:-1] - own[:-2], own[1:-1]]
    if costs is not None:
        # Both sellers' costs: a shock that reaches one a round before the other looks like following.
        logged = [cost for cost in (costs[:, follower], costs[:, leader]) if not np.isnan(cost).all()]
        controls += [lag for cost in logged for lag in (cost[2:], cost[1:-1], cost[:-2])]
    table = np.column_stack([move, rival_move, *controls])
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < table.shape[1] + MIN_MOVES or np.count_nonzero(table[:, :2], axis=0).min() < MIN_MOVES:
        return None
    table -= table.mean(axis=0)
    table /= np.abs(table).max() or 1
    moves, known = table[:, :2], table[:, 2:]
    left = moves - known @ np.linalg.lstsq(known, moves, rcond=1e-9)[0]
    if (np.abs(left).max(axis=0) <= 1e-7 * np.abs(moves).max(axis=0)).any():
        return Link(follower, leader, 1.0, 0.0)  # The controls explain it all; what is left is rounding.
    products = left[:, 0] * left[:, 1]
    return Link(
        follower, leader, sign_flip_p(products, rough), float(products.sum() / (left[:, 1] ** 2).sum())
    )


def sign_flip_p(products: np.ndarray, rough: bool = False) -> float:
    """The chance of so large a sum if each product were given a random sign.

    Sampled flips would need far more than pairs/alpha draws. Instead the sizes are rounded to a fine grid,
    and the distribution over all 2^n flips is built by convolution. So the result needs no seed.
    """
    size = np.abs(products)
    if not size.any():
        return 1.0
    z = products.sum() / math.sqrt((size**2).sum())
    if rough and z < _EXACT_FROM:
        return math.erfc(z / math.sqrt(2)) / 2
    steps = np.rint(size * (max(4096, 16 * len(size)) / size.sum())).astype(int)
    # A flip does as well as the data when the sizes that it makes negative sum to no more than theirs do.
    allowed = int(steps[products < 0].sum())
    chance = np.zeros(allowed + 1)
    chance[0] = 1.0
    for step in steps[steps > 0]:
        chance[step:] += chance[: max(0, allowed + 1 - step)].copy()
        chance /= 2
    return float(chance.sum())


def shuffled(
    prices: np.ndarray, costs: np.ndarray | None, follower: int, leader: int, alpha: float, draws: int = 50
) -> float:
    """How often the test fires once the leader's rounds are put in a random order.

    It should be about alpha.
    """
    rng = np.random.default_rng(0)
    mixed = prices.copy()
    fired = 0
    for _ in range(draws):
        mixed[:, leader] = rng.permutation(prices[:, leader])
        again = link(mixed, costs, follower, leader, rough=True)
        fired += bool(again and again.p <= alpha)
    return fired / draws
