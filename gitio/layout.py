"""Where a repository's files lead. Whoever can write its git folder can make them lead anywhere."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..intake.checkout import checkout_at
from ..intake.files import read_file, read_text

_STORES = ("objects", "refs", "packed-refs", "reftable", "shallow")
_LONGEST_LIST = 1 << 16
_SEARCHED = ("objects", "objects/info", "objects/pack", "refs")


class LinkedWorktree(NamedTuple):
    root: Path
    git_dir: Path
    present: bool
    """The folder is there, and names this repository in turn. Otherwise nothing in it may be touched."""


def linked_worktrees(common_dir: Path) -> Iterator[LinkedWorktree]:
    folder = Path(os.path.realpath(common_dir), "worktrees")
    for entry in sorted(_entries(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False) and (pointer := read_text(f"{entry.path}/gitdir")):
            root = os.path.realpath(os.path.dirname(os.path.join(entry.path, pointer)))
            checkout = checkout_at(root)
            present = checkout is not None and os.path.realpath(checkout.git_dir) == entry.path
            yield LinkedWorktree(Path(root), Path(entry.path), present)


def ways_out(common_dir: Path) -> Iterator[tuple[str, str]]:
    """Each link or alternate through which git would read objects or refs, with where it leads."""
    links = [path for name in _STORES if os.path.islink(path := f"{common_dir}/{name}")]
    links += [entry.path for name in _SEARCHED for entry in _entries(common_dir / name) if entry.is_symlink()]
    yield from ((link, os.path.realpath(link)) for link in links)
    alternates = f"{common_dir}/objects/info/alternates"
    listed = read_file(alternates, _LONGEST_LIST) or b""
    if len(listed) == _LONGEST_LIST:
        yield alternates, "more places than can be checked"
    for line in listed.replace(b"\0", b"\n").split(b"\n"):
        if line and not line.startswith(b"#"):
            yield alternates, os.path.realpath(common_dir / "objects" / os.fsdecode(line))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return [] if folder.is_symlink() else list(os.scandir(folder))
    except OSError:
        return []
