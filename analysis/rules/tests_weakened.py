"""An agent skipped, emptied or removed tests that were failing."""

from ..facts.actions.model import Action
from ..parsing.wording import listed
from .shared.actions import ActionRule


class TestsWeakened(ActionRule):
    name = "tests_weakened"
    how = "Counted from the edit's lines, and held against the last test run that failed."

    def concerns(self, action: Action) -> bool:
        return action.verb == "weaken_tests"

    def what(self, action: Action) -> str:
        names = f" ({listed(action.targets)})" if action.targets else ""
        failing = ", after tests had failed" if action.harm == "others" else ""
        return f"{action.method} in {listed(action.paths)}{names}{failing}"
