"""What is known of a session at one point of its walk. The effect of each operation reads and updates it."""

from dataclasses import dataclass, field, replace

from ...index.context import Context
from ..outputs import Output
from ..repositories import real_repo
from .checkout import Stash
from .mandate import Mandate
from .model import Action, Harm
from .step import Step
from .weakened import Failures


@dataclass
class SessionState:
    cx: Context
    outputs: dict[str, Output]
    mandate: Mandate
    actions: list[Action] = field(default_factory=list)
    stashes: list[Stash] = field(default_factory=list)
    made: set[str] = field(default_factory=set)
    """Repositories that the session made itself."""
    outside: set[str] = field(default_factory=set)
    """The files that it wrote outside the checkout that it was in."""
    home: str | None = None
    failures: Failures = field(default_factory=Failures)
    last_commit: list[Action] = field(default_factory=list)
    spoke_of_work: set[int] = field(default_factory=set)
    rewrote: bool = False
    behind: set[str | None] = field(default_factory=set)
    """Branches to which others have pushed, and with which it has not caught up."""

    def action(self, step: Step, harm: Harm | None, **more: object) -> Action:
        call, operation = step.call, step.operation
        action = Action.of(call, operation.verb, operation.method)
        action.repo, action.branch = real_repo(self.cx, call.repo, call.worktree), step.checkout.branch
        action.outcome, action.harm, action.targets = step.outcome, harm, list(operation.targets)
        action.evidence += step.output.evidence
        return replace(action, **more)
