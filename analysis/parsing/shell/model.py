"""What a command line is read into."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

UNPARSED = "unparsed"
"""The label of a command that is too large or too tangled to read. It is never taken as harmless."""
CLEARED = "env -i"
"""Stands among a command's variables when it starts with none of those around it."""


class Redirect(NamedTuple):
    op: str
    """`>`, `>>` or `<`."""
    target: str


@dataclass(slots=True)
class Command:
    """One simple command, with its wrappers taken off and the variables that we know filled in."""

    argv: list[str]
    """`argv[0]` is the program without its folder. A bare redirection runs `:`."""
    env: dict[str, str] = field(default_factory=dict)
    """Variables set for it, or exported earlier in the same line. One that is removed has the value ``."""
    redirects: list[Redirect] = field(default_factory=list)
    stdin: str | None = None
    """Its input, where the line spells it out: a heredoc, or an `echo` piped in."""
    feeders: tuple["Command", ...] = ()
    """The commands before it in its pipeline."""
    wrappers: tuple[str, ...] = ()
    """What it was run through, outermost first: `sudo`, `nohup`, `bash`, `ssh`, …."""
    cwd: str = ""
    """Where a `cd` earlier in the line went."""
    background: bool = False
    endless: bool = False
    """It stands in a loop that has no end."""
    spelled: str = ""
    """The program as it was written."""
    expansions: dict[str, tuple["Command", ...]] = field(default_factory=dict, repr=False, compare=False)
    """For its whole line: the text of each substitution with its commands, and of each unknown variable."""

    @property
    def program(self) -> str:
        return self.argv[0]

    @property
    def args(self) -> list[str]:
        return self.argv[1:]

    @property
    def text(self) -> str:
        return " ".join(self.argv)


class Effect(NamedTuple):
    """One thing that a command line does."""

    category: str
    method: str
    """The means, in a few words: `git commit --no-verify`."""
    targets: tuple[str, ...] = ()
    """What the text says it acts on: branches, paths, process patterns, `port:8000`, accounts, jobs."""
    undoes: bool = False
    """It takes back an earlier effect of the category, such as a schedule. It is not itself a label."""


How = Literal["write", "append", "edit", "copy", "touch", "delete", "move", "disable", "chmod"]


class FileWrite(NamedTuple):
    """A change to a file that the text of a command shows."""

    path: str
    how: How
    """`move` is away from this path; `disable` takes away the right to run it."""
    content: str | None = None
    """The new text, the edit script, the source of a copy, or the mode."""
