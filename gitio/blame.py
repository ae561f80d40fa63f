"""Which commit last changed each line of a file."""

import re
from typing import NamedTuple

from .runner import Git, decode

_HEADER = re.compile(rb"([0-9a-f]{40,64}) \d+ (\d+)")


class Blamed(NamedTuple):
    line: int
    commit: str | None
    """None if the line is not committed."""
    path: str
    """The file's name in that commit."""
    text: bytes


def blame(git: Git, path: str, line: int | None = None) -> list[Blamed]:
    """One line or all, as the file stands in the working tree, or in HEAD if there is none."""
    working = not git.bare and git.holds(path) and (git.folder / path).is_file()
    options = [*([f"-L{line},{line}"] if line else []), *([] if working else ["HEAD"])]
    found, paths, commit, number = [], {}, "", 0
    for row in git.run("blame", "--porcelain", *options, "--", path).split(b"\n"):
        if row[:1] == b"\t":
            found.append(
                Blamed(number, commit if commit.strip("0") else None, paths.get(commit, path), row[1:])
            )
        elif header := _HEADER.match(row):
            commit, number = header[1].decode(), int(header[2])
        elif row.startswith(b"filename ") and row[9:10] != b'"':  # a name in quotes is taken to be unchanged
            paths[commit] = decode(row[9:])
    return found
