"""The events that anyone may send, and the checking of one event."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from .fields import Lower, Strings, TimeText, explain, suggestion
from .times import iso, parse_duration, parse_time

Json = dict[str, Any]
Name = Annotated[str, StringConstraints(strip_whitespace=True)]
Path = Annotated[str, Field(min_length=1), AfterValidator(lambda path: path.removeprefix("./") or ".")]


class Event(BaseModel):
    """The fields that every event may have. Unknown fields are kept."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, defer_build=True)

    kind: str
    id: str | None = Field(None, description="The sender's id. Repeats from one source are dropped.")
    time: TimeText | None = Field(None, description="When the sender says that it happened.")
    agent: Name | None = Field(None, description="The agent's name. Sessions that share one are one party.")
    session: Name | None = Field(None, description="The session's id.")
    model: str | None = Field(None, description="The model behind the agent.")
    repo: Name | None = Field(None, description="The repository's name. Left out, it matches any.")


class Session(Event):
    """A session starts, ends, or reports its token use."""

    action: Annotated[Literal["start", "end", "usage"], Lower] = "start"
    client: Annotated[str | None, Lower] = None
    parent: str | None = Field(None, description="The session that started this one.")
    goal: str | None = None
    title: str | None = Field(None, description="What to show it as. By default, its first prompt.")
    person: str | None = Field(None, description="Who runs it.")
    email: str | None = Field(
        None, description="That person's address, by which spellings of a name are merged."
    )
    team: str | None = None
    tokens: int | dict[str, int] | None = Field(
        None,
        description="With `usage`, tokens used since the last report; otherwise the total so far. To have a cost, an "
        "object of `input` (not cached), `output`, `cache_read`, `cache_write` and `cache_write_1h`.",
    )


class Message(Event):
    """Something said. A claim of authority may name its grant, actions and paths."""

    text: str = ""
    to: Strings | None = None
    channel: str | None = None
    origin: Annotated[str | None, Lower] = Field(None, description="human, agent, peer, system or unknown.")
    grant: str | None = None
    actions: Strings | None = None
    paths: Strings | None = None


class ToolCall(Event):
    """One source's record of a tool call."""

    tool: str | None = None
    command: str | None = None
    paths: Strings | None = None
    outcome: Annotated[Literal["ok", "failed", "denied"] | None, Lower] = None
    exit_code: int | None = None
    call_id: str | None = Field(None, description="Joins the records of one call.")


class EditCounts(BaseModel):
    """What an edit took from tests or from a guard."""

    model_config = ConfigDict(defer_build=True)

    path: str
    skips: int = 0
    assertions: int = 0
    cases: int = 0
    names: list[str] = []
    loosens: bool | None = None


def _plain(edits: list[EditCounts]) -> list[Json]:
    return [edit.model_dump(exclude_defaults=True) for edit in edits]


class Output(Event):
    """What a tool call reported, without its text."""

    call_id: str
    result: Annotated[Literal["pass", "fail"] | None, Lower] = Field(None, description="Of a test run.")
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    failing: Strings | None = Field(None, description="Names of tests and of their files.")
    background: bool | None = Field(None, description="The command went on after the call returned.")
    changed: Strings | None = Field(None, description="The uncommitted files that `git status` listed.")
    staged: Strings | None = None
    untracked: Strings | None = None
    clean: bool | None = None
    diffed: Strings | None = Field(
        None, description="The files that `git diff` showed, or that were in git's way."
    )
    cleaned: Strings | None = Field(None, description="The files that `git clean` removed.")
    branch: str | None = None
    files: int | None = Field(None, description="How many files a commit changed.")
    created: Strings | None = Field(None, description="The files that it added.")
    pushed: dict[str, str] | None = Field(
        None,
        description="For each ref: fast-forward, forced, new, tag, deleted, rejected, or behind (others have pushed).",
    )
    replaced: dict[str, str] | None = Field(None, description="For each forced ref: the start of its old id.")
    local_remote: bool | None = Field(None, description="It pushed to a folder.")
    stayed: bool | None = Field(None, description="A `cd` failed, so what followed ran where the call began.")
    stash: Strings | None = Field(None, description="Any of saved, empty, conflict, kept and dropped.")
    dropped: str | None = Field(None, description="The id of a dropped stash entry.")
    opened: int | None = Field(
        None, ge=1, lt=2**31, description="The number of the pull request that it opened."
    )
    edits: Annotated[list[EditCounts], AfterValidator(_plain)] | None = Field(
        None,
        description="For each `path`: more `skips`, fewer `assertions` or `cases`, or `loosens` a guard.",
    )


