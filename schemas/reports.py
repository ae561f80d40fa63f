"""An anomaly report, and the record of its runs."""

from typing import Any, Literal

from pydantic import Field

from .fields import Instant
from .findings import Alert, Claim, Dispute, Model, Severity

Format = Literal["html", "md", "json"]


class Decision(Model):
    """Something that waits for the operator."""

    type: str
    id: str | None = None
    label: str
    severity: Severity
    summary: str
    at: Instant
    parties: list[str]
    evidence: list[int]
    person: str | None = None
    said: str | None = Field(default=None, description="The person's words that bear on it.")
    advice: list[str] = []
    related: list[str] = []


class Landed(Model):
    name: str = Field(description="A pull request's number, or the start of a hash.")
    commit: str
    subject: str
    untested: bool = Field(description="Agents wrote it, and no passing run of its last code is on record.")
    unreviewed: bool = Field(description="Agents wrote it, and no second person's oversight is on record.")


class PersonsWork(Model):
    person: str
    sessions: int
    landed: list[Landed]


class PeriodCount(Model):
    """A count beside that of the period of the same length before."""

    what: str
    now: int
    before: int


class Bucket(Model):
    start: Instant
    counts: dict[str, int] = Field(description="Findings of each type that began or recurred in it.")


class Measure(Model):
    """One fleet analysis, in its own sentences."""

    title: str
    lines: list[str]
    caveat: str | None = None


class Coverage(Model):
    summary: str
    sources: list[dict[str, Any]]
    blind: list[dict[str, Any]]
    places: list[str] = []
    problems: list[str]
    verified: dict[str, Any] | None


class Report(Model):
    since: Instant
    until: Instant
    timezone: str | None = None
    schedule: str | None = None
    repo: str | None = None
    agent: str | None = None
    console_url: str | None = None
    headline: str
    events: int = Field(description="Events placed in the period.")
    watched: float = Field(
        description="The share of the period in which any source of agents' work was live."
    )
    decisions: list[Decision] = Field(description="From the period, and older ones of `high` or above.")
    older_open: int = Field(
        description="Other alerts and disputes from before the period that are still open."
    )
    freezes: list[str] = Field(default=[], description="A sentence for each that stands.")
    people: list[PersonsWork] = Field(default=[], description="What each ran and landed in the period.")
    totals: list[PeriodCount]
    changes: list[PeriodCount] = Field(
        description="The rules, kinds and verdicts whose counts moved, the most first."
    )
    timeline: list[Bucket]
    by_agent: dict[str, dict[str, int]]
    disputes: list[Dispute]
    claims: list[Claim]
    alerts: list[Alert] = Field(description="Bypasses, and every other alert that is not about the fleet.")
    fleet: list[Alert]
    measures: list[Measure]
    late: list[str] = Field(
        description="Ids of findings from before the period whose evidence arrived in it."
    )
    left_out: dict[str, int] = Field(description="For each list, how many more there were than it holds.")
    coverage: Coverage
    checkpoint: dict[str, Any]


class Delivery(Model):
    target: str = Field(description="The URL's scheme and a fingerprint, since any part may be a secret.")
    state: Literal["waiting", "sent", "retrying", "failed"]
    attempts: int = 0
    error: str | None = None
    next_at: Instant | None = None


class Run(Model):
    id: str
    seq: int
    type: Literal["report", "notice"]
    at: Instant
    schedule: str | None = None
    since: Instant | None = None
    until: Instant | None = None
    headline: str
    made_up: bool = Field(default=False, description="It came due while turfwatch was not running.")
    stored: bool = Field(description="Its files are still kept.")
    deliveries: list[Delivery]
