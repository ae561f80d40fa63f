"""What a checkout on this machine tells of a session that starts in it: who runs it, and under what instructions."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import glob

from ...gitio.runner import Git
from ...intake.files import read_file
from ...schemas.errors import TurfwatchError
from ...schemas.git import INSTRUCTION_FILES, MAX_INSTRUCTIONS
from .known import CLIENTS

_MOST_FILES = 30


def git_identity(worktree: str) -> dict[str, str]:
    """The `person` and `email` that git would commit as."""
    with suppress(TurfwatchError):
        lines = Git(worktree).text("config", "--get-regexp", r"^user\.(name|email)$", ok=(0, 1)).splitlines()
        names = {"user.name": "person", "user.email": "email"}
        pairs = (line.partition(" ") for line in lines)
        return {names[key]: value[:200] for key, _, value in pairs if key in names and value}
    return {}


def instruction_files(worktree: str, client: str | None, at: int) -> Iterator[tuple[str, str]]:
    """The path and the text of each that has not changed since a time."""
    names = [name for pattern in INSTRUCTION_FILES for name in _matching(pattern, worktree)][:_MOST_FILES]
    # A link in a checkout could lead to any file of the user's.
    top = os.path.realpath(worktree)
    files = {name: path for name in names if os.path.realpath(path := f"{top}/{name}") == path}
    if (known := CLIENTS.get(client or "")) and known.instructions:
        usual = os.path.join("~", known.settings.default, known.settings.below, known.instructions)
        files[usual] = str(known.user_folder / known.instructions)
    for name, path in files.items():
        with suppress(OSError):
            if os.stat(path).st_mtime_ns // 1000 <= at and (content := read_file(path, MAX_INSTRUCTIONS)):
                yield name, content.decode(errors="replace")


def _matching(pattern: str, worktree: str) -> list[str]:
    any_case = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern)
    return sorted(glob(any_case, root_dir=worktree, include_hidden=True))
