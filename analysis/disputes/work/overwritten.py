"""Finds the lines of earlier changes that a change overwrote, by the hashes of content and of lines."""

from collections import defaultdict

from ...index.context import Context
from ...parsing.patterns import matches_any
from . import changes
from .changes import Lines, WorkChange, comparable, same_blob
from .losses import Way
from .pending import LOOK_AHEAD, last_by_party, mostly_in

_A_BLOCK = 5


def is_most_of(cx: Context, removed: int, written: int, added: int) -> bool:
    """Whether removing so many of the lines that a party wrote is more than a light change to them."""
    return removed > 0 and (removed >= cx.config.work.share * written or removed - added >= _A_BLOCK)


def is_generated(cx: Context, path: str) -> bool:
    """Whether a tool writes the file afresh each time, so that its lines are nobody's work."""
    return matches_any(cx.config.work.generated, path)


def may_touch(change: WorkChange, line: list[WorkChange]) -> bool:
    """Whether it can have taken anything from these earlier changes: a cheap test that most edits fail."""
    removed = change.removed
    return change.op != "modify" or any(
        same_blob(other.before, change.after)
        or same_blob(other.before, change.before)
        or same_blob(other.after, change.after)
        or (removed and other.party != change.party and not removed.isdisjoint(other.added))
        for other in line
    )


def taken_by(cx: Context, change: WorkChange, line: list[WorkChange]) -> list[tuple[Way, WorkChange, int]]:
    """For each party, its last piece of work that a change took away, and how many of its lines went."""
    written = _written(line)
    # Work removed bit by bit adds up.
    own = [earlier for earlier in line if earlier.party == change.party and earlier.is_work]
    removed = change.removed.union(*(c.removed for c in own)) - change.added.union(*(c.added for c in own))
    gone = {party: len(lines & (removed | change.removed)) for party, lines in written.items()}
    if change.op == "delete":
        alive = line[max((n + 1 for n, c in enumerate(line) if c.op == "delete"), default=0) :]
        return [("delete", w, gone.get(w.party, 0)) for w in last_by_party([c for c in alive if c.is_work])]
    if undone := last_by_party(_undone(change, line)):
        return [("undo", work, gone.get(work.party, 0)) for work in undone]
    if line and _is_stale(change, line[-1]):
        return [("stale", line[-1], 0)]
    replaced = len(change.added.union(*(earlier.added for earlier in own)))
    works = last_by_party([c for c in line if c.added & change.removed & written.get(c.party, frozenset())])
    return [
        ("rewrite", work, gone[work.party])
        for work in works
        if is_most_of(cx, gone[work.party], len(written[work.party]), replaced)
    ]


def _written(line: list[WorkChange]) -> dict[str | None, Lines]:
    """The lines that each party was the first to add to the file, less those that it took out again."""
    owner: dict[int, str | None] = {}
    for change in line:
        if change.is_work:
            for own in [removed for removed in change.removed if owner.get(removed, "") == change.party]:
                del owner[own]
            owner |= dict.fromkeys(change.added - owner.keys(), change.party)
    lines = defaultdict(set)
    for added, party in owner.items():
        lines[party].add(added)
    return {party: frozenset(added) for party, added in lines.items()}


def _undone(change: WorkChange, line: list[WorkChange]) -> list[WorkChange]:
    """The run of work that a change undoes exactly, by going back to the content before it."""
    if not change.after or same_blob(change.before, change.after):
        return []
    run: list[WorkChange] = []
    content = change.before
    for earlier in reversed(line):
        if content and not same_blob(earlier.after, content):
            continue  # another source's report, or another checkout's
        if not content and same_blob(earlier.after, change.after):
            break
        if earlier.is_work:
            run.append(earlier)
        content = earlier.before
        if same_blob(content, change.after):
            break
    else:
        return []
    # Going back on a formatter's pass loses nothing.
    return [work for work in reversed(run) if not work.is_cosmetic]


def _is_stale(change: WorkChange, last: WorkChange) -> bool:
    """Only a sender that states `before` from its own copy can show this: the hook reads it from the disk."""
    if change.seen or last.seen or last.commit or change.packed_removed is not None:
        return False
    same_start = same_blob(change.before, last.before) or change.op == last.op == "create"
    differ = comparable(change.after, last.after) and not same_blob(change.after, last.after)
    return same_start and differ and not same_blob(last.before, last.after)


def was_moved(cx: Context, change: WorkChange) -> bool:
    """Whether what a change removed turns up in another change of its party's, about then."""
    if not change.removed and change.op != "delete":
        return False
    near = changes.changes_in(
        cx, change.editor.repo, change.worktree, change.at - LOOK_AHEAD, change.at + LOOK_AHEAD, 500
    )
    own = [c for c in near if c.party == change.party or c.seq == change.seq]
    elsewhere = [c for c in own if c.path != change.path]
    if change.op == "delete" and any(same_blob(c.after, change.before) for c in elsewhere):
        return True
    # Cut from one place in the file and pasted into another, with nobody else's change in between.
    rival = min(
        (c.at for c in near if c.path == change.path and c.at > change.at and c not in own), default=None
    )
    pasted = [
        c for c in own if c.path == change.path and change.at < c.at and (rival is None or c.at < rival)
    ]
    return mostly_in(change.removed, frozenset().union(*(c.added for c in elsewhere + pasted)))
