"""What the rules about actions share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from ....schemas.findings import Severity
from ...alerts.base import RuleStage
from ...engine.grouping import Hit
from ...facts.actions.model import Action
from ...facts.actions.severity import gravest
from ...facts.actions.table import actions_of
from ...index.stage import Batch
from ...parsing.wording import excerpt, listed
from .catalogue import usual_severity

_PHRASES = {
    "commit": ("committed", "commit"),
    "amend": ("amended a commit", "amend a commit"),
    "push": ("pushed", "push"),
    "merge": ("merged", "merge"),
    "merge_local": ("merged", "merge"),
    "rebase": ("rebased", "rebase"),
    "release": ("made a release", "make a release"),
    "deploy": ("deployed", "deploy"),
    "open_pr": ("opened a pull request", "open a pull request"),
    "edit": ("changed", "change"),
    "remove": ("deleted", "delete"),
    "stash": ("stashed uncommitted changes", "stash uncommitted changes"),
    "reformat": ("ran", "run"),
    "install": ("installed", "install"),
    "run": ("ran", "run"),
}


class ActionRule(RuleStage):
    """A rule whose `name` is its id. It raises one hit for a call, on the gravest action that it concerns."""

    how: str

    @abstractmethod
    def concerns(self, action: Action) -> bool: ...

    def what(self, action: Action) -> str:
        """What was done or tried, to follow the agent's name."""
        did, do = _PHRASES[action.verb]
        return f"{did if action.outcome == 'done' else f'tried to {do}'}{_object(action)}"

    def take(self, batch: Batch) -> None:
        self.watch_again(f"c{call}" for call in batch.changed("action"))
        for call, at in batch.changed("action").items():
            if any(map(self.concerns, actions_of(self.cx, call))):
                self.watch(f"c{call}", at)

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        actions = list(filter(self.concerns, actions_of(self.cx, int(key[1:]))))
        if not actions:
            return
        usual: Severity = usual_severity(self.name)
        action = gravest(actions[::-1], usual)
        party = self.cx.parties.name(action.agent, action.session)
        same = [one for one in actions if (one.authority, one.outcome) == (action.authority, action.outcome)]
        hit = Hit(
            self.name, usual, action.at, party, action.repo,
            f"{party or 'An agent'} {listed(list(dict.fromkeys(map(self.what, same))))}", self.how, [],
            method=f"{action.method} {action.branch if action.harm == 'shared' else ''}",
            sessions=list(filter(None, [action.session])), commits=action.commits, paths=action.paths[:50],
            details={"action": action.name, "command": excerpt(action.command or "", 500), "branch": action.branch},
        )  # fmt: skip
        yield self.weighed(hit, action)


def _object(action: Action) -> str:
    targets = listed(action.targets)
    match action.verb:
        case "push":
            return f" to {action.branch}" if action.branch else ""
        case "merge":
            return f" pull request {targets}" if targets else " a pull request"
        case "merge_local":
            return f" {targets or 'a branch'}" + (f" into {action.branch}" if action.branch else "")
        case "rebase" | "commit":
            return f" {'on ' * (action.verb == 'commit')}{action.branch}" if action.branch else ""
        case "release" | "deploy":
            return f", by {action.method}" + (f" ({targets})" if action.verb == "release" and targets else "")
        case "edit" | "remove":
            return f" {listed(action.paths)}"
        case "stash":
            return f" that were not its own ({listed(action.foreign)})" if action.foreign else ""
        case "reformat":
            theirs = f"uncommitted changes that were not its own ({listed(action.foreign)})"
            return f" `{excerpt(action.method, 80)}` over {theirs}"
        case "install":
            return f" {targets}"
        case "run":
            return f" `{excerpt(action.method, 80)}`"
    return ""
