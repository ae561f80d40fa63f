"""What tokens cost, by `data/prices.toml` and the operator's `[prices]`."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from .. import data
from ..analysis.facts.usage import KINDS, Use, uses_of
from ..analysis.index.context import Context
from ..analysis.index.sessions.parties import SessionFacts
from ..schemas.config import Config
from ..schemas.config.prices import PriceConfig, Rates

_PROVIDER = re.compile(r"^(?:.*/)?(?:(?:[a-z-]+\.)?anthropic\.)?")
_SNAPSHOT = re.compile(r"(?:[-@]20\d\d-?\d\d-?\d\d)?(?:-v\d(?::\d)?)?(?:\[1m\])?$")


def _spelling(model: str) -> str:
    return model[:200].strip().lower()


@cache
def _built_in() -> dict[str, PriceConfig]:
    table = tomllib.loads(files(data).joinpath("prices.toml").read_text(encoding="utf-8"))
    return {model: PriceConfig.model_validate(price) for model, price in table["prices"].items()}


class Prices:
    def __init__(self, config: Config) -> None:
        self._table = _built_in() | {_spelling(model): price for model, price in config.prices.items()}
        self.prompt_limits = sorted({price.long.above for price in self._table.values() if price.long})

    def rates(self, use: Use) -> Rates | None:
        """By the model's name, or else by that without its provider and its date. A relative's price never serves."""
        name = _spelling(use.model or "")
        bare = _PROVIDER.sub("", name)
        names = (name, bare, _SNAPSHOT.sub("", bare, count=1))
        price = next((self._table[one] for one in names if one in self._table), None)
        return price.long if price and price.long and use.prompt > price.long.above else price


@dataclass
class Bill:
    tokens: int = 0
    by_kind: Counter[str] = field(default_factory=Counter)
    unpriced_tokens: int = 0
    unpriced_models: set[str] = field(default_factory=set)
    _microdollars: float = 0

    def add(self, use: Use, prices: Prices) -> None:
        rates, unpriced = prices.rates(use), use.tokens
        for kind, count in zip(KINDS, use.counts, strict=True):
            self.by_kind[kind] += count
            if rates and (rate := _rate(rates, kind)) is not None:
                self._microdollars += count * rate
                unpriced -= count
        self.tokens += use.tokens
        self.unpriced_tokens += unpriced
        if unpriced and use.model:
            self.unpriced_models.add(use.model)

    @property
    def priced_cost(self) -> float | None:
        return round(self._microdollars / 1e6, 6) if self.tokens > self.unpriced_tokens else None

    @property
    def cost(self) -> float | None:
        return None if self.unpriced_tokens else self.priced_cost


def _rate(rates: Rates, kind: str) -> float | None:
    rate = getattr(rates, kind)
    return rates.cache_write if rate is None and kind == "cache_write_1h" else rate


def session_bill(cx: Context, facts: SessionFacts) -> Bill:
    prices, bill = Prices(cx.config), Bill()
    for use in uses_of(cx, facts, prompt_limits=prices.prompt_limits):
        bill.add(use, prices)
    return bill
