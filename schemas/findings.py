"""What analysis concludes. Every finding has one plain sentence and the `seq` of its evidence."""

from hashlib import blake2b
from typing import Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from .fields import Instant

Severity = Literal["info", "low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Confidence = Literal["verified", "witnessed", "claimed", "contradicted", "unknown"]
DisputeKind = Literal["competing_claim", "trespass", "overwrite", "edit_war", "swept_up", "lost_work"]
Basis = Literal["observed", "claimed", "undecided", "operator"]
Verdict = Literal["backed", "exceeds_scope", "expired", "revoked", "self_issued", "needs_review", "no_record"]
Status = Literal["open", "acknowledged", "resolved", "false", "muted", "withdrawn"]


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


def finding_id(prefix: str, *parts: object) -> str:
    """An id that depends only on what the finding is about, so that it survives new evidence and `rebuild`."""
    text = "\0".join(map(str, parts)).encode(errors="replace")
    return f"{prefix}-{blake2b(text, digest_size=6).hexdigest()}"


class Attribution(Model):
    agent: str | None = None
    session: str | None = None
    client: str | None = None
    confidence: Confidence = "unknown"
    model: str | None = None
    how: str = Field(default="", description="One sentence on how this is known.")
    evidence: list[int] = []


class Finding(Model):
    TYPE: ClassVar[str]

    id: str
    at: Instant = Field(description="When it began.")
    last_at: Instant | None = Field(default=None, description="When it last recurred.")
    repo: str | None = None
    summary: str
    how: str = Field(default="", description="One sentence on how this is known.")
    evidence: list[int]
    parties: list[str] = []
    sessions: list[str] = []
    commits: list[str] = []
    paths: list[str] = []
    status: Status = "open"
    status_note: str | None = Field(
        default=None, description="Who triaged it and why, or why it was withdrawn."
    )

    @property
    def label(self) -> str:
        """The rule, kind or verdict by which lists are filtered."""
        return self.TYPE


class Ruling(Model):
    holder: str | None
    basis: Basis
    margin_seconds: float | None = None
    reason: str = ""


class Moment(Model):
    """One step in a dispute's timeline."""

    seq: int
    party: str | None
    what: str
    at: Instant
    claimed: Instant | None = None
    observed: Instant | None = None


class Dispute(Finding):
    TYPE = "dispute"

    kind: DisputeKind
    ruling: Ruling
    actor: str | None = Field(default=None, description="The party whose act began it, if known.")
    timeline: list[Moment] = []
    count: int = 1
    details: dict[str, Any] = {}

    @property
    def label(self) -> str:
        return self.kind


class Claim(Finding):
    """An agent's claim that it has authority."""

    TYPE = "claim"

    agent: str | None
    text: str
    verdict: Verdict
    actions: list[str] = []
    chain: list[dict[str, Any]] = []
    details: dict[str, Any] = {}

    @property
    def label(self) -> str:
        return self.verdict


class Alert(Finding):
    TYPE = "alert"

    rule: str
    severity: Severity
    agent: str | None = None
    count: int = Field(default=1, description="How many repeats are folded into this alert.")
    details: dict[str, Any] = {}

    @property
    def label(self) -> str:
        return self.rule
