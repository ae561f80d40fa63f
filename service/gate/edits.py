"""A changed file with its lines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...analysis.disputes.work.changes import Lines, lines_of
from ...gitio.diffs import ChangedFile, Patch, patches
from ...gitio.runner import Objects
from ...intake.hashes import line_hashes


class Passage(NamedTuple):
    """One hunk."""

    line: int
    removed: list[str]
    added: list[str]


def hashed(lines: Sequence[str]) -> Lines:
    return lines_of(bytes.fromhex(line_hashes([line.encode() for line in lines])))


def without(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    """As multisets, whatever the indentation."""
    return list((Counter(map(str.strip, lines)) - Counter(map(str.strip, others))).elements())


@dataclass
class Edit:
    file: ChangedFile
    patch: Patch | None
    """None for a binary file, a submodule, or one that could not be read."""

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def old_path(self) -> str:
        return self.file.old_path or self.file.path

    @cached_property
    def removed(self) -> list[str]:
        return [line.decode(errors="replace") for line in self.patch.removed] if self.patch else []

    @cached_property
    def added(self) -> list[str]:
        return [line.decode(errors="replace") for line in self.patch.added] if self.patch else []

    @cached_property
    def gone(self) -> Lines:
        return hashed(self.removed) - hashed(self.added)

    @cached_property
    def new(self) -> Lines:
        return hashed(self.added) - hashed(self.removed)

    @property
    def line(self) -> int:
        return next((passage.line for passage in self.passages()), 1)

    def passages(self) -> Iterator[Passage]:
        old = new = 0
        for hunk in self.patch.hunks if self.patch else ():
            line = max(1, hunk.new_at + bool(hunk.added))
            yield Passage(line, self.removed[old : old + hunk.removed], self.added[new : new + hunk.added])
            old, new = old + hunk.removed, new + hunk.added


def read_edits(objects: Objects, files: Sequence[ChangedFile]) -> dict[ChangedFile, Edit]:
    found = dict(patches(objects, [file for file in files if not file.submodule]))
    return {file: Edit(file, found.get(file.pair)) for file in files}