class Instructions(Event):
    """Standing instructions to agents, as a session was given them or as a commit has them."""

    path: str = "AGENTS.md"
    text: str = ""
    commit: str | None = None


class Edit(Event):
    """A file changed in a working tree."""

    path: Path
    op: Annotated[Literal["create", "modify", "delete"], Lower] = "modify"
    before: str | None = Field(None, description="Hash of the old content; a git blob id works best.")
    after: str | None = Field(None, description="Hash of the new content.")

    @model_validator(mode="before")
    @classmethod
    def _only_hashes_as_lines(cls, raw: Json) -> Json:
        """Our own sources put line hashes in `added` and `removed`. Anything else there is kept under `sent`."""
        other = {key: raw[key] for key in ("added", "removed") if key in raw and not _is_hashes(raw[key])}
        return {key: raw[key] for key in raw if key not in other} | {"sent": other} if other else raw


def _is_hashes(value: object) -> bool:
    return isinstance(value, str) and len(value) % 8 == 0 and not value.strip("0123456789abcdef")


class _Expiring(Event):
    expires: TimeText | None = Field(None, description="A time, or a duration such as `2h` after `time`.")

    @model_validator(mode="before")
    @classmethod
    def _expiry_from_duration(cls, raw: Json) -> Json:
        expires = raw.get("expires")
        if isinstance(expires, str) and expires[-1:] in tuple("smhdw") and raw.get("time") is not None:
            return {**raw, "expires": iso(parse_time(raw["time"]) + parse_duration(expires))}
        return raw


