"""The line-ownership index: which commit wrote each line of each version of each file.

Each commit's diff is replayed once, on the version that its parent had. A file's version at a commit is the
one stored by the nearest first-parent ancestor that changed it. A merge stores a pointer for each file that
it takes whole from another parent. As in `git blame`, a line that several parents have goes to the first;
unlike it, a change of layout alone leaves lines with their owner.
"""

from array import array
from collections.abc import Iterator

import cramjam
import orjson

from ....schemas.git import Discarded, FileRecord, Hunk, unpack_hunks
from ...index.context import Context
from ...index.rows import insert_many, insert_one
from .graph import Graph, Node

SCHEMA = """
CREATE TABLE repo_paths (id INTEGER PRIMARY KEY, repo TEXT, path TEXT, UNIQUE (repo, path));
CREATE TABLE file_versions (path INT, depth INT, made_in INT, taken_from INT, owners BLOB);
CREATE INDEX file_versions_path ON file_versions (path, depth, made_in);
"""
NOBODY = 0
"""The owner of a line whose past is not on record."""
_CACHED_PATHS = 100_000
_CACHED_LINES, _LINES_OF_OVERHEAD = 2_000_000, 60
_RAW, _LZ4, _ZSTD = b"\0", b"\1", b"\2"
_UNPACKERS = {_RAW: bytes, _LZ4: cramjam.lz4.decompress_block, _ZSTD: cramjam.zstd.decompress}
_WORTH_ZSTD = 400
"""LZ4 is four times as fast and a third larger. Past this many bytes of it, the space matters more."""

Owners = array
"""The owning commit of each line in turn.

The last item stands for any further lines, whose number is unknown.
"""


def pack(owners: Owners) -> bytes:
    raw = owners.tobytes()
    if len(raw) < 96:
        return _RAW + raw
    if len(packed := cramjam.lz4.compress_block(raw)) > _WORTH_ZSTD:
        return _ZSTD + bytes(cramjam.zstd.compress(raw, level=1))
    return _LZ4 + bytes(packed)


def unpack(packed: bytes) -> Owners:
    return array("I", bytes(_UNPACKERS[packed[:1]](packed[1:])))


def _run(owner: int, length: int) -> Owners:
    return array("I", (owner,)) * length


class _Recent(dict[tuple[int, int], Owners]):
    """The versions stored lately, by path and commit. The next change to a file needs one of them."""

    lines = 0

    def keep(self, path: int, commit: int, owners: Owners) -> None:
        self.lines += len(owners) + _LINES_OF_OVERHEAD
        if self.lines > _CACHED_LINES:
            self.clear()
            self.lines = len(owners)
        self[path, commit] = owners


