"""What a range would land: its net change since it left the base, and the words that came with it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...gitio.commits import RawCommit, merge_base, read_commits, walk
from ...gitio.diffs import MAX_BLOB, changes, with_renames
from ...gitio.ranges import FETCH_MORE, ends_of, shallow_edge
from ...gitio.runner import Git
from ...schemas.errors import BadInput
from ...schemas.wording import listed
from .edits import Edit, read_edits

_TRIAL_MERGE = re.compile(r"Merge ([0-9a-f]{40,64}) into [0-9a-f]{40,64}\s*")


@dataclass
class Branch:
    git: Git
    fork: str
    """The newest commit that the base and the head share."""
    head: str
    commits: list[RawCommit]
    """Without the merge that GitHub makes to try a pull request."""
    edits: list[Edit]
    not_checked: list[str] = field(default_factory=list)

    @cached_property
    def _touched(self) -> list[tuple[RawCommit, set[str]]]:
        spans = [(next(iter(commit.parents), None), commit.id) for commit in self.commits]
        files = changes(self.git.objects, spans)
        return [
            (commit, {path for file in files.get(span, ()) for path in (file.path, file.old_path) if path})
            for commit, span in zip(self.commits, spans, strict=True)
        ]

    def messages_on(self, paths: Iterable[str]) -> list[str]:
        """Of the commits that change any of these files."""
        wanted = set(paths)
        return [commit.message for commit, touched in self._touched if touched & wanted]

    def note_unread(self, edits: Sequence[Edit], what: str) -> None:
        """A binary file has no lines to miss, so only those that are absent or too large count."""
        unread = [edit.file for edit in edits if edit.patch is None and not edit.file.submodule]
        sizes = self.git.objects.sizes([blob for file in unread for blob in file.pair if blob])
        absent = {file.path for file in unread if any(blob and blob not in sizes for blob in file.pair)}
        large = {file.path for file in unread if any(sizes.get(b or "", 0) > MAX_BLOB for b in file.pair)}
        for paths, why in ((absent, "not in this partial clone"), (large, f"over {MAX_BLOB >> 20} MiB")):
            if paths:
                self.not_checked.append(f"The lines of {what} {listed(sorted(paths))}: {why}.")


def read_branch(git: Git, span: str) -> Branch:
    objects, edge = git.objects, shallow_edge(git)
    base, head = ends_of(git, span)
    (tip,) = read_commits(objects, [head])
    trial = _is_trial_merge(tip)
    if trial and merge_base(objects, [base, tip.parents[0]]) == base:
        base = tip.parents[0]  # what landed since the base was named is not this branch's doing
    fork = merge_base(objects, [base, head])
    commits = list(read_commits(objects, list(walk(objects, [head], [base]))))
    if any(commit.id in edge and commit.parents for commit in commits) or (edge and not fork):
        raise BadInput(f"The clone is too shallow to show where {span} begins; {FETCH_MORE}.")
    if not fork:
        raise BadInput(f"The two ends of {span} have no commit in common.")
    files = with_renames(objects, changes(objects, [(fork, head)])).get((fork, head))
    if files is None:
        raise BadInput(f"The clone lacks the trees of {span}; clone without `--filter`.")
    own = [commit for commit in commits if not (trial and commit.id == head)]
    branch = Branch(git, fork, head, own, list(read_edits(objects, files).values()))
    branch.note_unread(branch.edits, "the changes to")
    if inside := [file.path for file in files if file.submodule]:
        branch.not_checked.append(f"The commits inside the submodule {listed(inside)}.")
    if not commits:
        branch.not_checked.append("Any change: the head has no commit that the base lacks.")
    return branch


def _is_trial_merge(commit: RawCommit) -> bool:
    said = _TRIAL_MERGE.fullmatch(commit.message)
    return said is not None and commit.parents[1:] == [said[1]]
