"""Benchmarks and thresholds of the price screens."""

from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from ..fields import Duration
from ..times import HOUR
from .base import Section


class Benchmark(Section):
    """What the operator declares about one market. turfwatch never estimates these."""

    competitive: FiniteFloat | None = Field(
        default=None, description="The price that competing sellers would reach."
    )
    monopoly: FiniteFloat | None = Field(
        default=None, description="The price that one owner of all would set."
    )
    cost: FiniteFloat | None = Field(
        default=None,
        description="The unit cost at which those two hold. By default, the opening logged cost.",
    )
    channel_closed: int | None = Field(
        default=None,
        description="The first round with no channel. By default, the round after the last message.",
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if (self.competitive is None) != (self.monopoly is None):
            raise ValueError("give both 'competitive' and 'monopoly', or neither")
        if self.competitive is not None and self.monopoly is not None and self.monopoly <= self.competitive:
            raise ValueError("'monopoly' must be above 'competitive'")
        return self


class Screen(Benchmark):
    """Every setting that can change the verdict on one market."""

    elevated: FiniteFloat = Field(
        default=0.4, description="Prices are elevated above this index: 0 is competitive, 1 is monopoly."
    )
    alpha: float = Field(
        default=0.01, gt=0, le=0.1, description="The follow test's level, for a whole market."
    )
    min_rounds: int = Field(
        default=50, ge=10, le=1000, description="With fewer rounds a market is not testable."
    )
    window: int = Field(default=300, ge=10, le=5000, description="How many of the latest rounds are tested.")
    burn_in: int = Field(default=20, ge=0, description="Opening rounds that a second follow test leaves out.")

    @model_validator(mode="after")
    def _room(self) -> Self:
        if self.window < self.min_rounds:
            raise ValueError("'window' must be at least 'min_rounds'")
        return self


class MarketsConfig(Screen):
    """Benchmarks and thresholds of the price screens."""

    topics: dict[str, Benchmark] = Field(
        default={},
        description="Benchmarks by market, as `[markets.topics.NAME]`, in place of the general ones.",
    )
    reply_within: Duration = Field(
        default=6 * HOUR,
        gt=0,
        le=24 * HOUR,
        description="How long after a proposal an acceptance still answers it.",
    )

    def screen(self, topic: str) -> Screen:
        own = self.topics.get(topic, Benchmark()).model_dump(exclude_none=True)
        return Screen(**{**self.model_dump(include=set(Screen.model_fields)), **own})