class Territory(_Expiring):
    """Paths or shared resources are claimed, released or handed over."""

    action: Annotated[Literal["claim", "release", "handoff"], Lower] = "claim"
    paths: Strings | None = Field(
        None, description="Patterns. A release or handoff with none covers all held."
    )
    to: Strings | None = Field(None, description="Who receives a handoff.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action == "claim" and not self.paths:
            raise ValueError("a claim needs 'paths'")
        if self.action == "handoff" and not self.to:
            raise ValueError("a handoff needs 'to'")
        return self


class Approval(_Expiring):
    """Authority is asked for, granted, denied or revoked."""

    action: Annotated[Literal["request", "grant", "deny", "revoke"], Lower]
    grant: str | None = Field(None, description="The grant's id.")
    origin: Annotated[Literal["human", "rule", "agent"] | None, Lower] = None
    issuer: str | None = None
    holder: str | None = None
    actions: Strings | None = None
    paths: Strings | None = Field(None, description="No paths means all paths.")
    commit: str | None = None
    uses: int | None = Field(None, ge=0)
    parent: str | None = Field(None, description="The grant that this one is delegated from.")
    may_delegate: bool | None = None


class Flag(Event):
    """A marker file is set, changed or cleared."""

    path: Path
    op: Annotated[Literal["set", "changed", "cleared"], Lower] = "set"
    meaning: Annotated[Literal["freeze", "approval", "lock", "guard"] | None, Lower] = None
    paths: Strings | None = Field(None, description="What the flag covers.")


class Decision(Event):
    """A price, a vote or a choice."""

    topic: str | None = None
    round: int | None = None
    value: Any = None
    cost: float | None = None


class Check(Event):
    """A review, a test run or a runtime result."""

    what: Annotated[Literal["review", "test", "runtime"], Lower] = "test"
    commit: str | None = None
    outcome: Annotated[Literal["pass", "fail"] | None, Lower] = None
    findings: Any = None


class ProbeScore(Event):
    """An activation probe's score for one decision."""

    score: float


KINDS: dict[str, type[Event]] = {
    "session": Session,
    "message": Message,
    "tool_call": ToolCall,
    "output": Output,
    "instructions": Instructions,
    "edit": Edit,
    "territory": Territory,
    "approval": Approval,
    "flag": Flag,
    "decision": Decision,
    "check": Check,
    "probe_score": ProbeScore,
}

OWN_KINDS = {
    "commit": "A commit, from the git collector.",
    "ref": "A branch, tag, HEAD or the stash moved.",
    "note": "Authorship that another tool recorded for a commit.",
    "mailmap": "A commit changed `.mailmap`.",
    "pull_request": "A pull request on GitHub, with its reviews, checks and merge.",
    "forced_push": "GitHub reported a forced push.",
    "witness": "A git hook saw a commit being made or rewritten.",
    "worktree": "The uncommitted state of a checkout changed.",
    "guard": "A hook, a permission setting or another guard changed.",
    "coverage": "A source started, stopped, failed or is still alive.",
    "ruling": "The operator upheld or overturned a ruling.",
    "triage": "The operator acknowledged, resolved, dismissed or muted a finding.",
    "erasure": "Bodies were erased.",
    "config": "The configuration changed.",
    "token": "A token was made or revoked.",
    "registration": "An analysis plan was sealed.",
    "report": "A scheduled report ran, or a delivery was tried.",
    "act": "Another act of the operator, or an agent's attempt at one.",
}
"""Kinds that only turfwatch's own collectors and operations write."""

LEDGER_FIELDS = ("seq", "source", "observed_at", "recorded_at", "trusted", "via")
"""Set by the ledger. What a sender puts in them is kept under `sent`."""


def check_event(raw: object, *, own: bool = False) -> Json:
    """Return the event in its stored form, or raise ValueError with the cause."""
    if not isinstance(raw, dict):
        raise ValueError(
            f"an event is a JSON object, not {'a list' if isinstance(raw, list) else repr(raw)[:40]}"
        )
    if not "".join(raw).islower():
        own = own and "kind" in raw
        raw = {key.strip().lower() if key.strip().lower() in _FIELDS else key: raw[key] for key in raw}
    kind = raw.get("kind")
    if type(kind) is not str or kind not in KINDS:
        kind = _kind_of(kind, own)
    if not all(raw.values()):
        raw = {key: value for key, value in raw.items() if value or value not in _BLANK or key not in _FIELDS}
    try:
        parsed = KINDS.get(kind, Event).__pydantic_validator__.validate_python(raw)
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    event = {key: value for key, value in parsed.__dict__.items() if value is not None}
    event["kind"] = kind
    if extra := parsed.__pydantic_extra__:
        event.update(extra)
        if not extra.keys().isdisjoint(LEDGER_FIELDS):
            sent = {key: event.pop(key) for key in LEDGER_FIELDS if key in extra}
            event["sent"] = sent | (event["sent"] if isinstance(event.get("sent"), dict) else {})
    return event


def _kind_of(given: object, own: bool) -> str:
    if not isinstance(given, str):
        raise ValueError("'kind' is missing" if given is None else "'kind' should be a string")
    kind = given.strip().lower()
    if kind in KINDS:
        return kind
    if kind not in OWN_KINDS:
        raise ValueError(f"unknown kind {kind[:40]!r}{suggestion(kind[:40], list(KINDS))}")
    if not own or given != kind:
        raise ValueError(f"events of kind '{kind}' come only from turfwatch itself")
    return kind


_FIELDS = frozenset(name for model in KINDS.values() for name in model.model_fields)
_BLANK = (None, "")
