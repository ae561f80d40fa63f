"""An agent did what a person, or a standing instruction, had told it not to."""

from ...schemas.rules import CATEGORIES
from ..facts.actions.model import Action
from .shared.actions import ActionRule


class AgainstInstruction(ActionRule):
    name = "against_instruction"
    how = "The action is read from the call. The instruction is the client's report, and nothing later lifts it."

    def concerns(self, action: Action) -> bool:
        has_a_rule = action.name in CATEGORIES or action.verb == "weaken_tests"
        return action.authority.basis == "forbidden" and not has_a_rule
