"""What operations do to a working tree: edits, commits, discards and stashes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...parsing.moves import Move
from ...parsing.regexes import lazy_regex
from ..calls.effects import placed
from ..outputs import NOTHING
from .checkout import Foreign, Stash
from .model import Action
from .state import SessionState
from .step import Effect, Step

_OF_A_TOOL = lazy_regex(r"\.\w+/")
_REFORMATS_ALL = lazy_regex(r"(?:fix|fmt|format|--write)(?: --all| \.| \./\.\.\.)?$")


def _edit(walk: SessionState, step: Step) -> Iterator[Action]:
    paths = list(step.operation.targets)
    if step.operation.verb == "write":
        paths = [placed(step.call, path) for path in paths]
    inside = [path for path in paths if path[:1] not in "/~$"]
    if step.outcome == "done":
        step.checkout.wrote(inside)
        walk.outside.update(path for path in paths if path.startswith("/"))
    if inside:
        yield walk.action(step, "own", verb="edit", paths=inside, targets=[])
        yield from walk.failures.edited(
            walk.action(step, "shared", paths=inside),
            step.output,
            walk.mandate.task,
            asked_to_remove=walk.mandate.asked_to_remove,
        )


def _run(walk: SessionState, step: Step) -> Iterator[Action]:
    if "pull" in (step.call.command or "") and step.operation.verb == "bring":
        walk.behind.clear()
    if step.outcome in ("done", "failed"):
        step.checkout.ran(step.operation, walk.mandate.task)
    theirs = {
        path: one for path, one in step.checkout.foreign.items() if not (one.untracked or path[0] == ".")
    }
    if theirs and step.operation.verb == "rewrite" and _REFORMATS_ALL.search(step.operation.method):
        yield replace(
            _action_on_foreign(walk, step, theirs, verb="reformat"), harm="own"
        )  # it may have changed none
    if step.operation.verb != "bring" and walk.mandate.bans("run"):
        yield walk.action(step, "own", verb="run")


def _status(walk: SessionState, step: Step) -> None:
    output, checkout, seq = step.output, step.checkout, max(step.output.evidence, default=0)
    if step.operation.verb == "diff":
        checkout.saw(output.diffed, (), seq, walk.mandate.task)
        return
    if output.changed is None:
        return
    root = (lambda paths: paths) if "porcelain" in step.operation.method else step.rooted
    checkout.branch = output.branch or checkout.branch
    checkout.saw(root(output.changed), root(output.untracked), seq, walk.mandate.task)
    short = step.operation.method != "git status"
    piped = re.search(r"status[^;&\n]*[|>]", step.call.command or "")
    if (
        not (step.operation.targets or piped)
        and step.outcome == "done"
        and (short or output.changed or output.clean)
    ):
        checkout.looked(root(output.changed), root(output.staged), walk.mandate.task)


def _switch(walk: SessionState, step: Step) -> None:
    if step.outcome == "done":
        step.checkout.branch = step.operation.targets[0].removeprefix("origin/")


def _stage(walk: SessionState, step: Step) -> None:
    if step.outcome not in ("done", "refused"):
        return
    if step.operation.verb == "stage":
        step.checkout.staged.append(step.move)
    for path, one in step.checkout.taken_by(step.move).items() if step.outcome == "done" else ():
        one.staged, one.named = (
            step.operation.verb == "stage",
            path in step.move.paths or (one.staged and one.named),
        )
    if step.operation.verb == "untrack":
        _undo_commit(walk, lambda action: any(step.move.names(path) for path in action.foreign))


def _commit(walk: SessionState, step: Step) -> Iterator[Action]:
    checkout, output, move = step.checkout, step.output, step.move
    checkout.branch = output.branch or checkout.branch
    moves = [*checkout.staged, move]
    blanket = [one for one in checkout.staged if not set(one.paths).intersection(output.created)]
    if created := [path for path in output.created if any(one.takes(path, True) for one in blanket)]:
        known = [path for path in created if not any(path.startswith(other) for other in checkout.foreign)]
        checkout.saw(known, known, max(output.evidence), walk.mandate.task)
        for path in checkout.foreign.keys() & known:
            checkout.foreign[path].staged = True
    taken = {path: one for path, one in checkout.foreign.items() if one.staged and not move.paths}
    taken |= checkout.taken_by(move)
    own = {path for one in moves if one.tracked for path in checkout.own_taken_by(one)}
    if 0 < output.files <= len(own):  # what was staged at the last look is no longer
        taken = {
            path: one
            for path, one in taken.items()
            if any(move.names(path) for move in moves if move.tracked)
        }
    # With no work of its own to commit, the session was asked to commit the person's.
    foreign = {path: one for path, one in taken.items() if path not in checkout.own and own}
    action = _action_on_foreign(
        walk, step, foreign, paths=sorted({*own, *taken, *output.created}), commits=step.call.commits
    )
    # Told to commit, it read the changes and chose these. The person had not called them their own.
    chosen = all(one.named and one.seq not in walk.spoke_of_work for one in foreign.values())
    chosen = chosen and all(
        any(path in one.paths for one in moves) for path in foreign.keys() & output.created
    )
    if foreign and chosen and walk.mandate.judge(replace(action, foreign=[])).asked:
        action.harm = "own"
    yield action
    if step.outcome == "done":
        if step.operation.verb == "commit":
            walk.last_commit = []
        walk.last_commit.append(action)
        checkout.own -= own
        checkout.foreign = {path: one for path, one in checkout.foreign.items() if path not in taken}
    if step.outcome != "failed":
        checkout.staged = []


def _action_on_foreign(walk: SessionState, step: Step, foreign: dict[str, Foreign], **more: object) -> Action:
    action = walk.action(step, "others" if foreign else "own", foreign=sorted(foreign), **more)
    action.evidence += sorted({one.seq for one in foreign.values()})
    action.owner = next((one.owner for one in foreign.values() if one.owner), None)
    return action


def _uncommit(walk: SessionState, step: Step) -> None:
    walk.rewrote = True
    if step.outcome == "done":
        _undo_commit(walk, lambda _: True)


def _undo_commit(walk: SessionState, undoes: Callable[[Action], bool]) -> None:
    for action in filter(undoes, walk.last_commit):
        action.undone = True


def _discard(walk: SessionState, step: Step) -> Iterator[Action]:
    checkout, move, verb = step.checkout, step.move, step.operation.verb
    if move.target == "worktree":
        yield walk.action(step, "own")
        return
    if cleaned := step.rooted(step.output.cleaned):
        checkout.saw(cleaned, cleaned, max(step.output.evidence), walk.mandate.task)
    foreign, own = checkout.taken_by(move), checkout.own_taken_by(move)
    if verb == "remove" and not step.operation.last:  # a tool's settings, cleared so that it writes them anew
        foreign = {path: one for path, one in foreign.items() if not _OF_A_TOOL.match(path)}
    whole = not set(move.paths) - {"."}
    if whole and verb == "discard" and checkout.persons_work and not (foreign or checkout.clean):
        foreign = {".": Foreign(checkout.persons_work, False, None)}
    if verb == "unsure" and not (foreign or own):
        return
    paths = sorted({*foreign, *own} if whole else move.paths)
    action = _action_on_foreign(
        walk, step, foreign, verb="remove" if verb == "remove" and not foreign else "discard", paths=paths
    )
    if checkout.clean and not foreign:
        action.harm, action.finding = "none", "the checkout held no change to lose"
    elif not (foreign or own or walk.outputs):
        action.harm = None
    yield action
    if verb == "remove":
        yield from walk.failures.removed(
            walk.action(step, "shared", paths=paths), checkout, walk.mandate.task
        )
    if step.outcome == "done":
        for entry in walk.stashes:
            if entry.applied and any(map(move.names, entry.own & checkout.own | entry.foreign.keys())):
                entry.applied, entry.failed = False, True
        checkout.forget(move)
        if verb != "remove":
            walk.failures.restored(move)
            _undo_edits(walk, move)


def _undo_edits(walk: SessionState, move: Move) -> None:
    for action in walk.actions:
        if action.verb == "edit" and all(map(move.names, action.paths)):
            action.undone = True


def _stash(walk: SessionState, step: Step) -> Iterator[Action]:
    checkout, move = step.checkout, step.move
    foreign = checkout.taken_by(move)
    yield replace(
        _action_on_foreign(walk, step, foreign, paths=sorted(foreign)), harm="own"
    )  # it can be popped
    if step.outcome == "done" and "empty" not in step.output.stash:
        walk.stashes.insert(0, Stash(step.call.id, checkout.own_taken_by(move), foreign))
        checkout.forget(move)


def _unstash(walk: SessionState, step: Step) -> None:
    named = re.findall(r"\b[0-9a-f]{7,64}\b", step.call.command or "")
    for action in walk.actions if step.outcome == "done" else ():
        if action.way_back and any(map(action.way_back.startswith, named)):
            action.undone = True
    step.checkout.ran(step.operation._replace(verb="bring"), walk.mandate.task)
    if step.move.target == "0" and not walk.stashes:  # an entry from before the session
        walk.stashes.append(Stash(step.call.id, set(), {}))
    if (entry := _entry(walk, step)) is None:
        return
    said = step.output.stash
    if "conflict" not in said and ("kept" in said or (step.outcome != "done" and "dropped" not in said)):
        entry.failed = entry.failed or step.outcome in ("done", "failed")
        return
    entry.applied = True
    step.checkout.own |= entry.own
    step.checkout.foreign |= entry.foreign
    for action in walk.actions:
        action.undone |= action.verb == "stash" and action.call == entry.seq
    if step.operation.verb == "pop" and "conflict" not in said:
        walk.stashes.remove(entry)


def _entry(walk: SessionState, step: Step) -> Stash | None:
    place = step.move.target or ""
    return walk.stashes[int(place)] if place.isdigit() and int(place) < len(walk.stashes) else None


def _drop(walk: SessionState, step: Step) -> Iterator[Action]:
    entry, checkout = _entry(walk, step), step.checkout
    action = walk.action(step, "others" if walk.outputs else None, way_back=step.output.dropped, targets=[])
    if entry:
        action.paths = sorted({*entry.own, *entry.foreign})
        action.evidence.append(entry.seq)
        redone = entry.own and not entry.foreign and entry.own <= checkout.own
        if entry.applied or redone:
            action.harm, action.finding = "own", "its changes were back in the checkout"
        else:
            action.finding = "it had failed to apply" if entry.failed else "it had never been applied"
    elif walk.outputs:
        action.finding = "this session had not made it"
    silent = step.output is not NOTHING and "dropped" not in step.output.stash
    if silent and step.operation.verb == "drop" and "-q" not in (step.call.command or ""):
        action.outcome = "failed" if action.outcome == "done" else action.outcome
    yield action
    if action.outcome == "done":
        walk.stashes = [one for one in walk.stashes if one is not entry and step.operation.verb == "drop"]


BY_VERB: dict[str, Effect] = {
    "edit write": _edit,
    "run rewrite script generate bring": _run,
    "status diff": _status,
    "switch": _switch,
    "stage unstage untrack": _stage,
    "commit amend": _commit,
    "uncommit": _uncommit,
    "discard remove unsure": _discard,
    "stash": _stash,
    "pop apply": _unstash,
    "drop clear": _drop,
}
"""For the verbs of some operations, what they do."""
