"""Whose commits a forced update or the deletion of a branch took away."""

from collections import defaultdict

from ...facts.commits import Commit, RefMove, changes_to, equivalents, files_of, get_commit
from ...index.context import Context
from .changes import WorkChange, same_blob
from .committed import same_editor
from .losses import Loss, Side
from .pending import LOOK_AHEAD

_MOST_FILES = 50
_KEPT_SHARE = 0.6


def judge_move(cx: Context, move: RefMove) -> list[Loss]:
    remote = move.ref.startswith("refs/remotes/")
    if (
        move.first_scan
        or not move.old
        or not move.dropped
        or not (remote or move.ref.startswith("refs/heads/"))
    ):
        return []
    if remote and not move.new and not move.party:
        return []  # pruned, after the forge deleted a branch whose merge we may not have fetched yet
    branch = move.ref.split("/", 3 if remote else 2)[-1]
    gained = [commit for sha in move.gained[:50] if (commit := get_commit(cx, move.repo, sha))]
    theirs: dict[str, list[Commit]] = defaultdict(list)
    for sha in move.dropped:
        commit = get_commit(cx, move.repo, sha)
        if commit is None or commit.is_merge or move.party in (commit.party, commit.committer.agent):
            continue
        # A copy in someone's clone does not make up for what left the branch on which it was published.
        gone = sha in move.lost or (remote and bool(move.new) and _is_branch(commit.branch, branch))
        if (
            gone
            and (move.party or _may_be_anothers(cx, move, commit, gained))
            and not _lives_on(cx, move, commit)
        ):
            theirs[commit.party].append(commit)
    return [_loss(cx, move, commits, gained) for commits in theirs.values()]


def _is_branch(name: str | None, branch: str) -> bool:
    return name is not None and (name == branch or name.endswith(f"/{branch}"))


def _may_be_anothers(cx: Context, move: RefMove, commit: Commit, gained: list[Commit]) -> bool:
    """With no actor on record: an agent's live work went, and nothing of its own took its place."""
    fresh = [other for other in gained if other.seq > commit.seq]
    live = commit.is_agent and move.at - commit.at <= cx.config.work.live
    return live and not any(same_editor(other, commit) for other in fresh)


def _lives_on(cx: Context, move: RefMove, commit: Commit) -> bool:
    """Whether the change is also in a commit that is not going: rebased, picked, amended or squashed."""
    end, going = move.at + LOOK_AHEAD, {*move.dropped}
    if any(
        other.commit not in going and other.seq > commit.seq and other.at <= end
        for other in equivalents(cx, commit)
    ):
        return True
    kept = written = 0
    for file in files_of(cx, commit, _MOST_FILES):
        own = WorkChange.of_commit(commit, file)
        later = changes_to(cx, move.repo, file.path, min(commit.at, commit.claimed) - LOOK_AHEAD, end, 30)
        others = [WorkChange.of_commit(*pair) for pair in later if pair[0].commit not in going]
        size = len(own.added) or 1
        written += size
        tip = next((its.after for other, its in later if other.commit in going), file.after)
        if any(same_blob(other.after, tip) or other.op == own.op == "delete" for other in others):
            kept += size
        elif own.added:
            kept += len(own.added & frozenset().union(*(other.added for other in others)))
        else:
            kept += any(own.removed and own.removed <= other.removed for other in others)
    return kept >= _KEPT_SHARE * written


def _loss(cx: Context, move: RefMove, commits: list[Commit], gained: list[Commit]) -> Loss:
    how = "The ref's old and new ids were recorded, and no other commit holds that change"
    how += "; the call that moved it is on record." if move.party else "; no recorded call explains the move."
    act = Side.of_move(move, move.new)
    loss = Loss("force" if move.new else "unbranch", move.repo, None, Side.of_commit(commits[0]), act, how)
    loss.evidence = [*move.evidence, *(commit.seq for commit in commits[:20])]
    paths = (file.path for commit in commits[:20] for file in files_of(cx, commit, _MOST_FILES))
    loss.facts = {
        "ref": move.ref,
        "object": move.old,
        "commits": [commit.commit for commit in commits],
        "paths": list(dict.fromkeys(paths)),
        "replaced_by": gained[0].party if gained and not move.party else None,
    }
    if move.session and (orphaned := _ended_ancestor(cx, move.session, move.at)):
        loss.facts["ended_parent"] = orphaned[0]
        loss.evidence.append(orphaned[1])
    return loss.by_call(cx, move.call)


def _ended_ancestor(cx: Context, session: str, at: int) -> tuple[str, int] | None:
    """A session above this one that had stopped by then, and the `seq` of its end."""
    for parent in cx.parties.lineage(session)[1:]:
        end = cx.parties.end_after(parent, at - cx.config.work.live)
        if end and end[0] < at:
            return parent, end[1]
    return None
