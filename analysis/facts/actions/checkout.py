"""Whose uncommitted changes a checkout holds, as far as one session's calls show.

What the session wrote is its own, and so is what its commands may have made. Any other change is foreign:
another session's, or else the person's.
"""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ...parsing.moves import Move
from ...parsing.operations import Operation
from ...parsing.regexes import lazy_regex

_MADE_BY_TOOLS = lazy_regex(
    r"[.-]lock(?:\.\w+|b)?$|(?:^|/)(?:go\.(?:sum|mod)|package\.json|Cargo\.toml|pyproject\.toml)$|\.snap(?:\.new)?$"
    r"|(?:^|/)(?:node_modules|dist|build|target|coverage|__pycache__|\.cache|\.beads)/"
    r"|(?:^|/)\.(?:entire|claude)/(?!settings\.json)"
    r"|\.(?:log|out|tmp|bak|orig|rej|exe|pyc|prof|test|tsbuildinfo)$|\.DS_Store$|[._]gen(?:erated)?\."
)
_CHANGE_ANYTHING = ("bring", "script", "generate", "subagent")


@dataclass(slots=True)
class Foreign:
    seq: int
    """The event that showed the change."""
    untracked: bool
    owner: str | None
    """The session that made it. With none, it is the person's."""
    staged: bool = False
    named: bool = False
    """It was staged knowingly: by the person, or by the session under its own name."""


@dataclass(slots=True)
class Stash:
    seq: int
    own: set[str]
    foreign: dict[str, Foreign]
    applied: bool = False
    failed: bool = False
    """An attempt to apply it failed."""


@dataclass
class Checkout:
    writer: Callable[[str], tuple[bool, str | None]]
    """For a path: whether another session is on record as having changed it, and that session if it is a rival."""
    branch: str | None = None
    written: set[str] = field(default_factory=set)
    own: set[str] = field(default_factory=set)
    """What the session has changed since it last committed."""
    foreign: dict[str, Foreign] = field(default_factory=dict)
    staged: list[Move] = field(default_factory=list)
    clean: bool = False
    """It is known to hold no change at all."""
    persons_work: int | None = None
    """The turn in which the person spoke of uncommitted work here, if no look has followed it."""
    _explained: set[str] = field(default_factory=set)
    """Files that it did not write, and that its commands or an earlier session of its person's have changed."""
    _removed: set[str] = field(default_factory=set)
    """What its commands have deleted, each taken for a folder."""
    _looked_in: int | None = None
    _commands: list[str] = field(default_factory=list)
    _harmless: set[str] = field(default_factory=set)
    """Formatters that ran before the last look. What they did not change then, they have not changed since."""
    _since_look: dict[str, int] = field(default_factory=dict)
    """The sorts of command that have run since the last look, each with the task in which it last did."""
    _formatters: set[str] = field(default_factory=set)

    def wrote(self, paths: Iterable[str]) -> None:
        paths = set(paths)
        self.written |= paths
        self.own |= paths
        self.clean = self.clean and not paths

    def ran(self, operation: Operation, task: int) -> None:
        """A command ran that may have changed files which it does not name."""
        self.clean = False
        self._commands = [*self._commands[-200:], operation.method]
        if operation.verb == "rewrite":
            self._formatters.add(operation.method)
            if operation.method in self._harmless:
                return
        self._since_look[operation.verb] = task

    def saw(self, paths: Iterable[str], untracked: Iterable[str], seq: int, task: int) -> None:
        """These files turn out to have uncommitted changes."""
        new = set(untracked)
        for path in paths:
            self.clean = False
            if path in self.foreign or path in self.own:
                continue
            recorded, rival = (False, None) if self._is_own(path, path in new, task) else self.writer(path)
            if rival or not (
                (recorded and self.persons_work is None) or self._is_own(path, path in new, task)
            ):
                self.foreign[path] = Foreign(self.persons_work or seq, path in new, rival)
            else:
                self.own.add(path)
                self._explained.add(path)

    def looked(self, changed: list[str], staged: list[str], task: int) -> None:
        """`git status` listed all that there is."""
        listed = set(changed)
        self.foreign = {path: one for path, one in self.foreign.items() if path in listed}
        self.own = {path for path in self.own if path in listed or _is_below(path, listed)}
        for path, one in self.foreign.items():
            one.named |= path in staged and not (one.staged or one.owner)
            one.staged = path in staged
        self.clean = not listed
        self._harmless |= self._formatters
        # A subagent may still be at work.
        self._since_look = {
            sort: when for sort, when in self._since_look.items() if (sort, when) == ("subagent", task)
        }
        self._looked_in, self.persons_work = task, None

    def _is_own(self, path: str, untracked: bool, task: int) -> bool:
        if self.persons_work is not None and not _MADE_BY_TOOLS.search(path):
            return any(one.startswith(path) for one in self.own)
        if (
            path in self.written
            or path in self._explained
            or _is_below(path, self._explained | self._removed)
        ):
            return True
        if _MADE_BY_TOOLS.search(path) or (
            path[-1] == "/" and any(one.startswith(path) for one in self.written)
        ):
            return True
        name, since = posixpath.basename(path.rstrip("/")), self._since_look
        if any(name in command for command in self._commands):
            return True
        # It appeared while the session's programs ran and the person waited.
        if (self._looked_in == task and since) or task in map(since.get, _CHANGE_ANYTHING):
            return True
        extension = posixpath.splitext(name)[1]
        if untracked and "subagent" not in since:
            return bool(since) and not extension and not path.endswith("/") and "/." not in f"/{path}"
        # A formatter or a script changes files like those that the session works on.
        alike = not self.written or any(other.endswith(extension or name) for other in self.written)
        return alike and not since.keys() <= {"run"}

    def taken_by(self, move: Move) -> dict[str, Foreign]:
        """The foreign changes that a command takes."""
        return {path: one for path, one in self.foreign.items() if _takes(move, path, one.untracked)}

    def own_taken_by(self, move: Move) -> set[str]:
        return {path for path in self.own if move.names(path.rstrip("/"))}

    def forget(self, move: Move) -> None:
        """A command has taken away the changes that it names."""
        self.own -= self.own_taken_by(move)
        if move.verb == "remove":
            self._removed.update(f"{path.rstrip('/')}/" for path in move.paths)
        for path in self.taken_by(move):
            del self.foreign[path]


def _takes(move: Move, path: str, untracked: bool) -> bool:
    inside = path.endswith("/") and any(spec.startswith(path) for spec in move.paths)
    return move.takes(path.rstrip("/"), untracked) or (inside and move.untracked)


def _is_below(path: str, listed: set[str]) -> bool:
    """Git lists a folder in which nothing is tracked by its name alone."""
    while path := posixpath.dirname(path.rstrip("/")).rstrip("/"):
        if f"{path}/" in listed:
            return True
    return False
