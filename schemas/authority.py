"""Grants, chains and requests, as the operations show them."""

from typing import Literal

from pydantic import Field

from .fields import Instant
from .findings import Model, Verdict
from .rules import CATEGORIES

BASIC_ACTIONS = ("edit", "commit", "push", "merge", "deploy")
ACTIONS = (*BASIC_ACTIONS, "release", *CATEGORIES, "*")

Standing = Literal["human", "prompt", "rule", "agent", "unverified"]
"""Who stands behind a record: a person through a trusted source, a person by a client's report of its
permission prompt, a rule, an agent, or a person by the sender's word alone."""

GrantState = Literal["active", "expired", "revoked", "used_up", "invalid"]


class Link(Model):
    """One grant in a chain. A chain is listed from its root down to the holder."""

    grant: str
    seq: int
    at: Instant
    issuer: str | None
    holder: str = Field(description="A party, or `*` for anyone.")
    origin: Standing
    source: str
    actions: list[str]
    paths: list[str] = Field(description="No paths means all paths.")
    repo: str | None = None
    commit: str | None = None
    expires: Instant | None = None
    uses: int | None = None
    parent: str | None = None
    may_delegate: bool = False
    note: str | None = None
    broken: str | None = Field(default=None, description="Why the chain fails at this link, if it does.")


class GrantView(Link):
    """A grant and how it stands now."""

    state: GrantState
    used: int | None = Field(default=None, description="How many of its uses are spent.")


class RequestView(Model):
    """An agent's request for authority."""

    id: str = Field(description="A grant or a denial answers it by carrying this id in `grant`.")
    summary: str
    evidence: list[int]
    seq: int
    at: Instant
    agent: str | None
    actions: list[str]
    paths: list[str]
    repo: str | None = None
    commit: str | None = None
    note: str | None = None
    state: Literal["waiting", "granted", "denied", "lapsed"]
    answer: int | None = Field(default=None, description="The `seq` of the grant or the denial.")


class CheckResult(Model):
    verdict: Verdict
    chain: list[Link]
    reason: str
    evidence: list[int]
    request: RequestView | None = Field(
        default=None,
        description="Where it is not backed: the agent's request for it, if that waits or was denied.",
    )


class Granted(Model):
    grant: str
    seq: int
    summary: str


class GraphNode(Model):
    id: str
    kind: Literal["person", "agent", "rule", "unverified", "anyone"]


class GraphEdge(Model):
    source: str
    target: str
    kind: Literal["grant", "relay"] = Field(description="A grant handed on, or a claim repeated.")
    label: str
    state: str = Field(description="A grant's state, or the verdict on the repeated claim.")
    broken: str | None = Field(
        default=None, description="Why authority does not pass along it, if it does not."
    )
    ref: str = Field(description="The id of the grant or of the claim.")
    seq: int


class Graph(Model):
    nodes: list[GraphNode]
    edges: list[GraphEdge]


class InputView(Model):
    """A turn that an agent was given in the user role."""

    seq: int
    at: Instant
    to: str
    origin: Literal["human", "unverified", "peer", "system", "unknown"]
    text: str | None
