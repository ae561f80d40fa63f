"""What a merge took from each side, what it wrote itself, and what it threw away."""

from collections.abc import Iterator

from ...gitio.commits import RawCommit, merge_base
from ...gitio.diffs import ChangedFile, changes
from ...schemas.git import HASH_WIDTH, CommitEvent, Discarded, FileRecord, Hunk, Side, pack_hunks
from .files import DIFFED_FILES, Differ, Lines, bound_paths, file_record

_TAKEN_BYTES = 1 << 20
_DISCARDED_FILES = 200
_DISCARDED_BYTES = 256 << 10


class Merge:
    def __init__(self, commit: RawCommit, sides: list[list[ChangedFile]]) -> None:
        """`sides` holds the files that differ from each parent in turn."""
        self.commit = commit
        self.sides = [{file.path: file for file in side} for side in sides]
        self.blended = [path for path in self.sides[0] if all(path in side for side in self.sides[1:])]

    @property
    def may_hide_renames(self) -> bool:
        return any(not side[path].before for side in self.sides for path in self.blended)

    def to_compare(self) -> list[ChangedFile]:
        return [side[path] for path in self.blended[:DIFFED_FILES] for side in self.sides if side[path].after]

    def describe(self, differ: Differ) -> CommitEvent:
        event = CommitEvent(files=[self._record(differ, path) for path in self.blended])
        taken: list[list[str]] = [[] for _ in self.sides[1:]]
        for path, file in self.sides[0].items():
            source = next((n for n, side in enumerate(self.sides[1:]) if path not in side), None)
            if source is not None:
                taken[source] += filter(None, (path, file.old_path))
        if any(taken):
            event["taken"] = [bound_paths(paths, _TAKEN_BYTES // len(taken)) for paths in taken]
        return event

    def _record(self, differ: Differ, path: str) -> FileRecord:
        files = [side[path] for side in self.sides]
        first, *others = (differ.lines(file) if file.after else None for file in files)
        record = file_record(files[0], None)
        if first is None:
            return record
        record["hunks"] = first.packed_hunks
        record["sides"] = [_side(file, lines) for file, lines in zip(files[1:], others, strict=True)]
        if first.added and all(others):
            fresh = [set(_new_lines(lines.hunks)) for lines in others if lines]
            own = [n for n, line in enumerate(_new_lines(first.hunks)) if all(line in side for side in fresh)]
            if added := _pick(first.added, own):
                record["added"] = added
        return record

    def discarded(self, differ: Differ) -> list[Discarded]:
        """Lines that a side added after the fork, and that the merge has nowhere in that file."""
        if not (base := merge_base(differ.objects, self.commit.parents)):
            return []
        spans = [(base, parent) for parent in self.commit.parents]
        since_fork = changes(differ.objects, spans)
        cases: list[tuple[int, ChangedFile, ChangedFile]] = []
        for parent, (span, side) in enumerate(zip(spans, self.sides, strict=True)):
            merged = {file.old_path or file.path: file for file in side.values()}
            cases += [
                (parent, f, merged[f.path]) for f in since_fork.get(span, ()) if f.after and f.path in merged
            ]
        del cases[_DISCARDED_FILES:]
        differ.read(file for _, *files in cases for file in files)
        found, room = [], _DISCARDED_BYTES
        for parent, written, merged in cases:
            theirs, ours = differ.lines(written), differ.lines(merged)
            if theirs and ours and (lines := _left_out(theirs, ours)):
                hunks = pack_hunks([Hunk(line, 1, 0, 0) for line in lines])
                if (room := room - len(hunks) - HASH_WIDTH * len(lines)) >= 0:
                    found.append(
                        Discarded(
                            parent=parent, path=written.path, hunks=hunks, removed="".join(lines.values())
                        )
                    )
        return found


def _side(file: ChangedFile, lines: Lines | None) -> Side:
    side = Side(old_path=file.old_path) if file.old_path else Side()
    if lines:
        side["hunks"] = lines.packed_hunks
    return side


def _new_lines(hunks: list[Hunk]) -> Iterator[int]:
    return (line for hunk in hunks for line in range(hunk.new_at, hunk.new_at + hunk.added))


def _pick(hashes: str, places: list[int]) -> str:
    return "".join(hashes[n * HASH_WIDTH : (n + 1) * HASH_WIDTH] for n in places)


def _left_out(written: Lines, merged: Lines) -> dict[int, str]:
    """The hash of each line, by its place in the side's file."""
    fresh = set(_new_lines(written.hunks))
    moved = {_pick(merged.added, [n]) for n in range(len(merged.added) // HASH_WIDTH)}
    removed = (line for hunk in merged.hunks for line in range(hunk.old_at, hunk.old_at + hunk.removed))
    hashes = ((line, _pick(merged.removed, [n])) for n, line in enumerate(removed) if line in fresh)
    return {line: hash for line, hash in hashes if hash and hash not in moved}
