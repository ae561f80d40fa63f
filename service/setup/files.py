"""Reading and replacing other programs' files without harming them."""

import os
import re
from pathlib import Path

from ...intake.atomic import replace_file
from ...intake.marks import BEGIN, END
from ...schemas.errors import BadInput

_NO_NEWLINE = " (the line above had no line end)"
_BLOCK = re.compile(
    rf"(?:\n{BEGIN}{re.escape(_NO_NEWLINE)}(?=.*?^{END}\r?\n\Z)|^{BEGIN}[^\n]*)\n(?P<inside>.*?)^{END}\r?(?:\n|\Z)",
    re.MULTILINE | re.DOTALL,
)


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this takes a loop of links."""
    return Path(os.path.realpath(path))


def check_within(path: Path, folder: Path) -> None:
    if not real(path).is_relative_to(folder):
        raise BadInput(
            f"{path} leads out of the repository, to {real(path)}, so turfwatch does not change it."
        )


def read(path: Path) -> str | None:
    """The text, in which bytes that are not UTF-8 survive, or None if there is no such file."""
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else None


def write_through_link(path: Path, content: bytes, mode: int) -> None:
    """Replace a file atomically. It follows a link, since settings are often linked from a dotfiles repository."""
    path = real(path)
    owner = None
    if os.geteuid() == 0:  # root must not take a user's file away from them
        status = (path if path.exists() else path.parent).stat()
        owner = (status.st_uid, status.st_gid)
    replace_file(path, content, mode, owner=owner)


def block(lines: str) -> str:
    """Our lines, between marks that are comments in shell, TOML, git configuration and ignore files."""
    return f"{BEGIN}\n{lines}{END}\n"


def block_in(text: str | None) -> str | None:
    match = _BLOCK.search(text or "")
    return match["inside"] if match else None


def without_block(text: str) -> str:
    return replace_block(text, "")


def replace_block(text: str, lines: str) -> str:
    """The text with other lines, unmarked, where our block stood."""
    return _BLOCK.sub(lambda match: lines and ("\n" if match[0][0] == "\n" else "") + lines, text)


def with_block(text: str, lines: str) -> str:
    """The text with our block at its end, or where it already is."""
    if match := _BLOCK.search(text):
        return text[: match.start("inside")] + lines + text[match.end("inside") :]
    if text and not text.endswith("\n"):
        return f"{text}\n{BEGIN}{_NO_NEWLINE}\n{lines}{END}\n"
    return text + block(lines)
