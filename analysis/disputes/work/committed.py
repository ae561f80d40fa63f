"""Whether a commit undid or removed another party's recent commits."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ...facts.commits import Commit, FileChange, changes_to, files_of, is_ancestor, removed_lines
from ...facts.commits.reading import latest_date_before
from ...index.context import Context
from .changes import Lines, WorkChange, lines_of
from .losses import Loss, Side, Way
from .overwrites import opening
from .overwritten import is_generated, is_most_of

MOST_FILES = 500
"""How many of a commit's files are judged."""
_MOST_COMMITS = 20
_FEW_LINES, _MANY_LINES = 3, 40
_REAL_PART = 0.2
"""Removing less than this of a commit, and not many lines, is a follow-up to it."""

_HOW = {
    "undo": "The commit gives the file the blob id that it had before the other's commit.",
    "rewrite": "The lines removed were written by the other's commit, and the commit adds them nowhere else.",
    "delete": "The commit deletes the file, and adds its lines nowhere else.",
}
_MERGED_AWAY = "One side of the merge had those lines, and the merge took the other side's in their place."


def same_editor(one: Commit, other: Commit) -> bool:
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
    return one.attribution.client == other.attribution.client and not (_named(one) or _named(other))


def _named(commit: Commit) -> bool:
    """Whether it is known as one agent's, and not just as made with some client."""
    who = commit.attribution
    by_client = who.confidence == "claimed" and who.client and commit.party.startswith(who.client)
    return commit.is_agent and not by_client


def _age(work: Commit, commit: Commit) -> int:
    """How long after the work the commit came.

    Git's dates count, since a late scan delays both observations, unless they put the commit first. A rebase
    gives a whole series one committer date, so author dates count too.
    """
    then, now = min(work.at, work.claimed), min(commit.at, commit.claimed)
    age = now - then if now >= then else commit.at - then
    if work.authored_at is None or commit.authored_at is None:
        return age
    return max(age, min(commit.at, commit.authored_at) - work.authored_at)


class _Overwritten(NamedTuple):
    way: Way
    own: WorkChange
    work: WorkChange
    gone: Lines
    line: list[WorkChange]
    """The recent commits to the file, newest first."""


def judge_commit(cx: Context, commit: Commit, files: list[FileChange]) -> Iterator[Loss]:
    """`files` are those of its files in which parties have met."""
    # A rebase or a pick repeats a commit that was judged already.
    if commit.rewritten_from and commit.made_by != "amend":
        return
    if commit.is_merge:
        yield from _left_out(cx, commit) if commit.is_agent and not commit.first_scan else ()
        return
    by_party: dict[str | None, list[_Overwritten]] = defaultdict(list)
    for lines in _Commit(cx, commit).overwritten(files) if files else ():
        by_party[lines.work.party].append(lines)
    for overwritten in by_party.values():
        for way, own, work, gone, line in overwritten if _matters(cx, commit, overwritten) else ():
            assert work.commit
            yield Loss(
                way, commit.repo, own.path, Side.of_change(work), Side.of_commit(commit), _HOW[way],
                lost=own.found, left=own.left, lines=len(gone), facts={"age": _age(work.commit, commit)},
            )  # fmt: skip
            if way == "undo":
                yield from opening(cx, own, work, line)


def _left_out(cx: Context, merge: Commit) -> Iterator[Loss]:
    """Recent work that a merge dropped by taking the other side whole. One that writes lines of its own in
    the file is resolving a conflict."""
    recent = cx.config.work.recent
    blended = {file.path for file in files_of(cx, merge, MOST_FILES) if lines_of(bytes.fromhex(file.added))}
    for removal in removed_lines(cx, merge, since=min(merge.at, merge.claimed) - recent):
        owner, gone = removal.owner, lines_of(bytes.fromhex(removal.hashes))
        if len(gone) < _FEW_LINES or removal.path in blended or same_editor(owner, merge):
            continue
        if _age(owner, merge) > recent or is_generated(cx, removal.path):
            continue
        for file in (file for file in files_of(cx, owner, MOST_FILES) if file.path == removal.path):
            work = WorkChange.of_commit(owner, file)
            if is_most_of(cx, len(gone), len(work.added), 0):
                yield Loss(
                    "rewrite", merge.repo, file.path, Side.of_change(work), Side.of_commit(merge), _MERGED_AWAY,
                    lost=work.left, left=work.found, lines=len(gone), facts={"age": _age(owner, merge)},
                )  # fmt: skip


