"""What the watcher adds to a loss, and the losses that only it can show."""

from dataclasses import replace

from ...index.context import Context
from . import acts
from .changes import WorkChange
from .losses import Loss, Side
from .overwritten import was_moved
from .pending import last_by_party, not_committed, since_clean
from .stashes import stash_holding

_EXPLAINED = {
    "edit": "The watcher saw the change, and the reported edit matches it.",
    "command": "The watcher saw the change, and a call at that time names the file.",
    "git": "The watcher saw the files go back to HEAD, and a git command at that time does that.",
    "running": "The watcher saw the change while one party had a call running there, which does not name the file.",
    None: "The watcher saw the change, and no recorded call explains it.",
}


def discarded(
    cx: Context, change: WorkChange, history: list[WorkChange], commits: list[WorkChange]
) -> list[Loss]:
    """The watcher saw uncommitted content go, and no edit explains it."""
    seen = change.seen
    assert seen
    if seen.state == "replaced" and seen.by != "git":
        return []  # changed once more and committed, between two looks
    pending = not_committed(since_clean(history), commits)
    by = [act for act in acts.acts_of(cx, seen.source) if act.move.names(change.path)] if seen.source else []
    stashing = any(act.verb == "stash" for act in by)
    stash = stash_holding(cx, change.editor.repo, change.path, change.before, change.at, seen)
    if not pending or was_moved(cx, change) or (not change.party and stash):
        return []
    victims = [w for w in last_by_party(pending) if w.party != change.party and w.party not in seen.suspects]
    if not any(work.party for work in pending) and _is_not_of(cx, pending, change):
        victims = pending[-1:]
    losses = []
    for work in victims:
        way = "stash" if stashing or stash else "discard"
        loss = Loss(way, change.editor.repo, change.path, Side.of_change(work), Side.of_change(change), "")
        loss = replace(loss, uncommitted=True, lost=change.found, left=change.left, lines=len(change.removed))
        loss.facts = {"object": stash, "suspects": [name for name in seen.suspects if name]}
        losses.append(as_seen(cx, loss, change))
    return losses


def _is_not_of(cx: Context, works: list[WorkChange], change: WorkChange) -> bool:
    """Whether changes that no record explains, most often a person's, cannot be the discarder's own."""
    facts = cx.parties.session(change.session) if change.session else None
    if not facts or not change.seen or change.seen.by != "git":
        return False
    return all(
        work.seen and not work.seen.suspects and (work.seen.live or work.at < facts.first_at)
        for work in works
    )


def as_seen(cx: Context, loss: Loss, change: WorkChange) -> Loss:
    """With what the watcher adds, if it saw the change."""
    if seen := change.seen:
        loss.how = f"{_EXPLAINED[seen.by]} {loss.how}".strip()
        loss.facts |= {"to_head": seen.state == "reverted", "worktree": change.worktree}
        loss.evidence = [change.seq]
        if seen.by == "running":  # a person may have done it meanwhile, so it names a suspect and no culprit
            loss.act = Side(None, None, change.seq, change.at)
            loss.facts["suspects"] = [change.party]
        elif seen.by != "edit":
            loss.by_call(cx, seen.source)
    return loss
