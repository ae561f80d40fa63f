"""Whether one change in a checkout took another party's work from that file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ..commits import changes_to
from ..context import Context
from ..patterns import matches_any
from . import acts, changes
from .changes import HISTORY, Change, Lines, comparable, same_blob
from .hands import have_rivals
from .losses import Loss, Side, Way, while_live
from .pending import (
    COARSE,
    LOOK_AHEAD,
    commits_of,
    last_by_party,
    mostly_in,
    not_committed,
    not_settled,
    since_clean,
)
from .stashes import stash_holding

_A_BLOCK = 5

_HOW: dict[str, str] = {
    "undo": "The file's content hash went back to what it was before that work.",
    "rewrite": "The lines removed have the hashes of lines that the other party had added.",
    "delete": "The file was deleted, and its content turned up nowhere else.",
    "stale": "Both edits began from the same content, so the second was made without the first.",
}
_EXPLAINED = {
    "edit": "The watcher saw the change, and the reported edit matches it.",
    "command": "The watcher saw the change, and a call at that time names the file.",
    "git": "The watcher saw the files go back to HEAD, and a git command at that time does that.",
    "running": "The watcher saw the change while only this party had a call running in the checkout.",
    None: "The watcher saw the change, and no recorded call explains it.",
}


def is_most_of(cx: Context, removed: int, written: int, added: int) -> bool:
    """Whether removing so many of the lines that a party wrote is more than a light change to them."""
    return removed > 0 and (removed >= cx.config.work.share * written or removed - added >= _A_BLOCK)


def is_generated(cx: Context, path: str) -> bool:
    """Whether a tool writes the file afresh each time, so that its lines are nobody's work."""
    return matches_any(cx.config.work.generated, path)


def judge_path(cx: Context, path: str, start: int, end: int) -> Iterator[tuple[Change, list[Loss]]]:
    """Judge the changes to a path between two times, and the later ones that look back on them."""
    recent, live = cx.config.work.recent, cx.config.work.live
    hands = changes.hands_on(cx, path, start - live, start - 1) + changes.hands_on(
        cx, path, start, end + live, -1
    )
    commits = changes_to(cx, None, path, start - recent, end + live, HISTORY)
    committed = {commit.party for commit, _ in commits}
    if len(commits) == HISTORY:
        committed.add("")  # any party may have made the older ones
    if not have_rivals(cx, hands, committed):
        return
    due = changes.changes_from(cx, path, start, end) + changes.changes_from(
        cx, path, end + 1, end + live, HISTORY
    )
    if any(one.id > following.id for one, following in pairwise(due)):
        # A change that arrives late may fall between a cut and its paste.
        due = changes.changes_from(cx, path, start - LOOK_AHEAD, start - 1) + due
        start -= LOOK_AHEAD
    line = changes.changes_of(cx, path, start - live, start - 1) + due
    for n in range(len(line) - len(due), len(line)):
        change = line[n]
        if _can_take(change):
            history = [c for c in line[max(0, n - HISTORY) : n] if c.at >= change.at - live]
            if committed - {change.party} or any(other.party != change.party for other in history):
                yield change, _judge(cx, change, history)


def _can_take(change: Change) -> bool:
    """Only a change that says what it left or removed can be shown to have taken anything."""
    if change.seen:
        return change.seen.state != "committed" and not change.seen.foreign
    return bool(change.party and (change.after or change.packed_removed or change.op == "delete"))


def _touches(change: Change, line: list[Change]) -> bool:
    """Whether it can have taken anything from these earlier changes: a cheap test that most edits fail."""
    removed = change.removed
    return change.op != "modify" or any(
        same_blob(other.before, change.after)
        or same_blob(other.before, change.before)
        or same_blob(other.after, change.after)
        or (removed and other.party != change.party and not removed.isdisjoint(other.added))
        for other in line
    )


def _judge(cx: Context, change: Change, history: list[Change]) -> list[Loss]:
    repo, seen = change.hand.repo, change.seen
    discards = seen and change.cleans and seen.by not in ("edit", "command")
    if not discards and (not change.party or (seen and (seen.carried or seen.state == "replaced"))):
        return []
    history = [c for c in history if c.shares_checkout(repo, change.worktree) and not _twins(c, change)]
    start = min(change.at - cx.config.work.recent, history[0].at - COARSE if history else change.at)
    commits = commits_of(cx, repo, change.path, start, change.at + COARSE)
    if discards:
        return _discarded(cx, change, history, commits)
    # A commit of reported edits is no new work, whoever made it.
    unreported = [
        c for c in commits if c.at <= change.at and not any(same_blob(c.after, e.after) for e in history)
    ]
    unreported = [c for c in unreported if not same_blob(c.after, change.after) or c is not commits[-1]]
    line = sorted(
        history + [c for c in unreported if c.commit and c.commit.is_agent], key=lambda c: (c.at, c.seq)
    )
    taken = _taken(cx, change, line) if _touches(change, line) else []
    taken = [found for found in taken if found[1].party not in (None, change.party)]
    if not taken or is_generated(cx, change.path) or was_moved(cx, change):
        return []
    since = acts.acts_in(cx, repo, change.worktree, start, change.at)
    pending = not_settled(not_committed(since_clean(history), commits), since)
    losses = []
    for way, work, lines in taken:
        if way == "stale" and work not in pending:
            continue
        lost = line[-1].left if way == "stale" or change.found is None else change.found
        loss = Loss(
            way, repo or work.hand.repo, change.path, Side.of_change(work), Side.of_change(change), _HOW[way]
        )
        loss = replace(loss, proven=way != "stale", uncommitted=work in pending, lost=lost, left=change.left)
        loss.lines = lines
        losses.append(_as_seen(cx, loss, change))
        if way == "undo":
            losses += opening(cx, change, work, line)
    return while_live(cx, losses)


