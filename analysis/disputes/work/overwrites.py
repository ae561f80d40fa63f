"""Whether one change in a checkout took another party's work from that file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ...facts.commits import Commit, changes_to
from ...index.context import Context
from . import acts, changes
from .changes import HISTORY, WorkChange, same_blob
from .editors import have_rivals
from .losses import Loss, Side, while_live
from .overwritten import is_generated, may_touch, taken_by, was_moved
from .pending import COARSE, LOOK_AHEAD, commits_of, not_committed, not_settled, since_clean
from .siblings import set_apart
from .watcher_evidence import PERSON, as_seen, as_the_persons, discarded

_HOW: dict[str, str] = {
    "undo": "The file's content hash went back to what it was before that work.",
    "rewrite": "The lines removed have the hashes of lines that the other party had added.",
    "delete": "The file was deleted, and its content turned up nowhere else.",
    "stale": "Both edits began from the same content, so the second was made without the first.",
}


def judge_path(cx: Context, path: str, start: int, end: int) -> Iterator[tuple[WorkChange, list[Loss]]]:
    """Judge the changes to a path between two times, and the later ones that look back on them."""
    recent, live = cx.config.work.recent, cx.config.work.live
    editors = changes.editors_on(cx, path, start - live, start - 1) + changes.editors_on(
        cx, path, start, end + live, -1
    )
    commits = changes_to(cx, None, path, start - recent, end + live, HISTORY)
    committed = {commit.party for commit, _ in commits}
    if len(commits) == HISTORY:
        committed.add("")  # any party may have made the older ones
    if not have_rivals(cx, editors, committed):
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
            apart = set_apart(cx, change.session, history)
            if committed - {change.party} or any(other.party != change.party for other in apart):
                yield change, _judge(cx, change, history)


def _can_take(change: WorkChange) -> bool:
    """Only a change that says what it left or removed can be shown to have taken anything."""
    if change.seen:
        return change.seen.state != "committed" and not change.seen.foreign
    return bool(change.party and (change.after or change.packed_removed or change.op == "delete"))


def _judge(cx: Context, change: WorkChange, history: list[WorkChange]) -> list[Loss]:
    repo, seen = change.editor.repo, change.seen
    discards = seen and change.cleans and seen.by not in ("edit", "command")
    if not discards and (not change.party or (seen and (seen.carried or seen.state == "replaced"))):
        return []
    history = [c for c in history if c.shares_checkout(repo, change.worktree) and not _twins(c, change)]
    start = min(change.at - cx.config.work.recent, history[0].at - COARSE if history else change.at)
    commits = commits_of(cx, repo, change.path, start, change.at + COARSE)
    if discards:
        return discarded(cx, change, history, commits)
    # A commit of reported edits is no new work, whoever made it.
    unreported = [
        c for c in commits if c.at <= change.at and not any(same_blob(c.after, e.after) for e in history)
    ]
    unreported = [c for c in unreported if not same_blob(c.after, change.after) or c is not commits[-1]]
    fresh = [c for c in unreported if c.commit and c.commit.is_agent and not _only_rebased(c.commit, start)]
    line = sorted(history + fresh, key=lambda c: (c.at, c.seq))
    line = as_the_persons(cx, change, set_apart(cx, change.session, line))
    taken = taken_by(cx, change, line) if may_touch(change, line) else []
    taken = [found for found in taken if found[1].party not in (None, change.party)]
    if not taken or is_generated(cx, change.path) or was_moved(cx, change):
        return []
    since = acts.acts_in(cx, repo, change.worktree, start, change.at)
    uncommitted = not_committed(since_clean(history), commits)
    pending = {work.id for work in not_settled(uncommitted, since)}
    # The watcher has seen all that became of the person's changes, so no command need be asked.
    pending |= {work.id for work in uncommitted if work.seen and not work.party}
    losses = []
    for way, work, lines in taken:
        if (way == "stale" or work.party == PERSON) and work.id not in pending:
            continue
        lost = line[-1].left if way == "stale" or change.found is None else change.found
        loss = Loss(
            way,
            repo or work.editor.repo,
            change.path,
            Side.of_change(work),
            Side.of_change(change),
            _HOW[way],
        )
        loss = replace(
            loss, proven=way != "stale", uncommitted=work.id in pending, lost=lost, left=change.left
        )
        loss.lines, loss.work.party = lines, None if work.party == PERSON else work.party
        losses.append(as_seen(cx, loss, change))
        if way == "undo" and work.party != PERSON:
            losses += opening(cx, change, work, line)
    return while_live(cx, losses)


def _only_rebased(commit: Commit, since: int) -> bool:
    """In history, a rebase gives old work a new date."""
    return commit.first_scan and (commit.authored_at or commit.at) < since


def opening(cx: Context, undoing: WorkChange, undone: WorkChange, line: list[WorkChange]) -> list[Loss]:
    """If an undo goes back to the undoer's own recent version, the change that had replaced that version.

    With hashes alone that change looks like any edit. It counts only as the first move of an edit war.
    """
    for own in line:
        fresh = undone.at - cx.config.work.recent <= own.at <= undone.at
        if own.party == undoing.party and own.is_work and fresh and same_blob(own.after, undoing.after):
            sides = Side.of_change(own), Side.of_change(undone)
            return [
                Loss(
                    "rewrite",
                    undoing.editor.repo,
                    undoing.path,
                    *sides,
                    _HOW["undo"],
                    facts={"opening": True},
                )
            ]
    return []


def _twins(one: WorkChange, other: WorkChange) -> bool:
    """Whether one is a reported edit and the other the watcher's sight of it."""
    return _reported_as(one) == other.seq or _reported_as(other) == one.seq


def _reported_as(change: WorkChange) -> int | None:
    return change.seen.source if change.seen and change.seen.by == "edit" else None
