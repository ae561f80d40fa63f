"""Recent landings that a branch takes back.

Going back is not going on: lines that give way to new ones are reworked, and lines that turn up elsewhere are moved.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ...analysis.disputes.work.changes import Lines
from ...analysis.disputes.work.pending import mostly_in
from ...analysis.parsing.patterns import matches_any
from ...gitio.commits import read_commits, walk
from ...gitio.diffs import ChangedFile
from ...schemas.config.work import WorkConfig
from ...schemas.gate import GateFinding
from ...schemas.wording import excerpt, listed
from .announced import says_undone
from .branch import Branch
from .edits import Edit, hashed, read_edits
from .landings import Landing

_DWARFS = 4
"""So many times more old lines than new ones are removed, not reworked."""
_A_BLOCK = 5
"""Fewer lines than this count only if they are the whole landing, or if a file's old version comes back."""


class _Taken(NamedTuple):
    """What a branch takes back of one landing's change to one file."""

    edit: Edit
    work: Edit
    gone: Lines
    back: Lines
    exact: bool
    """The file is again, byte for byte, what it was before the landing."""
    whole: bool
    """Nothing is left of that change."""


def undone_work(branch: Branch, landings: list[Landing], config: WorkConfig) -> Iterator[GateFinding]:
    edits = [edit for edit in branch.edits if not matches_any(config.generated, edit.path)]
    lines = _lines_of_descent(edits, landings)
    works = read_edits(branch.git.objects, [file for line in lines.values() for _, file in line])
    branch.note_unread(list(works.values()), "recent work in")
    added = frozenset().union(*(edit.new for edit in edits))
    removed = frozenset().union(*(edit.gone for edit in edits))
    by_landing: dict[int, list[_Taken]] = defaultdict(list)
    for edit in edits:
        line = [(n, works[file]) for n, file in lines[edit.path]]
        for n, taken in _taken_back(edit, line, added, removed, config.share):
            by_landing[n].append(taken)
    for n, taken in sorted(by_landing.items()):
        if _matters(branch, landings[n], taken, config):
            yield _finding(branch, landings[n], taken)


def _lines_of_descent(edits: list[Edit], landings: list[Landing]) -> dict[str, list[tuple[int, ChangedFile]]]:
    """For each file, the landings that changed it, newest first and through renames."""
    now = {edit.old_path: edit.path for edit in edits}
    lines: dict[str, list[tuple[int, ChangedFile]]] = defaultdict(list)
    for n, landing in enumerate(landings):
        met = [(now.pop(file.path), file) for file in landing.files if file.path in now]
        for path, file in met:
            lines[path].append((n, file))
            now[file.old_path or file.path] = path
    return lines


def _taken_back(
    edit: Edit, line: list[tuple[int, Edit]], added: Lines, removed: Lines, share: float
) -> Iterator[tuple[int, _Taken]]:
    """`added` and `removed` are the whole branch's."""
    if mostly_in(edit.gone, added):
        return
    former = frozenset().union(*(work.gone for _, work in line))
    backward: set[int] = set()
    for passage in edit.passages():
        new = hashed(passage.added) & edit.new
        old = hashed(passage.removed) & edit.gone
        if mostly_in(new, former) or len(new) * _DWARFS <= len(old):
            backward |= old
    back_to = next((at for at, (_, work) in enumerate(line) if work.file.before == edit.file.after), -1)
    if edit.file.before == edit.file.after:
        back_to = -1
    later_gone = later_new = frozenset[int]()
    for at, (n, work) in enumerate(line):
        alive, dead = work.new - later_gone - later_new, work.gone - later_new
        gone, back = alive & backward - added, dead & edit.new - removed
        later_gone, later_new = later_gone | work.gone, later_new | work.new
        exact = at <= back_to
        most = len(gone) + len(back) >= share * (len(alive) + len(dead))
        if (exact and work.patch is None) or ((gone or back) and (exact or most)):
            yield n, _Taken(edit, work, gone, back, exact, exact or (gone, back) == (alive, dead))


def _matters(branch: Branch, landing: Landing, taken: list[_Taken], config: WorkConfig) -> bool:
    """Whether it is more than a follow-up that trims a part of the landing."""
    for one in taken:
        is_block = len(one.gone) + len(one.back) >= _A_BLOCK and one.edit.file.after
        if (one.exact and (is_block or (one.gone and one.back))) or (one.whole and one.gone and is_block):
            return True
    lost = sum(len(one.gone) + len(one.back) or 1 for one in taken)
    files = [file for file in landing.files if not matches_any(config.generated, file.path)]
    whole = read_edits(branch.git.objects, files).values()
    return lost >= config.share * sum(len(work.new) + len(work.gone) or work.patch is None for work in whole)


def _finding(branch: Branch, landing: Landing, taken: list[_Taken]) -> GateFinding:
    commit, objects = landing.commit, branch.git.objects
    paths = [one.edit.path for one in taken]
    messages = branch.messages_on(paths)
    topic = " ".join([landing.title, *(PurePosixPath(path).stem for path in paths)])
    parts = read_commits(objects, list(walk(objects, [commit.id], commit.parents[:1])))
    announced = any(says_undone(messages, part.id, part.message.partition("\n")[0], topic) for part in parts)
    gone, back = sum(len(one.gone) for one in taken), sum(len(one.back) for one in taken)
    counts = f" (lines removed: {gone:,}; put back: {back:,})" if gone or back else ""
    return GateFinding(
        check="undone_work",
        fails=not announced,
        summary=f"Undoes {commit.id[:12]} “{excerpt(landing.title, 80)}” by {excerpt(commit.author.name, 40)}"
        f" in {listed(paths)}{counts}, and {'a' if announced else 'no'} commit message says so.",
        paths=paths,
        line=taken[0].edit.line,
        undone=commit.id,
    )
