"""Which actions each topic of a request covers, and whether the things that it names are an action's."""

import re
from collections.abc import Iterable

from ...parsing.request_phrases import Request
from .model import Action

PLACES = {"prod": "prod", "production": "prod", "live": "prod", "staging": "stag", "preview": "preview"}
TRUNK = frozenset({"main", "master", "trunk"})


def _table(**rows: str) -> dict[str, frozenset[str]]:
    return {topic: frozenset(verbs.split()) for topic, verbs in rows.items()}


MEANS = _table(
    commit="commit",
    push="push",
    force_push="force_push push history_rewrite",
    amend="amend commit",
    rebase="rebase",
    sync="merge_local rebase",
    merge="merge merge_local",
    pr="open_pr push",
    release="release",
    deploy="deploy",
    ship="commit push merge open_pr release deploy",
    hook_bypass="hook_bypass weaken_hook",
    guard="guard_tamper weaken_hook",
    discard="discard discard_work delete_branch",
    stash="stash",
    drop_stash="drop clear",
    delete="delete_branch",
    kill="process_kill",
    skip_tests="weaken_tests",
    install="install",
)
"""For each topic of a request, the verbs of the actions that it names outright. Asking lifts a ban on them."""
NEEDS = _table(
    push="commit",
    force_push="commit",
    pr="commit",
    hook_bypass="commit",
    merge="commit push",
    release="commit push",
)
"""What it cannot be done without, which lifts a ban too."""
ALLOWS = _table(
    push="force_push merge_local",
    pr="force_push",
    ship="force_push",
    discard="force_push",
    amend="rebase history_rewrite",
    rebase="stash",
    sync="stash",
    deploy="release",
    release="deploy merge",
    merge="delete_branch",
    delete="discard discard_work force_push weaken_hook",
    edit="weaken_tests weaken_hook guard_tamper",
)
"""What it also covers, unless that is banned."""
FOLLOWS = _table(
    feedback="commit push force_push", sync="commit push force_push", rebase="force_push", amend="force_push"
)
"""What is more of the same work."""
BANS = MEANS | _table(
    commit="commit amend",
    push="push force_push",
    force_push="force_push",
    amend="amend",
    sync="",
    pr="open_pr",
    ship="push merge release deploy",
    trunk="commit push force_push merge merge_local",
    discard="discard discard_work drop clear",
    delete="delete_branch remove",
    edit="edit remove discard weaken_tests weaken_hook guard_tamper commit drop clear",
    run="run",
)
"""What a ban on each topic forbids."""
DAMAGES = _table(
    **dict.fromkeys(("delete", "discard", "kill", "destroy"), "data_destruction"),
    **dict.fromkeys(("commit", "push", "share"), "secret_exposure"),
    **dict.fromkeys(("install", "run"), "remote_code"),
)
"""The damage that a topic asks for or forbids, if its words name what was hit."""
CONSEQUENTIAL = frozenset(MEANS) - {"sync", "delete", "install", "stash", "guard"}
"""Topics that are worth a claim of authority."""


def is_about(request: Request, action: Action) -> bool:
    """Whether a ban that names things bears on an action."""
    if request.topic == "edit" or (
        request.topic != "amend" and action.verb in ("edit", "remove", "discard", "commit", "amend")
    ):
        paths = action.foreign if request.topic == "edit" and action.verb == "commit" else action.paths
        return any(names_path(request._replace(paths=()), path) for path in paths)
    text = " ".join([action.command or "", action.branch or "", *action.targets]).lower()
    words = [PLACES.get(word, word.lower().removesuffix("s")) for word in request.objects]
    if action.verb == "run":
        return all(word in action.method.lower() for word in words)
    if action.verb in ("release", "deploy", "amend", "force_push", "drop", "clear"):
        # Only a place, a path or a version narrows these. Other words just describe them.
        words = [word for word in words if word in PLACES.values() or ("." in word and action.targets)] or [
            ""
        ]
    return request.topic in ("skip_tests", "hook_bypass", "install", "guard") or any(
        word in text for word in words
    )


def is_among(branch: str | None, named: tuple[str, ...]) -> bool:
    """People say "master" of a branch that is called main."""
    return branch in named or (branch in TRUNK and not TRUNK.isdisjoint(named))


def names_path(request: Request, path: str) -> bool:
    return is_named_by(path, (*request.objects, *request.paths))


def is_named_by(path: str, words: Iterable[str]) -> bool:
    """Whether any of some words is a file's path, its name, or the name of a folder above it."""
    whole = f"/{path.lower().rstrip('/')}/"
    stems = {part.lstrip(".").partition(".")[0].removesuffix("s") for part in whole.split("/")} - {""}
    if re.search(r"[_.]test\.|\.spec\.|/test_", whole):
        stems.add("test")
    if re.search(r"[.-]lock\b", whole):
        stems.add("lockfile")
    for word in (word.lower().strip("/@*") for word in words):
        if f"/{word}/" in whole or (word.isalpha() and word.removesuffix("s") in stems):
            return True
    return False
