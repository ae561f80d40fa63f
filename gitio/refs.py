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


def read_log(path: Path, mark: Mark | None) -> tuple[list[LogEntry], bool]:
    """The entries of a reflog after a mark, and whether the mark was found.

    If it was not, the latest entries.
    """
    start = max(0, log_size(path) - _LOG_WINDOW)
    if mark and (entries := _entries(path, max(start, mark[0] - 8192))):
        for index, entry in enumerate(entries):
            if entry.mark == mark:
                return entries[index + 1 :], True
    entries = _entries(path, start)
    for index in reversed(range(len(entries))):  # `git gc` has expired older lines, and so moved ours
        if mark and entries[index].mark[1] == mark[1]:
            return entries[index + 1 :], True
    return entries, False


def _entries(path: Path, offset: int) -> list[LogEntry]:
    entries = []
    for line in read_unlinked(path, offset, _LOG_WINDOW).split(b"\n")[:-1]:
        offset += len(line) + 1
        if match := _LOG_LINE.fullmatch(line):
            old, new = (id.decode() if id.strip(b"0") else None for id in match.group(1, 2))
            entries.append(
                LogEntry(old, new, int(match[3]), decode((match[4] or b"")[:300]), (offset, crc32(line)))
            )
    return entries
