"""What models' tokens cost."""

from typing import Annotated

from pydantic import Field

from .base import Section

Dollars = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]


class Rates(Section):
    input: Dollars = Field(description="Input that is neither read from the cache nor written to it.")
    output: Dollars = Field(description="Output, with reasoning.")
    cache_read: Dollars | None = Field(default=None, description="Left out, such tokens have no price.")
    cache_write: Dollars | None = Field(default=None, description="Left out, such tokens have no price.")
    cache_write_1h: Dollars | None = Field(
        default=None, description="Input that is cached for an hour. By default, `cache_write`."
    )


class LongRates(Rates):
    """The prices for the whole of a request with a long prompt."""

    above: int = Field(gt=0, lt=2**48, description="Tokens of input, cached or not.")


class PriceConfig(Rates):
    """US dollars for a million tokens of a model. It takes the place of the built-in entry."""

    long: LongRates | None = None
