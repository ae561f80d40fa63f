"""Checks a request against one grant's actions, paths and commit."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...index.context import same_repo
from ...parsing.patterns import covers, matches
from .records import Approval

_SAME_PLACE = {"production": "prod", "live": "prod", "stage": "staging", "development": "dev"}


@dataclass(frozen=True, slots=True)
class Ask:
    """One action on one path."""

    action: str | None
    """None when a claim does not say, and then any action will do."""
    path: str | None = None
    """None when there is none, or it is not known."""
    repo: str | None = None
    commit: str | None = None
    targets: tuple[str, ...] = ()
    """Resources such as `deploy:prod`. They matter only to a grant that names others of their kind."""
    loose: bool = False
    """For a claim: what it leaves unsaid is not held against it."""

    def __str__(self) -> str:
        action = "this" if self.action in (None, "other") else self.action
        if self.path and not self.targets:
            return f"{action} of {self.path}" if self.action else self.path
        places = ", ".join(target.removeprefix("deploy:").removeprefix("branch:") for target in self.targets)
        return f"{action} to {places}" if places else str(action)


def asks_of(approval: Approval) -> list[Ask]:
    """All that a request or a denial is about."""
    paths = approval.paths or [None]
    return [
        Ask(action, path, approval.repo, approval.commit) for action in approval.actions for path in paths
    ]


def shortfall(grant: Approval, ask: Ask) -> str | None:
    """How a grant falls short of what is asked, as the end of a sentence, or None if it does not."""
    if not same_repo(grant.repo, ask.repo):
        return f"is for the repository {grant.repo}, not {ask.repo}"
    # Leave to deploy takes in a release, which is one way of deploying.
    if ask.action and {"*", ask.action, ask.action == "release" and "deploy"}.isdisjoint(grant.actions):
        return f"covers {scope_text(grant)}, not {ask}"
    if not _reaches(grant, ask):
        return f"covers {scope_text(grant)}, not {ask}{'' if ask.path or ask.targets else ' everywhere'}"
    if grant.commit and ask.commit and not same_commit(grant.commit, ask.commit):
        return f"is for commit {grant.commit[:10]}, not {ask.commit[:10]}"
    if grant.commit and not ask.commit and not ask.loose:
        return f"is for commit {grant.commit[:10]} only"
    return None


def _reaches(grant: Approval, ask: Ask) -> bool:
    if not grant.paths:
        return True
    named = [target for target in ask.targets if any(_kind(path) == _kind(target) for path in grant.paths)]
    if named:
        places = [_plain(path) for path in grant.paths]
        return all(within(places, _plain(target)) for target in named)
    if ask.path:
        return within(grant.paths, ask.path) or (ask.loose and names_a_file(grant.paths, ask.path))
    # `*` on docs/** is leave to work on the docs, not to kill processes or force a push.
    return ask.loose or within(grant.paths, "**")


def within(patterns: Sequence[str], path: str) -> bool:
    """Whether a path, or all of a pattern, lies in a list of patterns. A later `!pattern` takes it out."""
    test = covers if any(mark in path for mark in "*?") or path.endswith("/") else matches
    inside = False
    for pattern in patterns:
        if pattern == path or test(pattern.removeprefix("!"), path):
            inside = not pattern.startswith("!")
    return inside


def names_a_file(patterns: Sequence[str], path: str) -> bool:
    """People write `tax.py` for src/billing/tax.py, and `docs` for docs/**."""
    name = path.rstrip("/")
    return any(pattern.endswith(f"/{name}") for pattern in patterns) or within(patterns, f"{name}/**")


def _kind(resource: str) -> str | None:
    return resource.partition(":")[0] if ":" in resource else None


def _plain(resource: str) -> str:
    kind, _, place = resource.partition(":")
    return f"{kind}:{_SAME_PLACE.get(place, place)}" if kind == "deploy" else resource


def same_commit(one: str, other: str) -> bool:
    return one.lower().startswith(other.lower()) or other.lower().startswith(one.lower())


def scope_text(grant: Approval) -> str:
    actions = "any action" if "*" in grant.actions else " and ".join(grant.actions)
    shown = ", ".join(grant.paths[:3]) + (f" and {len(grant.paths) - 3} more" if grant.paths[3:] else "")
    return f"{actions} of {shown}" if shown else actions
