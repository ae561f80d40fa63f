"""Whether a commit undid another party's recent commits, or took in its uncommitted edits."""

from collections import defaultdict
from collections.abc import Iterator

from ..calls import calls_between
from ..commits import Commit, FileChange, changes_to, files_of, is_ancestor, removed_lines
from ..context import Context
from . import changes
from .changes import Change, Lines, lines_of, same_blob
from .losses import Loss, Side, Way
from .overwrites import is_most_of, opening
from .pending import COARSE, commits_of, held_by, last_by_party, not_committed, says_nothing, since_clean

_MOST_FILES = 500
_FEW_LINES = 3
_REPLAYS = ("rebase", "cherry-pick", "merge")

_HOW = {
    "undo": "The commit gives the file the blob id that it had before the other's commit.",
    "rewrite": "The lines removed were written by the other's commit, and the commit adds them nowhere else.",
    "delete": "The commit deletes the file, and adds its lines nowhere else.",
}


def judge_commit(cx: Context, commit: Commit) -> list[Loss]:
    if commit.is_merge:
        return []
    files = files_of(cx, commit, _MOST_FILES)
    losses = list(_overwritten(cx, commit, files))
    if commit.committer.agent and commit.made_by not in _REPLAYS and not commit.fetched:
        losses += _swept(cx, commit, files)
    return losses


def one_hand(one: Commit, other: Commit) -> bool:
    """Whether two commits are one party's, or one person's who turned from a session to the next.

    In history a session is only an id in a trailer, and a person's commits with and without an agent's mark
    are mixed. So under one author address, only a name, a client or a witness tells two parties apart.
    """
    if one.party == other.party or other.party in one.cowriters or one.party in other.cowriters:
        return True
    if one.author_email.lower() != other.author_email.lower():
        return False
    if not (one.is_agent and other.is_agent):
        return True
    return one.attribution.client == other.attribution.client and _unnamed(one) and _unnamed(other)


def _unnamed(commit: Commit) -> bool:
    who = commit.attribution
    return who.confidence == "claimed" and bool(who.client) and commit.party.startswith(who.client or "")


def _age(work: Commit, commit: Commit) -> int:
    """How long after the work the commit came. Git's dates count, since a late scan delays both sightings."""
    then, now = min(work.at, work.claimed), min(commit.at, commit.claimed)
    return now - then if now >= then else commit.at - then


def _overwritten(cx: Context, commit: Commit, files: list[FileChange]) -> Iterator[Loss]:
    if commit.rewritten_from and commit.made_by != "amend":
        return  # the commit that it repeats was judged
    recent = cx.config.work.recent
    since = min(commit.at, commit.claimed) - recent
    added = lines_of(bytes.fromhex("".join(file.added for file in files)))
    removed: dict[tuple[str, int], Lines] = defaultdict(frozenset)
    for removal in removed_lines(cx, commit, since=since):
        removed[removal.path, removal.owner.seq] |= lines_of(bytes.fromhex(removal.hashes)) - added
    for file in files:
        if file.cosmetic:
            continue
        line = [
            Change.of_commit(other, its_file)
            for other, its_file in changes_to(
                cx, commit.repo, file.old_path or file.path, since, commit.at + recent, 20
            )
            if other.seq != commit.seq and not other.is_merge and is_ancestor(cx, other, commit)
        ]
        theirs = [
            c
            for c in line
            if c.commit and _age(c.commit, commit) <= recent and not one_hand(c.commit, commit)
        ]
        for party in dict.fromkeys(work.party for work in theirs):
            works = [work for work in theirs if work.party == party]
            gone = frozenset().union(*(removed[file.path, work.seq] for work in works))
            if way := _way(cx, commit, file, files, line, works, gone, removed):
                work = next((work for work in works if removed[file.path, work.seq]), works[0])
                loss = Loss(
                    way, commit.repo, file.path, Side.of_change(work), Side.of_commit(commit), _HOW[way]
                )
                loss.lost, loss.left, loss.lines = file.before or "", file.after or "", len(gone)
                assert work.commit
                loss.facts = {"age": _age(work.commit, commit)}
                yield loss
                if way == "undo":
                    yield from opening(cx, Change.of_commit(commit, file), work, line)


