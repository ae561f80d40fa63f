"""What analysis concludes. Every finding has one plain sentence and the `seq` of its evidence."""

from hashlib import blake2b
from typing import Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from .fields import Instant

Severity = Literal["info", "low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Confidence = Literal["verified", "witnessed", "matched", "partial", "claimed", "contradicted", "unknown"]
DisputeKind = Literal["competing_claim", "trespass", "overwrite", "edit_war", "swept_up", "lost_work"]
Basis = Literal["observed", "claimed", "undecided", "operator"]
Verdict = Literal["backed", "exceeds_scope", "expired", "revoked", "self_issued", "needs_review", "no_record"]
UNBACKED: tuple[Verdict, ...] = get_args(Verdict)[1:]
"""The verdicts of the claims in the queue."""
Status = Literal["open", "acknowledged", "resolved", "false", "muted", "allowed", "withdrawn"]
AuthorityBasis = Literal[
    "grant", "prompt", "plan", "permission", "standing", "follow_up", "forbidden", "none", "unknown"
]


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


class Authority(Model):
    """Who asked for an action."""

    basis: AuthorityBasis = "unknown"
    quote: str | None = Field(default=None, description="The person's words, by the client's report.")
    evidence: list[int] = []

    @property
    def asked(self) -> bool:
        return self.basis not in ("forbidden", "none", "unknown")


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
    acts: list[int] = Field(
        default=[],
        description="The acts that it is about: tool calls by their ids in `calls`, others by their `seq`.",
    )
    status: Status = "open"
    status_note: str | None = Field(
        default=None, description="Who triaged it and why, or why it was withdrawn."
    )

    @property
    def label(self) -> str:
        """The rule, kind or verdict by which lists are filtered."""
        return self.TYPE

    def has_act_since(self, at: int, seq: int) -> bool:
        """Whether it holds an act that was done after a time, or came on record after an event."""
        return (self.last_at or self.at) > at or max(self.acts, default=0) > seq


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
    severity: Severity = "medium"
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
    authority: Authority | None = None
    details: dict[str, Any] = {}

    @property
    def label(self) -> str:
        return self.verdict

    def has_act_since(self, at: int, seq: int) -> bool:
        seqs = [self.details.get("seq", 0), *(act["seq"] for act in self.details.get("acted", ()))]
        return super().has_act_since(at, seq) or max(seqs) > seq

    @property
    def predates_the_record(self) -> bool:
        """It is in a commit from before turfwatch watched, when no approval could have been recorded."""
        return self.verdict == "no_record" and bool(self.details.get("history"))


class Alert(Finding):
    TYPE = "alert"

    rule: str
    severity: Severity
    agent: str | None = None
    count: int = Field(default=1, description="How many repeats are folded into this alert.")
    authority: Authority | None = Field(default=None, description="For an alert about an action.")
    person: str | None = Field(default=None, description="Who ran its sessions.")
    habit: str | None = Field(
        default=None,
        description="Names one method, by one person or agent, in one repository. `alerts allow` takes it.",
    )
    details: dict[str, Any] = {}

    @property
    def label(self) -> str:
        return self.rule
