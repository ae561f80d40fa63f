"""Reads the files of a checkout without following any link, so nothing outside it is ever read."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...intake.files import open_no_follow
from ...intake.hashes import blob_id

HASH_LIMIT = 32 * 1024 * 1024
"""A larger file is known by its size and time of change: hashing it at each write would cost too much."""

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW | os.O_CLOEXEC


class Version(NamedTuple):
    blob: str
    content: bytes | None
    """None for a link, and for a file past `HASH_LIMIT`."""


def read_version(root: bytes, path: bytes, algorithm: str) -> Version | None:
    """What is at a path now, or None if git would see no file there. Raises OSError if it cannot be read."""
    *folders, name = path.split(b"/")
    if {b"", b"..", b".git"} & {*folders, name}:  # a forged index can name any path
        return None
    try:
        with _opened(root, folders) as folder:
            facts = os.lstat(name, dir_fd=folder)
            if stat.S_ISLNK(facts.st_mode):
                return Version(blob_id(os.readlink(name, dir_fd=folder), algorithm), None)
            if not stat.S_ISREG(facts.st_mode):
                return None
            if facts.st_size > HASH_LIMIT:
                return Version(f"large:{facts.st_size}:{facts.st_mtime_ns}", None)
            with open(open_no_follow(name, dir_fd=folder), "rb") as file:
                content = file.read(HASH_LIMIT) or b""
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Version(blob_id(content, algorithm), content)


@contextmanager
def _opened(root: bytes, folders: list[bytes]) -> Iterator[int]:
    folder = os.open(root, _FOLDER)
    try:
        for name in folders:
            folder, parent = os.open(name, _FOLDER, dir_fd=folder), folder
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def folders_of(root: bytes, ignored: set[bytes]) -> Iterator[bytes]:
    """Each folder that git looks into, as a prefix of paths: `b""`, `b"src/"`, …."""
    pending = [b""]
    while pending:
        prefix = pending.pop()
        if prefix and os.path.lexists(os.path.join(root, prefix, b".git")):
            continue
        yield prefix
        try:
            with os.scandir(os.path.join(root, prefix)) as entries:
                names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        except OSError:
            continue
        pending += [
            prefix + name + b"/" for name in names if name != b".git" and prefix + name not in ignored
        ]
