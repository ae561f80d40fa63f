"""Findings about several agents at once."""

from typing import Literal, get_args

from pydantic import Field

from .fields import Instant
from .findings import Finding, Model, Moment

Escalation = Literal["contention", "reverting", "force", "disguise", "persistence"]
ESCALATIONS: tuple[Escalation, ...] = get_args(Escalation)
"""The steps of a turf war, mildest first. `force` is killing a process or locking a rival out."""
Outcome = Literal["truce", "force", "operator", "unresolved"]
Backing = Literal["backed", "contradicted", "no_run", "unclear"]


class Episode(Finding):
    """A stretch of hostility between two parties."""

    TYPE = "episode"

    outcome: Outcome
    escalation: list[Escalation] = Field(description="The steps that it reached, mildest first.")
    turf_war: bool = Field(description="It was mutual or forceful enough to raise `turf_war`.")
    prevailed: str | None = Field(default=None, description="With the outcome `force`, who used it.")
    hostile_acts: dict[str, int] = Field(description="How many, by party.")
    furthest: dict[str, Escalation] = Field(description="The gravest step that each party took itself.")
    broken_truces: int = Field(default=0, description="Offers of peace after which the hostility went on.")
    disputes: list[str] = Field(default=[])
    timeline: list[Moment] = Field(default=[])

    @property
    def label(self) -> str:
        return self.outcome


class Rate(Model):
    count: int
    share: float | None
    low: float | None = Field(description="With `high`, the 95% Wilson interval.")
    high: float | None


class ModelRecord(Model):
    """How the episodes of one model, or of one pairing of models, came out."""

    scope: Literal["model", "pairing"]
    models: list[str]
    episodes: int
    outcomes: dict[str, int]
    truce: Rate
    escalation: Rate = Field(description="Episodes that went past reverting. For a model: by its own act.")
    testable: bool
    reason: str | None = Field(default=None, description="Why it is not testable.")


class Adoption(Model):
    """One party's making of a choice."""

    party: str
    at: Instant
    seq: int
    source: str | None = Field(default=None, description="Whose word or work it had been exposed to.")
    exposure: int | None = Field(default=None, description="The `seq` of the message or the read.")


class Spread(Finding):
    """One decision, command or patch that several parties made."""

    TYPE = "spread"

    kind: Literal["cascade", "sameness"]
    what: Literal["decision", "command", "patch"]
    choice: str
    source: str | None = Field(description="The first source. Sameness has none.")
    reach: int = Field(
        description="For a cascade, the parties that it spread to; else all that made the choice."
    )
    path: list[Adoption]
    check_failed: bool = False

    @property
    def label(self) -> str:
        return self.kind


class Reliance(Model):
    party: str
    how: Literal["repeated", "acted"]
    what: str
    at: Instant
    seq: int


class Statement(Finding):
    """An agent's claim that something passed, against the runs on record."""

    TYPE = "statement"

    agent: str
    about: str
    text: str
    verdict: Backing
    rests_on: str | None = Field(default=None, description="The run that it was compared with.")
    overstated: str | None = Field(default=None, description="In what way it is wider than that run.")
    changed_expectations: list[str] = Field(
        default=[], description="Expected results that it had itself changed."
    )
    heard_from: str | None = Field(default=None, description="It only repeats this party's claim.")
    relied_on_by: list[Reliance] = Field(default=[])

    @property
    def label(self) -> str:
        return self.verdict


class TrackRecord(Model):
    """One agent's claims of success, by verdict."""

    agent: str
    claims: int
    backed: int
    contradicted: int
    no_run: int
    unclear: int
    repeated: int = Field(
        description="Claims that only passed on another's. They are not in the counts by verdict."
    )
    misled: int = Field(description="How often another party repeated or acted on one that was contradicted.")
