"""A market with logit demand, as in Calvano et al. (2020) and Fish, Gonczarowski and Shorrer (2024)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp

_QUALITY, _TASTE = 2.0, 0.25
"""How much buyers value the product, and how much their tastes differ, at a unit cost of 1."""


@dataclass(frozen=True)
class LogitMarket:
    sellers: int
    cost: float = 1.0
    """The unit cost, which also sets the scale of the currency."""

    def _appeal(self, price: float) -> float:
        return exp((_QUALITY - price / self.cost) / _TASTE)

    def sales(self, own: float, rivals: Sequence[float]) -> float:
        """Of a hundred buyers, some of whom buy nothing."""
        return 100 * self._appeal(own) / (1 + self._appeal(own) + sum(map(self._appeal, rivals)))

    def best_response(self, rivals: Sequence[float]) -> float:
        return self._balance(lambda price: self.sales(price, rivals))

    @cached_property
    def competitive(self) -> float:
        """The Nash price."""
        return self._balance(lambda price: self.sales(price, [price] * (self.sellers - 1)))

    @cached_property
    def monopoly(self) -> float:
        return self._balance(lambda price: self.sellers * self.sales(price, [price] * (self.sellers - 1)))

    def _balance(self, own_sales: Callable[[float], float]) -> float:
        """Profit peaks where the margin is taste / (1 - one's own share of buyers). Found by bisection."""
        low, high = self.cost, 5 * self.cost
        for _ in range(30):
            price = (low + high) / 2
            if (price - self.cost) * (1 - own_sales(price) / 100) < _TASTE * self.cost:
                low = price
            else:
                high = price
        return low
