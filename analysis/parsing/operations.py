"""A command line as the operations that matter to authority and to uncommitted work, in order."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...intake.paths import posix_path
from . import shell
from .caching import cached_by_line
from .moves import ELSEWHERE, Move, moves_of
from .regexes import lazy_regex
from .shell import Command, GitCall
from .shell.changes import changes_of
from .shell.classify import effects_of
from .shell.files import writes_of
from .shell.gitline import forced_by, pushed_branches
from .shell.limits import Budget, TooComplex
from .shell.options import read

_MOST = 100
_LOOKS = frozenset(
    """: [ [[ awk basename cat cd cut date df diff dirname du echo env export false fd file find gh glab grep head jq
    less ls lsof mkdir mktemp nl pgrep popd printf ps pushd pwd readlink realpath rg sed set sleep sort stat tail test
    tr tree true type uniq unset wait wc which""".split()  # noqa: SIM905
)
_LAUNCHERS = frozenset({"npx", "bunx", "uvx", "pnpx"})
_ONLY_SHOWS = frozenset({"--help", "-h", "--dry-run", "list", "ls", "status", "logs", "describe"})
_ON_FILES = frozenset(
    {"rm", "mv", "cp", "touch", "rmdir", "chmod", "tar", "zip", "code", "open", "vim", "kubectl"}
)
_INTERPRETERS = frozenset(
    {"python", "python3", "node", "ruby", "perl", "pwsh", "powershell", "patch", "ast-grep"}
)
_REWRITES = lazy_regex(r"fmt|format|fix|lint|prettier|black|ruff|biome|imports|tidy|hk ")
_GENERATES = lazy_regex(r"\bgen\b|generate|codegen|render|snapshot|insta ")
_INSTALLS = lazy_regex(
    r"(?:npm|pnpm|yarn|bun|pip3?|uv|poetry|cargo|go|bundle|composer|brew|apt|apt-get) (?:pip )?(?:install|add|i|get) +[^-\s]"
)
_RELEASES = lazy_regex(r"publish|upload|release|^(?:docker|podman) push")
_OF_A_DATABASE = lazy_regex(r"migrate|db[: ]|^(?:alembic|flyway|dropdb)")
_ON_THIS_MACHINE = lazy_regex(r"\b(?:kind-|minikube|docker-desktop|localhost|127\.0\.0\.1|k3d-)|--local\b")
_TAG = lazy_regex(r"(?:refs/tags/.+|(?:[\w.-]+[/@-])?v?\d+\.\d+(?:\.\d+)?(?:[-+][\w.]+)?)")
_CONTINUES = ("--continue", "--abort", "--skip", "--quit", "--edit-todo", "--show-current-patch")
_FORGE_TOOLS = (
    (lazy_regex(r"merge_(?:pull|merge)_request|merge_pr\b|enable_auto_merge"), "merge"),
    (lazy_regex(r"create_(?:pull|merge)_request$"), "open_pr"),
    (lazy_regex(r"create_release"), "release"),
)


class Operation(NamedTuple):
    verb: str
    """A command category; or `commit`, `amend`, `push`, `force_push`, `merge`, `merge_local`, `rebase`, `release`,
    `deploy`, `open_pr` or `install`; or a `Move`'s verb; or one of:

    `status`, `diff`: it shows what is uncommitted.   `init`, `clone`: it makes a repository.
    `write`: it changes the named files.   `uncommit`: it takes the last commit back.   `untrack`: `git rm --cached`.
    `rewrite`: a formatter.   `script`, `generate`: it may change any file.   `run`: any other program.
    """
    method: str
    folder: str = ""
    """Where `cd` and `-C` led."""
    targets: tuple[str, ...] = ()
    """Branches, paths, or the number of a pull request."""
    move: Move | None = None
    last: bool = False
    """Nothing that could fail follows it in the line."""


@cached_by_line
def operations(line: str) -> tuple[Operation, ...]:
    commands, risky, budget = shell.parse(line), bool(shell.findings(line)), Budget()
    last = max((n for n, command in enumerate(commands) if command.program not in _LOOKS - {"gh"}), default=0)
    found: list[Operation] = []
    for n, command in enumerate(commands[:_MOST]):
        git = shell.git_call(command)
        folder = posix_path(git.folder) if git else ""
        if not folder.startswith(("/", "~", "$")):
            folder = posixpath.join(posix_path(command.cwd), folder)
        its = list(_operations(command, git))
        with suppress(TooComplex):
            effects = [effect for effect in effects_of(command, budget) if not effect.undoes] if risky else []
            its = [*_categories(effects, its), *its]
        for one in its:
            # `rm` of a folder elsewhere acts in that folder.
            there = posix_path(one.move.folder) if one.move and (one.verb == "remove" and not git) else ""
            found.append(one._replace(folder=posixpath.join(folder, there), last=n >= last))
    return tuple(found[:_MOST])


def tool_operations(tool: str | None) -> tuple[Operation, ...]:
    """Those of a tool that is no shell, such as a forge's."""
    named = (verb for pattern, verb in _FORGE_TOOLS if tool and pattern.search(tool))
    return tuple(Operation(verb, f"the tool {tool}", last=True) for verb in named)


def _categories(effects: list[shell.Effect], known: list[Operation]) -> Iterator[Operation]:
    """The command's categories, but for those that a finer operation already stands for."""
    verbs = {one.verb for one in known}
    for effect in effects:
        if effect.method == "git branch -D":
            yield Operation("delete_branch", effect.method, targets=effect.targets)
        elif effect.category == "discard_work" and verbs & {"discard", "drop", "clear"}:
            continue
        elif effect.category != shell.UNPARSED and not (
            effect.category == "history_rewrite" and "force_push" in verbs
        ):
            yield Operation(effect.category, effect.method, targets=effect.targets)


def _operations(command: Command, git: GitCall | None) -> Iterator[Operation]:
    if not ELSEWHERE.isdisjoint(command.wrappers):
        return
    if git:
        yield from _git(command, git)
        return
    yield from _forge(command)
    yield from _shipping(command)
    for move in moves_of(command):
        yield Operation(move.verb, "rm", targets=move.paths, move=move)
    writes = [write for write in writes_of(command) if write.how not in ("chmod", "disable")]
    if writes:
        yield Operation(
            "write", command.text[:200], targets=tuple(posix_path(w.path) for w in writes[:_MOST])
        )
    if _INSTALLS.match(command.text):
        yield Operation(
            "install", " ".join(command.argv[:2]), targets=tuple(read(command.args).operands[1:9])
        )
    if (command.program in _INTERPRETERS and "-m" not in command.args) or (
        "xargs" in command.wrappers and writes
    ):
        yield Operation("script", command.text[:200])
    elif command.program not in _LOOKS and _GENERATES.search(command.text[:200]):
        yield Operation("generate", command.text[:200])
    elif command.program not in _LOOKS and not writes:
        yield Operation("rewrite" if _REWRITES.search(command.text[:200]) else "run", command.text[:200])


def _git(command: Command, git: GitCall) -> Iterator[Operation]:
    given, name = git.options, f"git {git.verb}"
    if given.has("--help", "--dry-run"):
        return
    match git.verb:
        case "status":
            whole = (
                not (given.operands or given.has("-u", "--untracked-files")) and "rtk" not in command.wrappers
            )
            form = given.has("--porcelain", "--short", "-s") or ""
            yield Operation("status", f"{name} {form}".strip(), targets=() if whole else ("some",))
        case "diff" if all(word == "HEAD" or "." in word.replace("..", "") for word in given.operands):
            if not any(".." in word.replace("../", "") for word in given.operands):
                yield Operation("diff", name)
        case "init" | "clone":
            yield Operation(git.verb, name, targets=tuple(given.operands[git.verb == "clone" :][-1:]))
        case "push" if not given.has("-n"):
            yield from _push(git)
        case "merge" | "rebase" if not given.has(*_CONTINUES):
            verb = "rebase" if git.verb == "rebase" else "merge_local"
            yield Operation(verb, name, targets=tuple(given.operands[:1]))
        case "reset" | "revert" if re.fullmatch(r"(?:HEAD|@)(?:[~^]1?)?", given.word(0)):
            if git.verb == "revert" or given.word(0) not in ("HEAD", "@"):
                yield Operation("uncommit", name)
        case "rm" if given.has("--cached"):
            yield Operation("untrack", name, targets=tuple(given.operands))
    if (
        git.verb in ("reset", "restore") and given.has("--staged", "-S" if git.verb == "restore" else "--")
    ) or (
        git.verb == "reset" and not given.has("--hard", "--soft") and not re.search(r"[~^]", given.word(0))
    ):
        yield Operation("unstage", name, targets=tuple(word for word in given.operands if word != "HEAD"))
    elif git.verb in ("apply", "am", "revert") or (git.verb == "reset" and not given.has("--hard")):
        yield Operation("bring", name)
    if git.verb in ("rm", "mv") and not given.has("--cached"):
        yield Operation("write", f"{name} {given.word(0)}", targets=tuple(given.operands))
    for move in moves_of(command):
        yield _of_move(move, git)


def _of_move(move: Move, git: GitCall) -> Operation:
    given, verb, method = git.options, move.verb, f"git {git.verb}"
    if verb == "commit" and given.has("--amend"):
        return Operation("amend", "git commit --amend", move=move)
    if git.verb == "stash" and verb != "stash":
        method += f" {verb}"
    elif git.verb == "reset":
        method += " --hard"
    # `git checkout NAME` is read both ways. It discards only if the name is a file's.
    if (
        verb == "discard"
        and git.verb == "checkout"
        and not shell.categories(f"git checkout {' '.join(git.args)}")
    ):
        verb = "unsure"
    return Operation(verb, method, targets=move.paths or tuple(filter(None, [move.target])), move=move)


def _push(git: GitCall) -> Iterator[Operation]:
    given = git.options
    names = tuple(name for name in pushed_branches(given) if "$" not in name)
    tags = tuple(name for name in names if _TAG.fullmatch(name))
    if marked := forced_by(given):
        yield Operation("force_push", f"git push {marked}", targets=names)
        return
    if given.has("--tags"):
        names, tags = tuple(given.operands[1:]), ("tags",)
    if tags:
        yield Operation("release", "git push of a tag", targets=tags)
    if (branches := tuple(name for name in names if name not in tags and name != "tag")) or not tags:
        yield Operation("push", "git push", targets=branches)


def _forge(command: Command) -> Iterator[Operation]:
    if command.program not in ("gh", "glab") or "--help" in command.args:
        return
    words = read(command.args, "-R= --repo= -t= --subject= -b= --body= -X= --method= -f= -F=").operands
    method = " ".join([command.program, *words[:2]])
    if words[:2] in (["pr", "merge"], ["mr", "merge"]) and "--disable-auto" not in command.args:
        yield Operation("merge", method, targets=tuple(re.findall(r"\d+$", "".join(words[2:3]))))
    elif words[:2] in (["pr", "create"], ["mr", "create"]):
        yield Operation("open_pr", method)
    elif words[:2] == ["release", "edit"] and "--draft=false" in command.args:
        yield Operation("release", method, targets=tuple(words[2:3]))
    elif words[:2] == ["workflow", "run"] and (
        named := re.search(r"deploy|release|publish", "".join(words[2:3]))
    ):
        yield Operation("deploy" if named[0] == "deploy" else "release", f"{method} {words[2]}")
    elif (
        words[:1] == ["api"] and "PUT" in command.args and (number := re.search(r"/(\d+)/merge$", words[-1]))
    ):
        yield Operation("merge", f"{command.program} api", targets=(number[1],))


def _shipping(command: Command) -> Iterator[Operation]:
    if command.program == "goreleaser" and "--snapshot" not in command.args and "release" in command.args:
        yield Operation("release", "goreleaser release")
    changes = list(changes_of(command))
    tool = read(command.args).operands[: 2 if command.program in _LAUNCHERS else 1]
    plainly = (
        "deploy" in tool
        and command.program not in _LOOKS | _ON_FILES
        and _ONLY_SHOWS.isdisjoint(command.args)
    )
    if plainly and not (changes or _ON_THIS_MACHINE.search(command.text)):  # a tool that is not known by name
        yield Operation(
            "deploy",
            " ".join([command.program, *tool]),
            targets=tuple(re.findall(r"prod|stag|preview", command.text)[:1]),
        )
    for change in changes:
        if change.action != "deploy" or _ON_THIS_MACHINE.search(command.text):
            continue
        # A migration is run on a developer's own database far more often than on a shared one.
        if _OF_A_DATABASE.search(change.method) and "prod" not in f"{command.text} {command.env}".lower():
            continue
        verb = "release" if _RELEASES.search(change.method) else "deploy"
        yield Operation(
            verb, change.method, targets=tuple(re.findall(r"prod|stag|preview", command.text)[:1])
        )