def _matters(cx: Context, commit: Commit, overwritten: list[_Overwritten]) -> bool:
    """Whether what a commit took from one party is more than a follow-up to that party's work."""
    if any(one.way == "undo" or (one.way == "delete" and one.work.op == "create") for one in overwritten):
        return True
    if not commit.is_agent:
        return False  # a person who reworks fresh code is reviewing it
    works = {one.work.seq: one.work.commit for one in overwritten if one.work.commit}.values()
    if not _named(commit) and all(w.author_email == commit.author_email and not _named(w) for w in works):
        return False  # one person who changed tools
    gone = sum(len(lines.gone) for lines in overwritten)
    whole = sum(
        len(WorkChange.of_commit(w, file).added) for w in works for file in files_of(cx, w, MOST_FILES)
    )
    if gone < _FEW_LINES:
        return gone >= cx.config.work.share * whole and _named(commit) and all(map(_named, works))
    return gone >= min(_MANY_LINES, _REAL_PART * whole)


class _Commit:
    """A commit, file by file, against the recent commits that it descends from."""

    def __init__(self, cx: Context, commit: Commit) -> None:
        self._cx, self._commit = cx, commit
        self._recent = cx.config.work.recent
        self._since = min(commit.at, commit.claimed) - self._recent

    @cached_property
    def _until(self) -> int:
        """Its ancestors were recorded before it, but may be dated later. Newer commits must not crowd them out."""
        commit = self._commit
        return latest_date_before(self._cx, commit, self._recent)

    @cached_property
    def _files(self) -> list[FileChange]:
        return files_of(self._cx, self._commit, MOST_FILES)

    @cached_property
    def _added(self) -> Lines:
        return lines_of(bytes.fromhex("".join(file.added for file in self._files)))

    @cached_property
    def _removed(self) -> dict[tuple[str, int], Lines]:
        """By path and the commit that wrote them: the lines that go and are not moved."""
        removed: dict[tuple[str, int], Lines] = defaultdict(frozenset)
        for removal in removed_lines(self._cx, self._commit, since=self._since):
            removed[removal.path, removal.owner.seq] |= lines_of(bytes.fromhex(removal.hashes)) - self._added
        return removed

    def overwritten(self, files: list[FileChange]) -> Iterator[_Overwritten]:
        cx, commit = self._cx, self._commit
        for file in files:
            if file.cosmetic:
                continue
            span = (self._since, self._until)
            near = changes_to(cx, commit.repo, file.old_path or file.path, *span, _MOST_COMMITS)
            near = [pair for pair in near if pair[0].seq != commit.seq and not pair[0].is_merge]
            rivals = {
                c.seq for c, _ in near if not same_editor(c, commit) and _age(c, commit) <= self._recent
            }
            if not rivals or is_generated(cx, file.path):
                continue
            line = [WorkChange.of_commit(*pair) for pair in near if is_ancestor(cx, pair[0], commit)]
            for party in dict.fromkeys(work.party for work in line if work.seq in rivals):
                works = [work for work in line if work.seq in rivals and work.party == party]
                if lines := self._overwritten_in(file, works, line):
                    yield lines

    def _overwritten_in(
        self, file: FileChange, works: list[WorkChange], line: list[WorkChange]
    ) -> _Overwritten | None:
        """How it took one party's work from a file, if it did."""
        own = WorkChange.of_commit(self._commit, file)
        gone = frozenset().union(*(self._removed[file.path, work.seq] for work in works))
        written = len(frozenset().union(*(work.added for work in works)))
        most = is_most_of(self._cx, len(gone), written, len(own.added))
        work = next((work for work in works if self._removed[file.path, work.seq]), works[0])
        if file.op == "delete":
            moved = any(other.after == file.before for other in self._files)
            taken = not moved and (most or own.packed_removed is None)
            return _Overwritten("delete", own, works[-1], gone, line) if taken else None
        back_to = next((n for n, earlier in enumerate(line) if earlier.before == file.after), -1)
        if any(undone in works and not undone.is_cosmetic for undone in line[: back_to + 1]):
            moved = bool(own.removed) and own.removed <= self._added
            return None if moved else _Overwritten("undo", own, work, gone, line)
        return _Overwritten("rewrite", own, work, gone, line) if most else None
