"""Reading one guard from disk. An agent controls these files, so no link leads out of where we may read."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ...intake.files import read_file
from ...intake.hashes import blob_id
from ...intake.marks import ASIDE_FOLDER, BEGIN, END
from ...schemas.surrogates import without_surrogates
from ..texts import decode
from .settings import guard_lines

MOST_BYTES = 1 << 20

What = Literal["hook", "hooks_path", "identity", "settings", "file", "recorder"]
"""`recorder` is turfwatch's own git hooks, and the mark that connects a repository."""

_OUR_BLOCK = re.compile(rf"^{BEGIN}.*\n(?:(?!{BEGIN}|{END}).*\n)*+{END}.*\n?", re.MULTILINE)


@dataclass(slots=True)
class Guard:
    what: What
    file: Path
    text: str
    on: bool = True
    """A hook can run; a hooks path leads to hooks."""
    worktree: Path | None = None
    blob: str | None = None
    """What git would call the file's bytes."""
    runs: dict[str, str] = field(default_factory=dict)
    """For a hooks path: each hook that runs through it, with a hash of its text."""
    name: str | None = None
    """For a hook that is set in git's configuration: its section, such as `hook.lint`."""

    @property
    def key(self) -> str:
        return f"{self.what}:{self.file}" + (f" {self.name}" if self.name else "")

    @property
    def hash(self) -> str:
        runnable = self.on or self.what != "hook"
        return blob_id(f"{runnable}{self.text}".encode(errors="replace"))[:16]


def _bytes(file: Path, within: Path | None) -> bytes | None:
    if not os.path.lexists(file):
        return None
    if not leads_within(file, within):
        return f"(a link to {os.path.realpath(file)})\n".encode(errors="replace")
    return read_file(file, MOST_BYTES)


def leads_within(path: Path, folder: Path | None) -> bool:
    return folder is None or Path(os.path.realpath(path)).is_relative_to(folder)


def read_guard(what: What, file: Path, within: Path | None, worktree: Path | None = None) -> Guard | None:
    if (data := _bytes(file, within)) is None:
        return None
    text = guard_lines(data, file.suffix == ".toml") if what == "settings" else decode(data)
    guard = Guard(what, file, text, worktree=worktree, blob=blob_id(data))
    return _without_our_lines(guard, within) if what == "hook" else guard


def _without_our_lines(hook: Guard, within: Path | None) -> Guard | None:
    """The hook as it would be had `init` never run."""
    hook.on = _runnable(hook.file)
    if not (ours := _OUR_BLOCK.search(hook.text)):
        return hook
    hook.text = hook.text.replace(ours[0], "")
    if hook.text.strip() != "#!/bin/sh":
        return hook
    aside = hook.file.parent.with_name(ASIDE_FOLDER) / hook.file.name
    if ASIDE_FOLDER not in ours[0] or (data := _bytes(aside, within)) is None:
        return None
    hook.text, hook.on = decode(data), hook.on and _runnable(aside)
    return hook


def _runnable(file: Path) -> bool:
    """By its mode, not by `os.access`: the service may run as another user than the agents."""
    try:
        return file.is_file() and bool(file.stat().st_mode & 0o111)
    except OSError:
        return False


def has_our_lines(file: Path, within: Path) -> bool:
    return _runnable(file) and BEGIN.encode() in (_bytes(file, within) or b"")


def is_text(name: str) -> bool:
    """A name that is not UTF-8 cannot be stored, and must not stop the watch on the rest."""
    return without_surrogates(name) == name


def names_in(folder: Path, within: Path | None = None) -> list[str]:
    try:
        return sorted(filter(is_text, os.listdir(folder))) if leads_within(folder, within) else []
    except (OSError, ValueError):
        return []
