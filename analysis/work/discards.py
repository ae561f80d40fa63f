"""What a git command did to others' uncommitted edits, judged from the record alone, with no watcher."""

from collections import defaultdict
from collections.abc import Iterator

from ...schemas.times import MINUTE
from ..commits import commits_between
from ..context import Context
from . import acts, changes
from .acts import Act
from .changes import Change
from .explain import SLACK
from .losses import Loss, Side, while_live
from .pending import COARSE, commits_of, last_by_party, not_committed, not_settled, since_clean, version
from .stashes import stash_made_by

COMMIT_LAG = 5 * MINUTE
"""A commit this soon after a call to make one is taken to be it, and then its content is judged instead."""

_MOST_CHANGES = 1000
_HOW = "The command does this to such files, and no commit, stash or reset of those edits is on record before it."


def judge_act(cx: Context, act: Act) -> list[Loss]:
    if not act.ran or not act.party or act.verb not in ("discard", "stash", "commit"):
        return []
    if act.verb == "commit" and (not act.worktree or _commit_on_record(cx, act)):
        return []
    losses = []
    for path, works, staged in pending_before(cx, act):
        if not (
            act.move.takes(path, any(work.op == "create" for work in works))
            or (staged and act.verb == "commit")
        ):
            continue
        for work in last_by_party(works):
            # Where the checkouts are not known, a commit is far more often in one's own.
            if work.party != act.party and (act.verb != "commit" or work.worktree == act.worktree):
                losses.append(_loss(cx, act, works, work))
    return while_live(cx, losses)


def _commit_on_record(cx: Context, act: Act) -> bool:
    return bool(commits_between(cx, act.at - SLACK, act.ended + COMMIT_LAG, act.hand.repo))


def _loss(cx: Context, act: Act, works: list[Change], work: Change) -> Loss:
    way = "sweep" if act.verb == "commit" else "stash" if act.verb == "stash" else "discard"
    repo = act.hand.repo or work.hand.repo
    loss = Loss(
        way, repo, work.path, Side.of_change(work), Side.of_act(act), _HOW, proven=False, uncommitted=True
    )
    loss.lost, loss.left = version(works), next((w for w in works if w.seen), works[0]).found
    loss.lines = len(frozenset().union(*(other.added for other in works if other.party == work.party)))
    loss.facts = {"to_head": True, "worktree": act.worktree or work.worktree}
    if way == "stash":
        loss.facts["object"] = stash_made_by(cx, act)
    return loss.by_call(cx, act.call)


def pending_before(cx: Context, act: Act) -> Iterator[tuple[str, list[Change], bool]]:
    """Each file in which others had uncommitted work when an act began: that work, and whether it was staged."""
    repo, start = act.hand.repo, act.at - cx.config.work.live
    if not changes.has_other_hands(cx, act.party, act.worktree, start, act.at, _MOST_CHANGES):
        return
    earlier = [
        other for other in acts.acts_in(cx, repo, act.worktree, start, act.at) if other.rank < act.rank
    ]
    if len(earlier) >= acts.MOST_ACTS - 1:
        start = earlier[0].at  # what became of older edits is not in view
    by_path: dict[str, list[Change]] = defaultdict(list)
    for change in changes.changes_in(cx, repo, act.worktree, start, act.at, _MOST_CHANGES):
        # The watcher may have seen the act's effect before the act was reported.
        if (change.at, change.seq) < (act.at, act.call) and not (
            change.seen and change.seen.source == act.call
        ):
            by_path[change.path].append(change)
    for path, history in by_path.items():
        if all(change.party in (None, act.party) for change in history):
            continue
        works = not_settled(_net(since_clean(history)), earlier)
        if works := works and not_committed(works, commits_of(cx, repo, path, works[0].at - COARSE, act.at)):
            since = [
                other for other in earlier if other.at >= works[0].at and other.verb == "stage" and other.ran
            ]
            yield path, works, any(other.move.takes(path, works[0].op == "create") for other in since)


def _net(works: list[Change]) -> list[Change]:
    """Less any run of changes that was undone again."""
    kept: list[Change] = []
    for work in works:
        start = next((n for n, first in enumerate(kept) if _undoes(work, first)), None)
        kept = [*kept, work] if start is None else kept[:start]
    return kept


def _undoes(later: Change, first: Change) -> bool:
    return changes.same_blob(later.after, first.before) or (first.op, later.op) == ("create", "delete")
