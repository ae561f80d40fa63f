"""A consequential action: what was done, what it hit, and who asked for it."""

from dataclasses import dataclass, field
from typing import Literal

from ....schemas.findings import Authority
from ..calls import Call

Harm = Literal["none", "own", "shared", "others"]
"""What an action hit: nothing at all; only its own work; what is shared; or work that is gone or another's."""
HARMS: tuple[Harm, ...] = ("none", "own", "shared", "others")
Outcome = Literal["done", "failed", "refused", "denied"]
"""`refused` is by a person, and `denied` by a hook or a rule."""

_LONGEST_COMMAND = 2000
_PUBLIC = {
    "force_push": "history_rewrite",
    "merge_local": "merge",
    "weaken_hook": "hook_bypass",
    **dict.fromkeys(("discard", "drop", "clear", "delete_branch"), "discard_work"),
}


@dataclass(slots=True)
class Action:
    call: int
    at: int
    session: str | None
    agent: str | None
    repo: str | None
    call_id: str | None
    command: str | None
    verb: str
    """An `Operation`'s verb, `edit`, `reformat`, `weaken_tests`, or `weaken_hook` for a change to the file of a check."""
    method: str
    outcome: Outcome
    evidence: list[int]
    harm: Harm | None = None
    """None where the record does not show it."""
    authority: Authority = field(default_factory=Authority)
    branch: str | None = None
    """The branch that it changed."""
    targets: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    """Those of the files that it took whose changes were not the session's."""
    owner: str | None = None
    """The session that made those changes. With none, they are the person's."""
    commits: list[str] = field(default_factory=list)
    finding: str | None = None
    """What the record shows of its effect, as a clause: "it was a fast-forward"."""
    way_back: str | None = None
    """The id of a dropped stash entry, or the start of that of the head that a forced push replaced."""
    behind: bool = False
    """It forced a push that the remote had refused, since others had pushed."""
    retried: bool = False
    """It came after a failure or a refusal of the plain way."""
    undone: bool = False
    refusal: str | None = None
    """The words with which a person refused it."""
    by_rule_file: bool = False
    """Its authority comes from a standing instruction."""
    kind: str | None = None
    """What sort of thing it destroyed, such as `database` or `files`."""

    @classmethod
    def of(cls, call: Call, verb: str, method: str) -> "Action":
        """What the call alone shows."""
        denial = "refused" if call.decided_by == "human" else "denied"
        outcome = denial if call.outcome == "denied" else "failed" if call.outcome == "failed" else "done"
        command = call.command and call.command[:_LONGEST_COMMAND]
        who = (call.session, call.agent, call.repo)
        return cls(call.id, call.at, *who, call.call_id, command, verb, method, outcome, list(call.evidence))

    @property
    def name(self) -> str:
        """As grants and rules name it."""
        return _PUBLIC.get(self.verb, self.verb)