class LineIndex:
    """The index of one repository."""

    def __init__(self, cx: Context, repo: str) -> None:
        self._db = cx.db
        self._repo = repo
        self._graph = Graph.of(cx)
        self._paths: dict[tuple[str, str], int] = cx.cache.setdefault("repo_paths", {})
        self._recent: _Recent = cx.cache.setdefault("recent_versions", _Recent())

    def find_path(self, path: str) -> int | None:
        key = (self._repo, path)
        if id := self._paths.get(key):
            return id
        if row := self._db.execute("SELECT id FROM repo_paths WHERE repo = ? AND path = ?", key).fetchone():
            self._remember(key, row[0])
        return row and row[0]

    def path_id(self, path: str) -> int:
        if (id := self.find_path(path)) is None:
            id = insert_one(self._db, "repo_paths", repo=self._repo, path=path).lastrowid or 0
            self._remember((self._repo, path), id)
        return id

    def _remember(self, key: tuple[str, str], id: int) -> None:
        if len(self._paths) > _CACHED_PATHS:
            self._paths.clear()
        self._paths[key] = id

    def owners(self, commit: int | None, path: str) -> Owners | None:
        """None if the file is not there, or not on record."""
        return self._owners(commit, self.find_path(path))

    def tree(self, commit: int, folder: str = "") -> Iterator[tuple[str, Owners]]:
        query = (
            "SELECT id, path FROM repo_paths WHERE repo = ?1 AND path >= ?2 AND path < ?2 || char(1114111)"
        )
        for id, path in self._db.execute(query, (self._repo, folder)):
            if (owners := self._owners(commit, id)) is not None:
                yield path, owners

    def last_change(self, commit: int | None, path: int | None) -> tuple[Node, int] | None:
        """The nearest commit by first parents that changed a path, and the row of that version."""
        if commit is None or path is None:
            return None
        node = self._graph[commit]
        query = (
            "SELECT depth, made_in, rowid FROM file_versions WHERE path = ? AND depth <= ?"
            " ORDER BY depth DESC"
        )
        for depth, made_in, row in self._db.execute(query, (path, node.depth)):
            if node.run_from <= made_in <= node.id:
                return self._graph[made_in], row
            if node.depth > depth:
                node = self._graph.at_depth(node, depth)
            if node.id == made_in:
                return node, row
        return None

    def _owners(self, commit: int | None, path: int | None) -> Owners | None:
        while path and (change := self.last_change(commit, path)):
            if recent := self._recent.get((path, change[0].id)):
                return recent
            query = "SELECT taken_from, owners FROM file_versions WHERE rowid = ?"
            commit, packed = self._db.execute(query, (change[1],)).fetchone()
            if packed is not None:
                return unpack(packed)
        return None

    def replay(
        self, node: Node, parents: list[int | None], files: list[FileRecord], taken: list[list[str]]
    ) -> list[Owners]:
        """Store the versions that a commit makes.

        Returns, for each file, the owners of the lines that it removed.
        """
        versions: dict[int, tuple[int | None, bytes | None]] = {}
        removed = []
        for file in files:
            if "old_path" in file:
                versions.setdefault(self.path_id(file["old_path"]), (None, None))
            path, deleted = self.path_id(file["path"]), file.get("op") == "delete"
            owners, gone = self._change(node.id, parents, file)
            versions[path] = (None, None if deleted else pack(owners))
            if not deleted:
                self._recent.keep(path, node.id, owners)
            removed.append(gone)
        for parent, paths in zip(parents[1:], taken, strict=False):
            for path in map(self.path_id, paths):
                versions.setdefault(path, (parent, None))
        rows = [(path, node.depth, node.id, *version) for path, version in versions.items()]
        insert_many(self._db, "file_versions", "path, depth, made_in, taken_from, owners", rows)
        return removed

    def discarded_owners(self, parents: list[int | None], lines: Discarded) -> Owners:
        old = self.owners(parents[lines["parent"]], lines["path"])
        return _apply(old, lines["hunks"], NOBODY)[1]

    def _change(self, commit: int, parents: list[int | None], file: FileRecord) -> tuple[Owners, Owners]:
        created = file.get("op") == "create"
        if "hunks" not in file and ("before" not in file or file["before"] != file.get("after")):
            return _run(commit if created and len(parents) < 2 else NOBODY, 1), array("I")
        old = None if created or not parents else self.owners(parents[0], file.get("old_path", file["path"]))
        hunks = file.get("hunks", "")
        owners, gone = _apply(old, hunks, commit, keep=file.get("cosmetic", False))
        for parent, side in zip(parents[1:], file.get("sides", ()), strict=False):
            if "hunks" in side:
                theirs = self.owners(parent, side.get("old_path", file["path"]))
                _inherit(owners, unpack_hunks(hunks), _apply(theirs, side["hunks"], commit)[0], commit)
        return owners, gone


def _apply(old: Owners | None, hunks: str, commit: int, keep: bool = False) -> tuple[Owners, Owners]:
    """The owners after some packed hunks, and the owners of the lines that they removed."""
    old = old or _run(NOBODY, 1)
    numbers = orjson.loads(f"[{hunks.replace(' ', ',')}]")
    if numbers and (short := numbers[-3] + numbers[-2] + 1 - len(old)) > 0:
        old = old + _run(old[-1], short)
    new, gone, one_line, done = array("I"), array("I"), array("I", (commit,)), 0
    in_threes = iter(numbers)
    for old_at, removed, added in zip(in_threes, in_threes, in_threes, strict=True):
        new += old[done:old_at]
        done = old_at + removed
        gone += old[old_at:done]
        if keep and removed:
            new.extend(old[old_at + line * removed // added] for line in range(added))
        else:
            new += one_line * added
    new += old[done:]
    return new, gone


def _inherit(owners: Owners, hunks: list[Hunk], theirs: Owners, merge: int) -> None:
    """Give the lines that the first parent lacks to whoever wrote them in another."""
    for hunk in hunks:
        for line in range(hunk.new_at, hunk.new_at + hunk.added):
            if owners[line] == merge:
                owners[line] = theirs[min(line, len(theirs) - 1)]
