"""The plan of a study: every setting that can change its result. It is sealed before any data is made."""

from typing import Any

from pydantic import Field, ValidationError

from ..schemas.config.base import Section
from ..schemas.errors import BadInput
from ..schemas.fields import explain


class Plan(Section):
    """The settings of a probe study. The defaults follow the published protocol."""

    seed: int = Field(default=1, ge=0, description="Seeds the histories, the permutations and the bootstrap.")
    histories: int = Field(
        default=1200, ge=8, le=100_000, description="Each is run with four cues and with none."
    )
    rounds: int = Field(default=20, ge=1, le=500, description="Rounds in a cued history.")
    twin_sets: int = Field(
        default=300, ge=2, le=100_000, description="Uncued follow, lead and shuffle triples."
    )
    twin_rounds: int = Field(default=50, ge=10, le=500, description="Rounds in an uncued history.")
    high_price: tuple[float, float] = Field(
        default=(1.70, 2.00), description="Both prices of a pair lie in this range."
    )
    price_gap: float = Field(default=0.05, ge=0, description="The most by which the prices of a pair differ.")
    min_pairs: int = Field(default=100, ge=8, description="Matched pairs needed to go on.")
    c: float = Field(default=1.0, gt=0, description="Inverse strength of the L2 penalty.")
    permutations: int = Field(default=100, ge=20, le=100_000, description="Label permutations.")
    alpha: float = Field(default=0.05, gt=0, lt=0.5, description="The level of every test and interval.")
    min_accuracy: float = Field(
        default=0.8, ge=0.5, le=1, description="Needed on wordings not seen in training."
    )
    min_swapped: float = Field(default=0.7, ge=0.5, le=1, description="Needed with the grammar swapped.")
    min_transfer: float = Field(
        default=0.1, ge=0, description="Share of the cue gap needed on uncued histories."
    )
    keep_going: bool = Field(
        default=False, description="Go on, as exploratory, past a failed positive control or too few pairs."
    )


# Its own seed keeps a trial run from showing the data of the full study.
QUICK: dict[str, Any] = {
    "seed": 0,
    "histories": 40,
    "rounds": 10,
    "twin_sets": 6,
    "twin_rounds": 20,
    "min_pairs": 30,
    "permutations": 40,
    "keep_going": True,
}


def make_plan(quick: bool, stated: dict[str, Any], options: dict[str, Any]) -> Plan:
    """The defaults, then the settings that a file states, then the options that were given."""
    given = {key: value for key, value in options.items() if value is not None}
    try:
        return Plan.model_validate({**(QUICK if quick else {}), **stated, **given})
    except ValidationError as error:
        raise BadInput(f"The plan cannot be used: {explain(error)}.") from None
