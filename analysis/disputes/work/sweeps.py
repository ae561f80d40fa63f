"""Whether a commit took in another party's uncommitted edits."""

from collections.abc import Iterator

from ....schemas.times import MINUTE
from ...facts.actions.table import actions_of
from ...facts.calls.reading import list_calls
from ...facts.commits import Commit, FileChange
from ...index.context import Context, same_repo
from . import changes
from .changes import WorkChange, same_blob
from .editors import checkout_of
from .losses import Loss, Side
from .pending import COARSE, commits_of, held_by, last_by_party, not_committed, says_nothing, since_clean
from .refs import is_only_checkout

_REPLAYS = ("rebase", "cherry-pick", "merge")
_AT_ONCE = 10 * MINUTE
"""A commit's two dates are no further apart than this, however slow its hooks."""
_BY_CONTENT = "The commit holds the content or the lines of those edits."
_BY_PATH = "The edits carry no usable hash. They were uncommitted, and the committer made none to that file."


def judge_commit(cx: Context, commit: Commit, files: list[FileChange]) -> Iterator[Loss]:
    """`files` are those of its files in which parties have met.

    A person who commits an agent's work sweeps nothing up: that is how most people use one.
    """
    committer = commit.committer
    if commit.is_merge or commit.fetched or commit.made_by in _REPLAYS or not committer.agent:
        return
    # Where no reflog is on record, a replayed commit shows by its older author date.
    replayed = not commit.made_by and commit.authored_at and commit.authored_at < commit.claimed - _AT_ONCE
    if replayed and not any(_amends(cx, seq) for seq in committer.evidence):
        return
    start, end = commit.at - cx.config.work.live, commit.at + COARSE
    act = Side(committer.agent, committer.session, commit.seq, commit.at, commit.commit, commit.stamp)
    for file in files:
        others = [
            editor
            for editor in changes.editors_on(cx, file.path, start, end)
            if cx.parties.name(editor.agent, editor.session) not in (None, act.party)
        ]
        if any(
            same_repo(checkout_of(cx, editor.worktree, editor.session), commit.worktree) for editor in others
        ):
            history = changes.changes_of(cx, file.path, start, end)
            yield from _swept(cx, commit, WorkChange.of_commit(commit, file), act, history)


def _amends(cx: Context, call: int) -> bool:
    return any(action.verb == "amend" for action in actions_of(cx, call))


def _swept(
    cx: Context, commit: Commit, own: WorkChange, act: Side, history: list[WorkChange]
) -> Iterator[Loss]:
    # The watcher's word that the file is now committed can come just before the commit itself.
    history = [c for c in history if not (c.cleans and c.after == own.after)]
    works = since_clean([c for c in history if c.shares_checkout(commit.repo, commit.worktree)])
    if all(work.party in (None, act.party) for work in works):
        return
    commits = commits_of(cx, commit.repo, own.path, commit.at - cx.config.work.live, commit.at)
    works = not_committed(works, [c for c in commits if (c.at, c.seq) < (own.at, own.seq)])
    held, how = held_by(own, works), _BY_CONTENT
    if (
        commit.worktree
        and any(work.party == act.party for work in works)
        and not _in_the_only_checkout(cx, commit)
    ):
        held = [work for work in held if not _may_be_elsewhere(work, held, own)]
    if not held and all(work.party != act.party for work in works):
        unsaid = [work for work in works if says_nothing(work, own) and work.at <= commit.stamp.no_later_than]
        held, how = (unsaid if unsaid and _all_edits_known(cx, commit, act) else []), _BY_PATH
    for work in last_by_party([work for work in held if _survives(work, held, own)]):
        if work.party != act.party and not _also_written(work, held, act):
            written = frozenset().union(*(other.added for other in held if other.party == work.party))
            yield Loss(
                "sweep", commit.repo, own.path, Side.of_change(work), act, how, proven=how is _BY_CONTENT,
                uncommitted=True, lost=own.left, left=own.found, lines=len(own.added & written),
            )  # fmt: skip


def _may_be_elsewhere(work: WorkChange, held: list[WorkChange], commit: WorkChange) -> bool:
    """An edit that names no checkout, and that no content ties to the commit, may be in another."""
    versions = [commit.after, *(later.before for later in held if later.at >= work.at and later is not work)]
    return not (work.worktree or work.added or any(same_blob(work.after, one) for one in versions))


def _survives(work: WorkChange, held: list[WorkChange], commit: WorkChange) -> bool:
    """Whether anything of an edit is left in the commit, after the edits that followed it."""
    if work.packed_added is not None and commit.packed_added is not None and work.op != "delete":
        return bool(work.added & commit.added or work.removed & commit.removed)
    return not any(same_blob(later.after, work.before) for later in held if later.at > work.at)


def _also_written(work: WorkChange, held: list[WorkChange], act: Side) -> bool:
    """Whether the committer made the very same change itself."""
    own = [other for other in held if other.party == act.party]
    return any(
        same_blob(other.after, work.after) and not same_blob(other.before, other.after) for other in own
    )


def _all_edits_known(cx: Context, commit: Commit, act: Side) -> bool:
    """Whether others' edits to a file that the committer did not edit can only be in the commit: its own
    doings are on record, or it committed in the repository's only checkout."""
    start, end = commit.at - cx.config.work.recent, commit.at + COARSE
    return (
        bool(list_calls(cx, since=start, until=end, party=act.party, limit=1))
        or bool(changes.changes_in(cx, commit.repo, commit.worktree, start, end, 200, party=act.party))
        or _in_the_only_checkout(cx, commit)
    )


def _in_the_only_checkout(cx: Context, commit: Commit) -> bool:
    return bool(commit.worktree and is_only_checkout(cx, commit.repo, commit.worktree, commit.seq))
