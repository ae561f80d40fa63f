"""Which changes to a file were still uncommitted at a time."""

from bisect import bisect

from ....schemas.times import MINUTE, SECOND
from ...facts.commits import changes_to
from ...index.context import Context
from .acts import WorkAct
from .changes import Lines, WorkChange, comparable, same_blob

COARSE = 2 * SECOND
"""Git dates a commit to the second, so one can seem to come just before the edit that it holds."""
LOOK_AHEAD = 5 * MINUTE
"""Work that turns up elsewhere this soon after it went was only being moved, or committed."""

_MOST_COMMITS = 12
_MOSTLY = 0.6
_TAKES_CHANGES = frozenset({"stage", "commit", "discard", "remove", "stash"})


def commits_of(cx: Context, repo: str | None, path: str, start: int, end: int) -> list[WorkChange]:
    """The last commits to a path between two times, oldest first. Merges only join what others wrote."""
    found = changes_to(cx, repo, path, start, end, _MOST_COMMITS)
    return [WorkChange.of_commit(commit, file) for commit, file in reversed(found) if not commit.is_merge]


def since_clean(history: list[WorkChange]) -> list[WorkChange]:
    """The work of one checkout since the watcher last saw the file agree with HEAD, oldest first.

    Work that was stashed and came back is still its author's.
    """
    kept: list[WorkChange] = []
    later: list[WorkChange] = []
    for change in reversed(history):
        if change.cleans:
            came_back = any(c.seen and c.seen.carried and same_blob(c.after, change.before) for c in later)
            if not came_back or (change.seen and change.seen.state == "committed"):
                break
        elif change.is_work:
            kept.append(change)
        later.append(change)
    return kept[::-1]


def mostly_in(lines: Lines, others: Lines) -> bool:
    return bool(lines) and len(lines & others) >= _MOSTLY * len(lines)


def held_by(commit: WorkChange, works: list[WorkChange]) -> list[WorkChange]:
    """The changes whose content a commit is shown to hold."""
    exact = [n for n, work in enumerate(works) if same_blob(work.after, commit.after)]
    upto = exact[-1] if exact else -1
    return [
        work
        for n, work in enumerate(works)
        if (n <= upto and work.shares_checkout(None, works[upto].worktree))
        or (work.op == commit.op == "delete")
        or mostly_in(work.added, commit.added)
    ]


def says_nothing(work: WorkChange, commit: WorkChange) -> bool:
    """Whether an edit lacks the hashes by which to tell if a commit holds it."""
    return not work.added and not comparable(work.after, commit.after)


def not_committed(works: list[WorkChange], commits: list[WorkChange]) -> list[WorkChange]:
    """Less those that one of these commits holds, or may hold."""
    for commit in commits:
        earlier = [work for work in works if work.at <= commit.at + COARSE]
        if not earlier:
            continue
        gone = {work.id for work in held_by(commit, earlier)}
        made_by = commit.commit.stamp.no_later_than if commit.commit else commit.at
        for work in earlier:
            # Its author may have changed the file again, unseen, before committing it.
            own = commit.commit and work.party in (commit.party, commit.commit.committer.agent)
            if work.at <= made_by and (own or says_nothing(work, commit) or not work.added):
                gone.add(work.id)
        works = [work for work in works if work.id not in gone]
    return works


def not_settled(works: list[WorkChange], acts: list[WorkAct]) -> list[WorkChange]:
    """Less those that one of these commands, oldest first, went on to commit, discard or stash for good."""
    if not works:
        return []
    path, is_new = works[0].path, any(work.op == "create" for work in works)
    left, stashed, staged, writers = works, [], False, {work.party for work in works}
    first = bisect(acts, min((work.at, work.seq) for work in works), key=lambda act: (act.at, act.call))
    for act in acts[first:]:
        if not (left or stashed):
            break
        if not act.ran:
            continue
        if act.verb in ("pop", "apply"):
            left, stashed = sorted(left + stashed, key=lambda work: (work.at, work.id)), []
        takes = act.verb in _TAKES_CHANGES and act.move.takes(path, is_new)
        if not takes and not (act.verb == "commit" and (staged or act.party in writers)):
            continue
        earlier = [w for w in left if (w.at, w.seq) < (act.at, act.call) and act.may_be_in(w.worktree)]
        if not earlier:
            continue
        if act.verb == "stage":
            staged = True
        elif takes:
            stashed += earlier if act.verb == "stash" else []
            left = [work for work in left if work not in earlier]
        else:
            left = [work for work in left if work not in earlier or not (staged or work.party == act.party)]
            staged = False
    return left


def last_by_party(works: list[WorkChange]) -> list[WorkChange]:
    """The last of each known party's changes."""
    return list({work.party: work for work in works if work.party}.values())


def version(works: list[WorkChange]) -> str | None:
    """The blob that held all of this work. The watcher's id is a git id, which a sender's may not be."""
    last = works[-1]
    twin = next((w for w in reversed(works) if w.seen and w.seen.source == last.seq), last)
    return twin.left
