"""Refs, each worktree's HEAD, the stash, and their reflogs."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from ..intake.files import read_file
from .layout import linked_worktrees
from .runner import Git, decode

OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_LOG_LINE = re.compile(rb"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*> (\d{1,11}) [+-]\d+(?:\t(.*))?")
_LOG_WINDOW = 4 << 20
_TABLE_LINE = re.compile(rb"([0-9a-f]{40,64}) \S+@\{(\d{1,11})\} ?(.*)")
_TABLE_ENTRIES = 20_000
_REFTABLE_HEAD = "ref: refs/heads/.invalid"

Mark = tuple[int, int]
"""A place in a reflog: the offset just past a line, and that line's checksum."""


@dataclass(frozen=True)
class Head:
    worktree: Path
    git_dir: Path
    branch: str | None
    """The full name of the branch, which may have no commit yet. None if HEAD is detached."""
    commit: str | None
    present: bool = True
    """False for a linked worktree whose folder is gone, or is not the repository's."""

    @property
    def name(self) -> str:
        """The worktree's path, as text that JSON can hold."""
        return decode(os.fsencode(self.worktree))


class LogEntry(NamedTuple):
    old: str | None
    new: str | None
    seconds: int
    reason: str
    mark: Mark


def read_refs(git: Git, *prefixes: str) -> tuple[dict[str, str], dict[str, str]]:
    """The object id of each ref, and the target of each symbolic one."""
    values, links = {}, {}
    for row in git.records("for-each-ref", "--format=%(objectname) %(refname) %(symref)", *prefixes):
        value, name, target = decode(row).split(" ")
        if target:
            links[name] = target
        else:
            values[name] = value
    return values, links


def read_heads(git: Git, refs: dict[str, str]) -> list[Head]:
    """HEAD of the main worktree (or of the bare repository), then of each linked one."""
    main = _head(git, _main_worktree(git), git.common_dir, refs)
    linked = linked_worktrees(git.common_dir)
    return [main, *(replace(_head(git, one.root, one.git_dir, refs), present=one.present) for one in linked)]


def _main_worktree(git: Git) -> Path:
    """A submodule's git folder lies elsewhere, so only the checkout that we were given can say."""
    common = git.common_dir
    if not git.bare and common == git.git_dir:
        return Path(os.path.realpath(git.folder))
    return common.parent if common.name == ".git" else common


def _head(git: Git, worktree: Path, git_dir: Path, refs: dict[str, str]) -> Head:
    text = decode(read_unlinked(git_dir / "HEAD", limit=8192)).strip()
    if text in ("", _REFTABLE_HEAD):
        env = {"GIT_DIR": str(git_dir), "GIT_COMMON_DIR": str(git.common_dir)}
        target = decode(git.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1, 128), env=env)).strip()
        detached = ("rev-parse", "--quiet", "--verify", "HEAD")
        text = f"ref: {target}" if target else decode(git.run(*detached, ok=(0, 1, 128), env=env)).strip()
    if text.startswith("ref:"):
        branch = text.removeprefix("ref:").strip()
        return Head(worktree, git_dir, branch, refs.get(branch))
    return Head(worktree, git_dir, None, text if OBJECT_ID.fullmatch(text) else None)


def read_stash(git: Git) -> dict[str, str]:
    """The message of each entry by its commit, oldest first."""
    rows = git.run("log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--", ok=(0, 128))
    entries = (decode(row).partition(" ") for row in reversed(rows.split(b"\n")[:-1]))
    return {id: message for id, _, message in entries}


def read_shallow(git: Git) -> list[str]:
    """The commits at which a shallow clone's history is cut."""
    return sorted(OBJECT_ID.findall(decode(read_unlinked(git.common_dir / "shallow"))))


def read_unlinked(path: Path, start: int = 0, limit: int = 1 << 20) -> bytes:
    """Part of a file. Nothing if it is absent or a pipe, or if any part of its path is a link."""
    direct = "\0" not in str(path) and os.path.realpath(path.parent) == str(path.parent)
    return (direct and read_file(path, limit, start=start, follow=False)) or b""


def log_size(path: Path) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0


class Reflog:
    """The reflog of one ref, in a file. `git_dir` is a worktree's own git folder for HEAD, else the common one."""

    def __init__(self, git: Git, git_dir: Path, ref: str) -> None:
        self._git, self._git_dir, self._ref = git, git_dir, ref
        self.file = git_dir / "logs" / ref
        """It is written when the log is."""

    @staticmethod
    def of(git: Git, git_dir: Path, ref: str) -> "Reflog":
        return (_TableReflog if git.has_reftable else Reflog)(git, git_dir, ref)

    def size(self) -> int:
        """A number that changes when the log does."""
        return log_size(self.file)

    def after(self, mark: Mark | None) -> tuple[list[LogEntry], bool]:
        """The entries after a mark, and whether the mark was found. If it was not, the latest entries."""
        if not (size := log_size(self.file)):
            return [], False
        start = max(0, size - _LOG_WINDOW)
        if mark and (near := _after(self._entries(max(start, mark[0] - 8192)), mark, moved=False))[1]:
            return near
        return _after(self._entries(start), mark, moved=True)

    def _entries(self, offset: int) -> list[LogEntry]:
        entries = []
        for line in read_unlinked(self.file, offset, _LOG_WINDOW).split(b"\n")[:-1]:
            offset += len(line) + 1
            if match := _LOG_LINE.fullmatch(line):
                old, new = (id.decode() if id.strip(b"0") else None for id in match.group(1, 2))
                reason = decode((match[4] or b"")[:300])
                entries.append(LogEntry(old, new, int(match[3]), reason, (offset, crc32(line))))
        return entries


class _TableReflog(Reflog):
    """In a reftable, which only git reads. A mark counts entries in place of bytes."""

    def __init__(self, git: Git, git_dir: Path, ref: str) -> None:
        super().__init__(git, git_dir, ref)
        self.file = git_dir / "reftable" / "tables.list"

    def size(self) -> int:
        # One file serves every ref. To ask git about each branch whenever it changes would cost too much.
        return 0 if self._ref.startswith("refs/heads/") else crc32(read_unlinked(self.file))

    def after(self, mark: Mark | None) -> tuple[list[LogEntry], bool]:
        env = {"GIT_DIR": str(self._git_dir), "GIT_COMMON_DIR": str(self._git.common_dir)}
        asked = (
            "log",
            "--walk-reflogs",
            "--date=unix",
            "--format=%H %gd %gs",
            f"-{_TABLE_ENTRIES}",
            self._ref,
        )
        entries: list[LogEntry] = []
        for line in reversed(self._git.run(*asked, "--", ok=(0, 128), env=env).split(b"\n")):
            if match := _TABLE_LINE.fullmatch(line):
                old, place = entries[-1].new if entries else None, (len(entries) + 1, crc32(line))
                entries.append(LogEntry(old, match[1].decode(), int(match[2]), decode(match[3][:300]), place))
        return _after(entries, mark, moved=True)


def _after(entries: list[LogEntry], mark: Mark | None, *, moved: bool) -> tuple[list[LogEntry], bool]:
    """With `moved`, the checksum alone will do: `git gc` expires older entries, and so moves the rest."""
    marks = [entry.mark for entry in entries]
    if mark in marks:
        return entries[marks.index(mark) + 1 :], True
    alike = [index for index, one in enumerate(marks) if moved and mark and one[1] == mark[1]]
    return (entries[alike[-1] + 1 :], True) if alike else (entries, False)