def opening(cx: Context, undoing: Change, undone: Change, line: list[Change]) -> list[Loss]:
    """If an undo goes back to the undoer's own recent version, the change that had replaced that version.

    With hashes alone that change looks like any edit. It counts only as the first move of an edit war.
    """
    for own in line:
        fresh = undone.at - cx.config.work.recent <= own.at <= undone.at
        if own.party == undoing.party and own.is_work and fresh and same_blob(own.after, undoing.after):
            sides = Side.of_change(own), Side.of_change(undone)
            return [
                Loss(
                    "rewrite", undoing.hand.repo, undoing.path, *sides, _HOW["undo"], facts={"opening": True}
                )
            ]
    return []


def _twins(one: Change, other: Change) -> bool:
    """Whether one is a reported edit and the other the watcher's sight of it."""
    return _reported_as(one) == other.seq or _reported_as(other) == one.seq


def _reported_as(change: Change) -> int | None:
    return change.seen.source if change.seen and change.seen.by == "edit" else None


def _taken(cx: Context, change: Change, line: list[Change]) -> list[tuple[Way, Change, int]]:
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


def _written(line: list[Change]) -> dict[str | None, Lines]:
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


def _undone(change: Change, line: list[Change]) -> list[Change]:
    """The run of work that a change undoes exactly, by going back to the content before it."""
    if not change.after or same_blob(change.before, change.after):
        return []
    run: list[Change] = []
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


def _is_stale(change: Change, last: Change) -> bool:
    """Only a sender that states `before` from its own copy can show this: the hook reads it from the disk."""
    if change.seen or last.seen or last.commit or change.packed_removed is not None:
        return False
    same_start = same_blob(change.before, last.before) or change.op == last.op == "create"
    differ = comparable(change.after, last.after) and not same_blob(change.after, last.after)
    return same_start and differ and not same_blob(last.before, last.after)


def was_moved(cx: Context, change: Change) -> bool:
    """Whether what a change removed turns up in another change of its party's, about then."""
    if not change.removed and change.op != "delete":
        return False
    near = changes.changes_in(
        cx, change.hand.repo, change.worktree, change.at - LOOK_AHEAD, change.at + LOOK_AHEAD, 500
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


def _discarded(cx: Context, change: Change, history: list[Change], commits: list[Change]) -> list[Loss]:
    """The watcher saw uncommitted content go, and no edit explains it."""
    seen = change.seen
    assert seen
    if seen.state == "replaced" and seen.by != "git":
        return []  # changed once more and committed, between two looks
    pending = not_committed(since_clean(history), commits)
    by = [act for act in acts.acts_of(cx, seen.source) if act.move.names(change.path)] if seen.source else []
    stashing = any(act.verb == "stash" for act in by)
    stash = stash_holding(cx, change.hand.repo, change.path, change.before, change.at, seen)
    if not pending or was_moved(cx, change) or (not change.party and stash):
        return []
    victims = [w for w in last_by_party(pending) if w.party != change.party and w.party not in seen.suspects]
    if not any(work.party for work in pending) and _is_not_of(cx, pending, change):
        victims = pending[-1:]
    losses = []
    for work in victims:
        way = "stash" if stashing or stash else "discard"
        loss = Loss(way, change.hand.repo, change.path, Side.of_change(work), Side.of_change(change), "")
        loss = replace(loss, uncommitted=True, lost=change.found, left=change.left, lines=len(change.removed))
        loss.facts = {"object": stash, "suspects": [name for name in seen.suspects if name]}
        losses.append(_as_seen(cx, loss, change))
    return losses


def _is_not_of(cx: Context, works: list[Change], change: Change) -> bool:
    """Whether changes that no record explains, most often a person's, cannot be the discarder's own."""
    facts = cx.parties.session(change.session) if change.session else None
    if not facts or not change.seen or change.seen.by != "git":
        return False
    return all(
        work.seen and not work.seen.suspects and (work.seen.live or work.at < facts.first_at)
        for work in works
    )


def _as_seen(cx: Context, loss: Loss, change: Change) -> Loss:
    """With what the watcher adds, if it saw the change."""
    if seen := change.seen:
        loss.how = f"{_EXPLAINED[seen.by]} {loss.how}".strip()
        loss.facts |= {"to_head": seen.state == "reverted", "worktree": change.worktree}
        loss.evidence = [change.seq]
        if seen.by != "edit":
            loss.by_call(cx, seen.source)
    return loss
