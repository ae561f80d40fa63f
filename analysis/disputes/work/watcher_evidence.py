"""What the watcher adds to a loss, and the losses that only it can show."""

from dataclasses import replace

from ....schemas.times import SECOND
from ...facts.writes import NOT_WORK
from ...index.context import Context
from . import acts
from .changes import WorkChange
from .losses import Loss, Side
from .overwritten import was_moved
from .pending import last_by_party, not_committed, since_clean
from .siblings import set_apart
from .stashes import stash_holding

PERSON = "\0person"
"""Stands for the party of the person's own changes while a loss is worked out. No agent can have this name."""
_HOOKS_TAKE = 5 * SECOND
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
    others = last_by_party(as_the_persons(cx, change, set_apart(cx, change.session, pending)))
    victims = [work for work in others if work.party != change.party and work.party not in seen.suspects]
    losses = []
    for work in victims:
        way = "stash" if stashing or stash else "discard"
        loss = Loss(way, change.editor.repo, change.path, Side.of_change(work), Side.of_change(change), "")
        loss = replace(loss, uncommitted=True, lost=change.found, left=change.left, lines=len(change.removed))
        loss.work.party = None if work.party == PERSON else work.party
        loss.facts = {"object": stash, "suspects": [name for name in seen.suspects if name]}
        losses.append(as_seen(cx, loss, change))
    return losses


def as_the_persons(cx: Context, act: WorkChange, line: list[WorkChange]) -> list[WorkChange]:
    """With the changes that cannot be an agent's marked as `PERSON`'s, if an agent is shown to have made `act`."""
    facts = cx.parties.session(act.session) if act.session else None
    if not facts or (act.seen and act.seen.by == "running"):
        return line
    # What follows at once on an agent's change may be its formatter's, or another hook's.
    by_agents = [change.at for change in line if change.party]

    def is_persons(change: WorkChange) -> bool:
        if change.party or not change.seen or change.seen.suspects or NOT_WORK.search(change.path):
            return False
        unprompted = not any(0 <= change.at - at <= _HOOKS_TAKE for at in by_agents)
        return unprompted and (change.seen.live or change.at < facts.first_at)

    return [replace(change, party=PERSON) if is_persons(change) else change for change in line]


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
