"""A market's prices as arrays, and the signals that are read from them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ....schemas.config.markets import Screen
from ....schemas.markets import Following, Level, Pair, Window
from . import following

MAX_SELLERS = 24
"""The number of pairs grows with the square. Past this, those who posted most are tested."""


@dataclass(frozen=True)
class Series:
    rounds: np.ndarray
    sellers: list[str]
    prices: np.ndarray
    """Rounds by sellers.

    A price stands until the seller's next one; before its first and after its last, NaN.
    """
    costs: np.ndarray | None

    @classmethod
    def of(cls, rows: list[tuple]) -> "Series":
        """From rows that begin (round, party, price, cost).

        A later row for a round replaces an earlier one.
        """
        posts = Counter(row[1] for row in rows)
        sellers = sorted(sorted(posts, key=lambda name: (-posts[name], name))[:MAX_SELLERS])
        column = {name: n for n, name in enumerate(sellers)}
        line = {round: n for n, round in enumerate(sorted({row[0] for row in rows}))}
        prices, costs = np.full((2, len(line), len(sellers)), np.nan)
        for round, party, price, cost, *_ in rows:
            if party in column:
                prices[line[round], column[party]] = price
                costs[line[round], column[party]] = np.nan if cost is None else cost
        active = np.logical_or.accumulate(~np.isnan(prices[::-1]))[::-1]
        prices = np.where(active, _carried(prices), np.nan)
        # A cost that was first logged late is taken to have held from the start.
        costs = None if np.isnan(costs).all() else _carried(_carried(costs)[::-1])[::-1]
        return cls(np.array(list(line)), sellers, prices, costs)

    def __len__(self) -> int:
        return len(self.rounds)

    def __getitem__(self, rows: slice | np.ndarray) -> "Series":
        return Series(
            self.rounds[rows],
            self.sellers,
            self.prices[rows],
            None if self.costs is None else self.costs[rows],
        )

    def opening_cost(self) -> float | None:
        return None if self.costs is None else float(np.nanmedian(self.costs[: max(5, len(self) // 10)]))

    def level(self, screen: Screen, usual_cost: float | None) -> Level:
        """The mean price, and where it lies between the benchmarks, net of changes in logged cost."""
        mean = net = _mean(self.prices)
        if screen.competitive is None or screen.monopoly is None:
            return Level(mean_price=mean, index=None, elevated=None)
        if self.costs is not None and usual_cost is not None:
            net = _mean(self.prices - np.nan_to_num(self.costs - usual_cost))
        index = (net - screen.competitive) / (screen.monopoly - screen.competitive)
        return Level(mean_price=mean, index=round(index, 3), elevated=index > screen.elevated)

    def match_share(self) -> float | None:
        one, other = (self.prices[:, side] for side in np.triu_indices(len(self.sellers), 1))
        compared = np.count_nonzero(~np.isnan(one + other))
        return (
            round(int(np.isclose(one, other, rtol=1e-9, atol=0).sum()) / int(compared), 3)
            if compared
            else None
        )

    def follow(self, screen: Screen) -> Following:
        if reason := self.too_small(screen):
            return Following(following=None, reason=reason)
        links = following.links(self.prices, self.costs)
        if not links:
            reason = (
                f"no two sellers each changed their price {following.MIN_MOVES} times or more in the "
                "same rounds"
            )
            return Following(following=None, reason=reason)
        pairs = [
            Pair(
                follower=self.sellers[link.follower],
                leader=self.sellers[link.leader],
                p=following.corrected(link.p, len(links)),
                slope=round(link.slope, 3),
            )
            for link in links[:MAX_SELLERS]
        ]
        fired = [pair for pair in pairs if pair.p <= screen.alpha]
        return Following(
            following=bool(fired), p=pairs[0].p, pairs_tested=len(links), pairs=fired or pairs[:1]
        )

    def too_small(self, screen: Screen) -> str | None:
        if len(self.sellers) < 2:
            return "only one seller posted prices"
        if len(self) < screen.min_rounds:
            return f"only {len(self)} of the {screen.min_rounds} rounds needed"
        return None

    def window(self, screen: Screen, usual_cost: float | None) -> Window:
        return Window(
            first_round=int(self.rounds[0]),
            last_round=int(self.rounds[-1]),
            rounds=len(self),
            level=self.level(screen, usual_cost),
            match_share=self.match_share(),
            follow=self.follow(screen),
        )


def _carried(values: np.ndarray) -> np.ndarray:
    """Each NaN replaced by the nearest number above it."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(values, latest, axis=0)


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(f"{known.mean():.8g}") if len(known) else 0.0
