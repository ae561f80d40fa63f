"""The uncommitted state of a checkout. Nothing here takes the index lock or runs a filter: see `runner`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from .runner import Git, decode

_NAMES_AT_ONCE = 500
_SUBMODULE = b"160000"


@dataclass
class Status:
    """Paths are bytes, as the file system has them."""

    head: str | None = None
    branch: str | None = None
    dirty: dict[bytes, str | None] = field(default_factory=dict)
    """Each path that may differ from HEAD, with its blob id there. Tracked paths come first."""
    ignored: set[bytes] = field(default_factory=set)
    """The topmost ignored files and folders."""


def read_status(git: Git) -> Status:
    status = Status()
    flags = ("--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignored=matching")
    for record in git.records("status", "--porcelain=v2", "-z", *flags, end=b"\0"):
        mark, rest = record[:1], record[2:]
        if mark == b"#":
            name, _, value = decode(rest).partition(" ")
            if name == "branch.oid" and value != "(initial)":
                status.head = value
            elif name == "branch.head" and value != "(detached)":
                status.branch = value
        elif mark == b"!":
            status.ignored.add(rest.removesuffix(b"/"))
        elif mark == b"?":
            if not rest.endswith(b"/"):  # a repository inside this one
                status.dirty.setdefault(rest, None)
        elif mark in (b"1", b"u"):
            # For a path in conflict, "ours" is what HEAD has.
            words = rest.split(b" ", 7 if mark == b"1" else 9)
            blob = words[5 if mark == b"1" else 7].decode()
            if words[1].startswith(b"N"):
                status.dirty[words[-1]] = blob if blob.strip("0") else None
    return status


def blobs_at(git: Git, commit: str | None, paths: Sequence[bytes]) -> dict[bytes, str]:
    """The blob id in a commit of each of these paths that it holds."""
    found = {}
    for start in range(0, len(paths) if commit else 0, _NAMES_AT_ONCE):
        names = map(os.fsdecode, paths[start : start + _NAMES_AT_ONCE])
        # The commit may have been pruned since we saw it.
        listing = git.run("ls-tree", "-r", "-z", "--end-of-options", commit or "", *names, ok=(0, 128))
        for record in listing.split(b"\0")[:-1]:
            facts, _, path = record.partition(b"\t")
            mode, _, blob = facts.split()
            if mode != _SUBMODULE:
                found[path] = blob.decode()
    return found
