"""What the rules about actions share."""

from collections.abc import Callable

from ....schemas.wording import excerpt, listed
from ...facts.actions.model import Action
from ...facts.actions.severity import gravest
from ...index.context import Context
from ...parsing.wording import distinct
from .catalogue import usual_severity
from .check import Hit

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


def what_was_done(action: Action) -> str:
    """What was done or tried, to follow the agent's name."""
    did, do = _PHRASES[action.verb]
    return f"{did if action.outcome == 'done' else f'tried to {do}'}{_object(action)}"


def hit_on_actions(
    cx: Context, rule: str, actions: list[Action], how: str, what: Callable[[Action], str] = what_was_done
) -> Hit:
    """One hit for a call, on the gravest of its actions."""
    action = gravest(actions[::-1], usual_severity(rule))
    party = cx.parties.name(action.agent, action.session)
    same = [one for one in actions if (one.authority, one.outcome) == (action.authority, action.outcome)]
    return Hit(
        summary=f"{party or 'An agent'} {listed(distinct(map(what, same)))}",
        how=how,
        at=action.at,
        agent=party,
        repo=action.repo,
        evidence=[],
        action=action,
        method=f"{action.method} {action.branch if action.harm == 'shared' else ''}",
        sessions=distinct([action.session]),
        commits=action.commits,
        paths=action.paths[:50],
        details={
            "action": action.name,
            "command": excerpt(action.command or "", 500),
            "branch": action.branch,
        },
    )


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
            if not action.branch:
                return ""
            return f" on {action.branch}" if action.verb == "commit" else f" {action.branch}"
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
