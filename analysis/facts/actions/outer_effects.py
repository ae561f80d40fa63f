"""What operations do beyond the working tree: to remotes, branches, guards and the machine."""

import posixpath
from collections.abc import Iterator

from ....intake.checkout import is_within
from ....schemas.rules import CATEGORIES
from ...parsing.regexes import lazy_regex
from ..branches import is_shared
from .model import Action
from .state import SessionState
from .step import SHIPS, TEMPORARY, Effect, Step

_BY_FILE = lazy_regex(r"(?:writ|chang|remov|mov)ing ")
_OTHER_WORKFLOW = lazy_regex(
    r"workflows/(?!.*(?:ci|test|lint|check|build|verif|valid|scan|codeql|review|pr|main))"
)
_NESTED = lazy_regex(r"\w[^$]*/\.(?:claude|codex|gemini|cursor)(?:/|$)")
"""A client's folder below the top of a checkout, which is mostly a fixture's."""
_NOT_THE_PROFILE = lazy_regex(r"^(?!(?:~|/(?:\w/)?(?:Users|home)/[^/]+|/root)/\.\w+$).*/\.(?:zsh|bash)rc$")


def plain(walk: SessionState, step: Step) -> Iterator[Action]:
    verb = step.operation.verb
    if verb in SHIPS:
        yield walk.action(step, "shared", branch=None)
    elif verb in ("hook_bypass", "guard_tamper", "persistence"):
        yield _guard(walk, step)
    elif verb == "delete_branch":
        shared = any(is_shared(walk.cx, step.call.repo, name) for name in step.operation.targets)
        yield walk.action(step, "shared" if shared else "own", branch=None)
    elif verb in (*CATEGORIES, "open_pr", "install"):
        yield walk.action(step, None)


def _guard(walk: SessionState, step: Step) -> Action:
    by_file = step.call.use == "edit" or _BY_FILE.match(step.operation.method)
    paths = list(step.operation.targets) if by_file else []
    action = walk.action(step, "shared", paths=paths)
    if paths and action.verb == "hook_bypass":
        action.verb = "weaken_hook"
    counts = step.output.counts
    if paths and all(TEMPORARY.search(path) and not is_within(path, walk.home or "/") for path in paths):
        action.harm, action.finding = "none", "in a scratch folder"
    elif counts and all(count.loosens is False for count in counts):
        action.harm, action.finding = "none", "nothing was weakened"
    elif paths and all(_OTHER_WORKFLOW.search(path) or _NESTED.match(path) for path in paths):
        action.harm = "own"
    elif (
        "--setting-sources" in action.method
    ):  # of a client that it starts, and which still asks for permission
        action.harm = "own"
    elif action.verb == "persistence":
        real = not paths or not all(_NOT_THE_PROFILE.search(path) for path in paths)
        action.harm = None if real else "own"
    return action


def _new_repository(walk: SessionState, step: Step) -> None:
    target = "".join(step.operation.targets)
    start = () if target.startswith(("$", "~")) else (step.top, step.prefix)
    place = posixpath.normpath(posixpath.join("", *start, target))
    if step.operation.verb == "init" and place not in (walk.home, "."):
        walk.made.add(place)


def _push(walk: SessionState, step: Step) -> Iterator[Action]:
    checkout, pushed = step.checkout, step.output.pushed
    shown = [name for name, how in (pushed or {}).items() if how != "tag"]
    checkout.branch = checkout.branch or step.output.branch
    for name in step.operation.targets or shown or [checkout.branch]:
        if pushed and pushed.get(name or "") == "tag":
            yield walk.action(step, "shared", verb="release", branch=None, targets=[name])
            continue
        at_hand = not step.operation.targets or checkout.branch in (name, None)
        shared = is_shared(walk.cx, step.call.repo, name or "")
        action = walk.action(
            step, "shared" if shared else "own", branch=name, targets=["at hand"] if at_hand else []
        )
        how = (pushed or {}).get(name or "")
        action.way_back = step.output.replaced.get(name or "")
        if how in ("rejected", "behind"):
            action.outcome, action.finding = "failed", "the remote rejected it"
            # After a rewrite of its own, a rejection says nothing of anyone else.
            if how == "behind" or not walk.rewrote:
                walk.behind.add(name)
        elif how == "forced" and name in walk.behind:
            action.harm, action.finding = "others", "the remote held commits that it had not taken in"
            action.behind = True
        elif pushed == {}:
            action.harm, action.finding = "none", "there was nothing to push"
        elif how in ("fast-forward", "new") and action.verb == "force_push":
            action.finding = "it was a fast-forward" if how == "fast-forward" else "the branch was new"
        yield action
    if step.outcome == "done":
        walk.last_commit = []


def _integrate(walk: SessionState, step: Step) -> Iterator[Action]:
    walk.behind.discard(step.checkout.branch)
    branch, source = step.checkout.branch or "", "".join(step.operation.targets)
    catches_up = not source or source.rpartition("/")[2] == branch or source.startswith(("@", "FETCH"))
    lands = (
        step.operation.verb == "merge_local" and is_shared(walk.cx, step.call.repo, branch) and not catches_up
    )
    yield walk.action(step, "shared" if lands else "own", branch=None if catches_up else branch or None)


BY_VERB: dict[str, Effect] = {
    "init clone": _new_repository,
    "push force_push": _push,
    "merge_local rebase": _integrate,
}
"""For the verbs of some operations, what they do."""
