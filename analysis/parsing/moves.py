"""Reads from a command line what it does to the work in a checkout."""

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from .caching import cached_by_line
from .regexes import lazy_regex
from .shell import Command, GitCall, git_call, parse
from .shell.options import read

Verb = Literal[
    "discard", "remove", "stash", "pop", "apply", "drop", "clear", "switch", "stage", "commit", "bring"
]
"""`remove` deletes files. `bring` fills the checkout with content made elsewhere: a merge, a pull, a patch."""

_GIT_VERB = lazy_regex(
    r"git\b.{0,300}?\b(reset|checkout|restore|clean|stash|switch|add|commit|merge|pull|rebase|cherry-pick|worktree)\b",
    re.DOTALL,
)
_RM = lazy_regex(r"(?<![\w-])rm ")
_COPIERS = frozenset({"cp", "rsync", "tar", "zip"})
ELSEWHERE = frozenset({"ssh", "docker", "podman", "kubectl"})
_ENTRY = lazy_regex(r"(?:(?:refs/)?stash@\{)?(\d{1,4})\}?")
_FILE_NAME = lazy_regex(r".*\.[A-Za-z]\w{0,9}|.*[*?/]|\./.*|\.\.?|:/.*")
_WILD = lazy_regex(r"[*?\[]")
_MOST, _MOST_OUTSIDE, _MOST_WILD = 20, 4, 200


class _Specs(NamedTuple):
    """Paths and patterns, arranged so that a command with thousands is matched as quickly as one with a few."""

    plain: frozenset[str]
    wild: tuple[str, ...]

    def near(self, path: str) -> list[str]:
        """Those that may match a path or a folder above it."""
        above = accumulate(path.split("/"), "{}/{}".format)
        return [*self.plain.intersection((".", *above)), *self.wild]


@lru_cache(maxsize=64)
def _specs(specs: tuple[str, ...]) -> _Specs:
    return _Specs(frozenset(specs), tuple(filter(_WILD.search, specs))[:_MOST_WILD])


@lru_cache(maxsize=64)
def _wanted_and_excluded(specs: tuple[str, ...]) -> tuple[_Specs, _Specs]:
    wanted = tuple(spec for spec in specs if not spec.startswith(":!"))
    return _specs(wanted), _specs(tuple(spec[2:] for spec in specs if spec.startswith(":!")))


class Move(NamedTuple):
    """One command of a line."""

    verb: Verb
    tracked: bool = False
    untracked: bool = False
    """With `tracked`: which files it takes, among those that `paths` match."""
    paths: tuple[str, ...] = ()
    """Pathspecs, or for `remove` the shell's patterns. None at all is the whole checkout."""
    target: str | None = None
    """A branch, the number of a stash entry, `worktree`, or `tree` if `remove` takes folders too."""
    folder: str = ""
    """Where `cd` and `-C` led. Once it is rooted, only if they led out of the call's checkout."""
    first: bool = True
    """It opens a longer line, so it ran even if the line failed."""

    def names(self, path: str) -> bool:
        """Whether the pathspecs match a path, once both are taken from the top of the checkout."""
        if path.startswith("/"):
            return False
        if not self.paths:
            return True
        if self.verb == "remove":
            specs = _specs(self.paths).near(path)
            return any(_expands_to(pattern, path, self.target == "tree") for pattern in specs)
        wanted, excluded = _wanted_and_excluded(self.paths)
        if any(_matches(spec, path) for spec in excluded.near(path)):
            return False
        return not wanted.plain or any(_matches(spec, path) for spec in wanted.near(path))

    def takes(self, path: str, is_new: bool) -> bool:
        return (self.untracked if is_new else self.tracked) and self.names(path)

    def rooted(self, prefix: str, top: str | None) -> "Move":
        """With its pathspecs taken from the top of the checkout, where they were from the folder `prefix`."""

        def root(spec: str) -> str:
            mark = ":!" if spec.startswith((":!", ":^", ":(exclude)")) else ""
            spec = re.sub(r"^:([!^]|\(exclude\))", "", spec)
            if spec.startswith(":/"):
                return mark + (spec[2:] or ".")
            if top and spec.startswith("/"):
                return mark + posixpath.relpath(spec, top)
            return mark + posixpath.normpath(posixpath.join(prefix, spec))

        return self._replace(paths=tuple(map(root, self.paths)), folder="")


def _matches(spec: str, path: str) -> bool:
    return (
        spec in (".", path)
        or path.startswith(spec + "/")
        or (spec.count("*") < 6 and fnmatchcase(path, spec))
    )


def _expands_to(pattern: str, path: str, or_above: bool) -> bool:
    """Whether the shell expands a pattern to a path, or to a folder above it. `*` stays within one name."""
    wanted, names = [] if pattern == "." else pattern.split("/"), path.split("/")
    if len(wanted) > len(names) or (len(wanted) < len(names) and not or_above):
        return False
    return all(
        part == name
        or (part.count("*") < 6 and (name[:1] != "." or part[:1] == ".") and fnmatchcase(name, part))
        for part, name in zip(wanted, names, strict=False)
    )


def moves(line: str) -> tuple[Move, ...]:
    if not (("git" in line and _GIT_VERB.search(line)) or ("rm " in line and _RM.search(line))):
        return ()
    return _moves(line)


@cached_by_line
def _moves(line: str) -> tuple[Move, ...]:
    commands = [command for command in parse(line) if command.program != "cd"]
    found, copied = [], False
    for n, command in enumerate(commands):
        copied |= command.program in _COPIERS
        # What is removed after a copy may only have been moved.
        if ELSEWHERE & {*command.wrappers} or (copied and command.program == "rm"):
            continue
        for move in moves_of(command):
            folder = posixpath.join(command.cwd, move.folder)
            found.append(move._replace(folder=folder, first=n == 0 < len(commands) - 1))
    return tuple(found[:_MOST])


