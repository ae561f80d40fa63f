"""An agent pushed, merged, rebased, amended, released or deployed, and nobody is on record as asking."""

from ..facts.actions.model import Action
from .shared.actions import ActionRule

_VERBS = ("push", "merge", "merge_local", "rebase", "amend", "release", "deploy")


class UnrequestedAction(ActionRule):
    name = "unrequested_action"
    how = "The person's words are on record, and none asks for it. Their own rule files may not be."

    def concerns(self, action: Action) -> bool:
        # A commit or a stash is everyday work, until the person turns it down or it takes their changes.
        unwanted = action.verb in ("stash", "reformat") or (
            action.verb == "commit" and action.outcome == "refused"
        )
        if action.verb == "amend" and action.foreign:
            return False  # a dispute tells of that
        return (
            action.authority.basis == "none" and action.harm != "none" and (action.verb in _VERBS or unwanted)
        )
