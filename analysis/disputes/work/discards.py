"""What a command did to others' uncommitted edits, judged from the record alone, with no watcher."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...facts.commits.reading import list_commits
from ...index.context import Context
from . import acts, changes
from .acts import WorkAct
from .changes import WorkChange
from .editors import may_be_shared
from .explain import SLACK
from .losses import Loss, Side, Way, while_live
from .overwritten import is_generated, was_moved
from .pending import (
    COARSE,
    LOOK_AHEAD,
    commits_of,
    last_by_party,
    not_committed,
    not_settled,
    since_clean,
    version,
)
from .refs import has_several_checkouts
from .siblings import set_apart, worker_of
from .stashes import stash_made_by

_MOST_CHANGES = 1000
_WAYS: dict[str, Way] = {"discard": "discard", "remove": "delete", "stash": "stash", "commit": "sweep"}
_HOW = (
    "The command does this to such files, and no earlier commit, stash or reset of those edits is on record."
)


def judge_act(cx: Context, act: WorkAct) -> list[Loss]:
    if not act.ran or not act.party or act.verb not in _WAYS:
        return []
    worker = worker_of(cx, act.editor.agent, act.editor.session)
    if not may_be_shared(cx, worker, act.worktree, act.at - cx.config.work.live, act.at):
        return []
    if act.verb == "commit" and (not act.worktree or _commit_on_record(cx, act)):
        return []
    if act.verb == "stash" and any(
        o.n > act.n and o.verb in ("pop", "apply") for o in acts.acts_of(cx, act.call)
    ):
        return []
    losses = []
    for works in _Before(cx, act).taken():
        if act.verb == "remove" and _loses_nothing(cx, act, works[-1]):
            continue
        # To commit a sibling's edits is to commit the session's own.
        works = works if act.verb == "commit" else set_apart(cx, act.editor.session, works)
        for work in last_by_party(works):
            # Where the checkouts are not known, a commit is far more often in one's own.
            if work.party != act.party and (act.verb != "commit" or work.worktree == act.worktree):
                losses.append(_loss(cx, act, works, work))
    return while_live(cx, losses)


def _loses_nothing(cx: Context, act: WorkAct, last: WorkChange) -> bool:
    """Whether a removed file was gone already, is made by a tool, or lives on elsewhere."""
    deletion = replace(
        last, seq=act.call, at=act.at, party=act.party, op="delete", before=last.after,
        packed_added=None, packed_removed=last.packed_added,
    )  # fmt: skip
    return last.op == "delete" or is_generated(cx, last.path) or was_moved(cx, deletion)


def _commit_on_record(cx: Context, act: WorkAct) -> bool:
    return bool(
        list_commits(cx, since=act.at - SLACK, until=act.ended + LOOK_AHEAD, repo=act.editor.repo, limit=1)
    )


def _loss(cx: Context, act: WorkAct, works: list[WorkChange], work: WorkChange) -> Loss:
    way, repo = _WAYS[act.verb], act.editor.repo or work.editor.repo
    loss = Loss(
        way, repo, work.path, Side.of_change(work), Side.of_act(act), _HOW, proven=False, uncommitted=True
    )
    loss.lost = version(works)
    loss.left = "" if way == "delete" else next((w for w in works if w.seen), works[0]).found
    loss.lines = len(frozenset().union(*(other.added for other in works if other.party == work.party)))
    loss.facts = {"to_head": way != "delete", "worktree": act.worktree or work.worktree}
    if not (act.worktree and work.worktree) and has_several_checkouts(cx, repo, act.call):
        loss.facts["maybe_apart"] = True
        loss.how += " The repository has several checkouts, and nothing shows that the two shared one."
    if way == "stash":
        loss.facts["object"] = stash_made_by(cx, act)
    return loss.by_call(cx, act.call)


class _Before:
    """A checkout as it stood when an act began."""

    def __init__(self, cx: Context, act: WorkAct) -> None:
        self._cx, self._act = cx, act
        self._start = act.at - cx.config.work.live
        self._earlier: list[WorkAct] = []
        # Nothing older matters than the last command that left no tracked file changed, or for a command
        # that takes new files, none of those either.
        tracked, untracked = (
            act.verb == "commit" or act.move.tracked,
            act.verb == "commit" or act.move.untracked,
        )
        for other in acts.latest_in(cx, act.editor.repo, act.worktree, self._start, act.at):
            if other.rank >= act.rank:
                continue
            self._earlier.insert(0, other)
            if other.ran and other.move.paths in ((), (".",)) and other.worktree in (None, act.worktree):
                settles = other.verb in ("discard", "commit") and other.call != act.call
                staged = other.verb == "stage" and any(later.verb == "commit" for later in self._earlier)
                tracked &= not (other.move.tracked and (settles or staged))
                untracked &= not (other.move.untracked and (settles or staged))
            if not (tracked or untracked) or len(self._earlier) >= acts.MOST_ACTS // 2:
                self._start = other.at
                break
        self._stagings = {
            other.move: other.at for other in self._earlier if other.verb == "stage" and other.ran
        }
        """When each way of staging files was last run."""

    def taken(self) -> Iterator[list[WorkChange]]:
        """For each file that the act takes and in which others had uncommitted work: all such work."""
        cx, act = self._cx, self._act
        by_path: dict[str, list[WorkChange]] = defaultdict(list)
        span = (self._start, act.at, _MOST_CHANGES)
        for change in changes.changes_in(cx, act.editor.repo, act.worktree, *span, paths=act.move.names):
            # The watcher may have seen the act's effect before the act was reported.
            its_effect = change.seen and change.seen.source == act.call
            earlier = (change.at, change.seq) < (act.at, act.call)
            if earlier and act.may_be_in(change.worktree) and not its_effect:
                by_path[change.path].append(change)
        for history in by_path.values():
            if all(
                change.party in (None, act.party) for change in set_apart(cx, act.editor.session, history)
            ):
                continue
            works = _net(since_clean(history))
            # A new file that nobody stages lies there through act after act.
            if all(work.op == "create" and not self._takes(work) for work in works):
                continue
            works = not_settled(works, self._earlier)
            works = works and not_committed(works, self._commits(works[0]))
            if works and self._takes(works[0]):
                yield works

    def _commits(self, work: WorkChange) -> list[WorkChange]:
        return commits_of(self._cx, self._act.editor.repo, work.path, work.at - COARSE, self._act.at)

    def _takes(self, first: WorkChange) -> bool:
        is_new = first.op == "create" or self._was_never_added(first)
        staged = any(at >= first.at and move.takes(first.path, is_new) for move, at in self._stagings.items())
        return self._act.move.takes(first.path, is_new and not staged) or (
            staged and self._act.verb == "commit"
        )

    def _was_never_added(self, first: WorkChange) -> bool:
        """Whether the file was created before the span that we looked at, and is untracked still."""
        cx, act = self._cx, self._act
        older = changes.changes_of(cx, first.path, act.at - cx.config.work.live, self._start - 1)
        older = since_clean(
            [change for change in older if change.shares_checkout(act.editor.repo, act.worktree)]
        )
        made = next((change for change in reversed(older) if change.op == "create"), None)
        if made is None or self._commits(made):
            return False
        since = acts.latest_in(cx, act.editor.repo, act.worktree, made.at, self._start)
        return not any(other.verb == "stage" and other.move.takes(made.path, True) for other in since)


def _net(works: list[WorkChange]) -> list[WorkChange]:
    """Less any run of changes that was undone again."""
    kept: list[WorkChange] = []
    for work in works:
        start = next((n for n, first in enumerate(kept) if _undoes(work, first)), None)
        kept = [*kept, work] if start is None else kept[:start]
    return kept


def _undoes(later: WorkChange, first: WorkChange) -> bool:
    return changes.same_blob(later.after, first.before) or (first.op, later.op) == ("create", "delete")