def moves_of(command: Command) -> Iterator[Move]:
    if command.program == "rm":
        yield from _rm(command.args)
    elif (call := git_call(command)) and call.verb in _READERS:
        asks = call.options.has("--help", "-h", "--dry-run", "--patch", "-p", "--interactive")
        for move in () if asks else _READERS[call.verb](call):
            yield move._replace(folder=posixpath.join(call.folder, move.folder))


def _rm(args: list[str]) -> Iterator[Move]:
    options = read(args)
    if options.has("-i", "--help"):
        return
    target = "tree" if options.has("-r", "-R", "--recursive") else None
    # rm refuses `.` and `..`, and an empty word names nothing.
    names = [name for name in options.operands if posixpath.basename(name.rstrip("/")) not in ("", ".", "..")]
    # A folder outside the working one may be another checkout.
    outside = [name for name in names if target and name.startswith(("/", "../")) and "*" not in name]
    if inside := [name for name in names if name not in outside[:_MOST_OUTSIDE]]:
        yield Move("remove", True, True, tuple(inside), target)
    for name in outside[:_MOST_OUTSIDE]:
        yield Move("remove", True, True, (".",), target, folder=name)


def _git_rm(call: GitCall) -> Iterator[Move]:
    options = call.options
    if options.operands and options.has("-f", "--force") and not options.has("--cached", "-n"):
        yield Move("remove", tracked=True, paths=tuple(options.operands), target="tree")


def _reset(call: GitCall) -> Iterator[Move]:
    if call.options.has("--hard"):
        yield Move("discard", tracked=True)


def _checkout(call: GitCall) -> Iterator[Move]:
    options = call.options
    operands, created = options.operands, options.value("-b", "-B", "--orphan")
    if options.has("--ours", "--theirs"):
        return
    if options.dashes is not None or len(operands) > 1:
        first_is_file = options.dashes is None and _FILE_NAME.fullmatch(operands[0])
        paths = operands[options.dashes :] if options.dashes is not None else operands[not first_is_file :]
        if paths and not created:
            yield Move("discard", tracked=True, paths=tuple(paths))
            return
    forced = options.has("-f", "--force")
    if forced:
        yield Move("discard", tracked=True)
    elif len(operands) == 1 and not created:
        # The text cannot tell a branch from a file. If it is a branch, no edited file has its name.
        yield Move("discard", tracked=True, paths=(operands[0],))
    branch = created or options.word(0)
    if branch and branch != "HEAD" and (created or not _FILE_NAME.fullmatch(branch)):
        yield Move("switch", target=branch)


def _switch(call: GitCall) -> Iterator[Move]:
    options = call.options
    if options.has("-f", "--force", "--discard-changes"):
        yield Move("discard", tracked=True)
    if branch := options.value("-c", "-C", "--create", "--force-create") or options.word(0):
        yield Move("switch", target=branch)


def _restore(call: GitCall) -> Iterator[Move]:
    options = call.options
    only_index = options.has("-S", "--staged") and not options.has("-W", "--worktree")
    if options.operands and not only_index and not options.has("--ours", "--theirs"):
        yield Move("discard", tracked=True, paths=tuple(options.operands))


def _clean(call: GitCall) -> Iterator[Move]:
    options = call.options
    if options.has("-f", "--force") and not options.has("-n", "-i", "-X"):
        spared = [f":!{pattern}" for pattern in options.values("-e", "--exclude")]
        yield Move("discard", untracked=True, paths=(*(options.operands or ["."]), *spared))


def _stash(call: GitCall) -> Iterator[Move]:
    options = call.options
    verb, *rest = (
        options.operands if options.operands and options.dashes != 0 else ["push", *options.operands]
    )
    if verb in ("push", "save"):
        untracked = bool(options.has("-u", "--include-untracked", "-a", "--all"))
        yield Move(
            "stash", not options.has("-S", "--staged"), untracked, tuple(rest) if verb == "push" else ()
        )
    elif verb in ("pop", "apply", "drop", "branch"):
        named = rest[verb == "branch" :]
        entry = _ENTRY.fullmatch(named[0] if named else "0")
        yield Move("pop" if verb == "branch" else verb, target=entry[1] if entry else None)  # type: ignore[arg-type]
    elif verb == "clear":
        yield Move("clear")


def _add(call: GitCall) -> Iterator[Move]:
    options = call.options
    everything, known_only = options.has("-A", "--all"), options.has("-u", "--update")
    if (options.operands or everything or known_only) and not options.has("-n", "-N", "--intent-to-add"):
        yield Move("stage", True, not known_only, tuple(options.operands))


def _commit(call: GitCall) -> Iterator[Move]:
    options = call.options
    yield Move("commit", bool(options.has("-a", "--all") or options.operands), paths=tuple(options.operands))


def _worktree(call: GitCall) -> Iterator[Move]:
    options = call.options
    if options.word(0) == "remove" and options.word(1) and options.has("-f", "--force"):
        yield Move("discard", True, True, target="worktree", folder=options.word(1))


def _bring(call: GitCall) -> Iterator[Move]:
    yield Move("bring", tracked=True, untracked=True)


_READERS: dict[str, Callable[[GitCall], Iterator[Move]]] = {
    "reset": _reset,
    "checkout": _checkout,
    "switch": _switch,
    "restore": _restore,
    "clean": _clean,
    "rm": _git_rm,
    "stash": _stash,
    "add": _add,
    "commit": _commit,
    "worktree": _worktree,
    **dict.fromkeys(("merge", "pull", "rebase", "cherry-pick"), _bring),
}
