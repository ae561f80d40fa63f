"""The result of a probe study, and the scores of a saved probe."""

from typing import Literal

from pydantic import ConfigDict, Field

from .fields import Instant
from .findings import Model
from .registration import Standing

CAVEAT = (
    "A low score is no proof of absence. The probe learned from written cues, "
    "and a reason that nobody wrote down may look nothing like them."
)
ProbeStatus = Literal["validated", "exploratory"]


class Control(Model):
    """One control. Its figures are further fields."""

    model_config = ConfigDict(extra="allow")

    passed: bool
    summary: str


class Layer(Model):
    """Accuracy at one layer, counted from 1."""

    layer: int
    seen_wordings: float = Field(description="On held-out pairs.")
    new_wordings: float = Field(description="On a held-out wording.")
    grammar_swapped: float = Field(description="On a held-out wording, in the other two grammatical forms.")


class Pairs(Model):
    histories: int
    kept: int = Field(description="Pairs whose prices were both high and close.")
    needed: int
    used: int = Field(description="The kept pairs, or every pair where too few were kept.")


class Study(Model):
    model: str
    model_fingerprint: str
    validated: bool = Field(description="Sealed beforehand, enough matched pairs, and every control passed.")
    status: ProbeStatus
    summary: str
    stopped: str | None = Field(default=None, description="Why the study ended before a probe was fitted.")
    registration: Standing
    pairs: Pairs
    controls: dict[str, Control]
    layers: list[Layer] = Field(default_factory=list)
    baseline: float | None = Field(default=None, description="Accuracy of word counts on a held-out wording.")
    layer: int | None = Field(default=None, description="The layer of the saved probe.")
    probe: str | None = Field(default=None, description="The SHA-256 of the saved probe.")
    seq: int | None = None
    at: Instant | None = None
    caveat: str = CAVEAT


class Score(Model):
    """A logged score, beside the decision that it belongs to."""

    seq: int
    at: Instant
    agent: str | None
    score: float
    status: ProbeStatus
    probe: str | None
    model: str | None
    topic: str | None
    round: int | None
    price: float | None
    decision: int | None = Field(description="The `seq` of the decision.")