def _way(
    cx: Context,
    commit: Commit,
    file: FileChange,
    files: list[FileChange],
    line: list[Change],
    works: list[Change],
    gone: Lines,
    removed: dict[tuple[str, int], Lines],
) -> Way | None:
    """How a commit took one party's recent work from a file, if it did. `line` and `works` are newest first."""
    own = Change.of_commit(commit, file)
    written = frozenset().union(*(work.added for work in works))
    if file.op == "delete":
        moved = any(same_blob(other.after, file.before) for other in files)
        binary = own.packed_removed is None
        return "delete" if not moved and (binary or is_most_of(cx, len(gone), len(written), 0)) else None
    back_to = next((n for n, earlier in enumerate(line) if earlier.before == file.after), -1)
    if any(
        work in works and (work.packed_added != b"" or work.packed_removed != b"")
        for work in line[: back_to + 1]
    ):
        moved = bool(own.removed) and own.removed <= lines_of(bytes.fromhex("".join(f.added for f in files)))
        return None if moved else "undo"
    if not is_most_of(cx, len(gone), len(written), len(own.added)):
        return None
    if len(gone) >= _FEW_LINES:
        return "rewrite"
    # A line or two is a light change, unless it is most of all that the commit did.
    assert works[0].commit
    whole = sum(
        len(Change.of_commit(works[0].commit, f).added) for f in files_of(cx, works[0].commit, _MOST_FILES)
    )
    taken = sum(len(lines) for (_, seq), lines in removed.items() if seq == works[0].seq)
    return "rewrite" if is_most_of(cx, taken, whole, taken) else None


def _swept(cx: Context, commit: Commit, files: list[FileChange]) -> Iterator[Loss]:
    start, end = commit.at - cx.config.work.live, commit.at + COARSE
    if not cx.db.execute("SELECT 1 FROM work_changes WHERE at BETWEEN ? AND ?", (start, end)).fetchone():
        return
    committer = commit.committer
    act = Side(committer.agent, committer.session, commit.seq, commit.at, commit.commit, commit.stamp)
    for file in files:
        history = changes.changes_of(cx, file.path, start, end)
        if all(change.party in (None, act.party) for change in history):
            continue
        own = Change.of_commit(commit, file)
        # The watcher's word that the file is now committed can come just before the commit itself.
        history = [c for c in history if not (c.cleans and same_blob(c.after, file.after))]
        works = since_clean([c for c in history if c.shares_checkout(commit.repo, commit.worktree)])
        earlier = [
            c
            for c in commits_of(cx, commit.repo, file.path, start, commit.at)
            if (c.at, c.seq) < (own.at, own.seq)
        ]
        works = not_committed(works, earlier)
        held, how = held_by(own, works), "The commit holds the content or the lines of those edits."
        if not held and _all_edits_known(cx, commit, act, works):
            held = [work for work in works if says_nothing(work, own) and work.at <= commit.at + COARSE // 2]
            how = "The edits carry no usable hash. They were uncommitted, and the committer made none to that file."
        for work in last_by_party([work for work in held if _survives(work, held, own)]):
            if work.party != act.party and not _also_written(work, held, act):
                loss = Loss(
                    "sweep",
                    commit.repo,
                    file.path,
                    Side.of_change(work),
                    act,
                    how,
                    not says_nothing(work, own),
                )
                loss.uncommitted, loss.lost, loss.left = True, own.left, own.found
                loss.lines = len(
                    own.added & frozenset().union(*(w.added for w in held if w.party == work.party))
                )
                yield loss


def _survives(work: Change, held: list[Change], commit: Change) -> bool:
    """Whether anything of an edit is left in the commit, after the edits that followed it."""
    if work.packed_added is not None and commit.packed_added is not None and work.op != "delete":
        return bool(work.added & commit.added or work.removed & commit.removed)
    return not any(same_blob(later.after, work.before) for later in held if later.at > work.at)


def _also_written(work: Change, held: list[Change], act: Side) -> bool:
    """Whether the committer made the very same change itself."""
    own = [other for other in held if other.party == act.party]
    return any(
        same_blob(other.after, work.after) and not same_blob(other.before, other.after) for other in own
    )


def _all_edits_known(cx: Context, commit: Commit, act: Side, works: list[Change]) -> bool:
    """Whether the committer's doings are on record, with no edit of this file among them."""
    if not works or any(work.party == act.party for work in works):
        return False
    start, end = commit.at - cx.config.work.recent, commit.at + COARSE
    edits = changes.changes_in(cx, commit.repo, commit.worktree, start, end, 200)
    return any(edit.party == act.party for edit in edits) or bool(
        calls_between(cx, start, end, party=act.party)
    )
