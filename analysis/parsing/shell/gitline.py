"""Reads a git command into its verb, options and settings. Every reader of git commands starts from this."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field

from .model import Command
from .options import Options, read

_GLOBAL = "-C= -c= --git-dir= --work-tree= --namespace= --config-env= --attr-source="
_COMMON = "--help --dry-run --no-verify --verify --no-verbose --verbose --force --quiet "
_SPECS = {
    "commit": "-m= -F= -C= -c= -t= -S? -u? --message= --file= --author= --date= --reuse-message="
    " --reedit-message="
    " --fixup= --squash= --template= --trailer= --cleanup= --amend --all --allow-empty --reset-author"
    " --no-edit",
    "push": "-o= --push-option= --repo= --receive-pack= --exec= --force-with-lease --force-if-includes"
    " --follow-tags"
    " --delete --mirror --prune --progress --porcelain",
    "merge": "-m= -F= -s= -X= -S? --message= --no-verify-signatures",
    "pull": "-s= -X= --no-verify-signatures",
    "rebase": "-x= -s= -X= --exec= --onto=",
    "reset": "--hard",
    "checkout": "-b= -B= --orphan= --ours --theirs --patch --merge --pathspec-from-file=",
    "switch": "-c= -C= --create= --force-create= --discard-changes --detach",
    "restore": "-s= --source= --staged --worktree --ours --theirs --merge",
    "clean": "-e= --exclude= --interactive",
    "branch": "--delete --format= --remotes -u=",
    "tag": "-m= -F= -u= --message=",
    "clone": "-c= --config=",
    "stash": "-m= --message=",
    "update-ref": "-m=",
    "config": "-f= --file= --type= --default= --comment= --get --get-all --get-regexp --list --unset"
    " --unset-all --global --remove-section --replace-all --add",
}


@dataclass(slots=True)
class GitCall:
    """A git command with its global options taken off."""

    verb: str
    args: list[str]
    folder: str = ""
    """Where `-C` points."""
    config: dict[str, str] = field(default_factory=dict)
    """Settings from `-c` and from the environment, with keys in lower case."""

    @property
    def options(self) -> Options:
        return read(self.args, _COMMON + _SPECS.get(self.verb, ""), abbreviated=True)


def git_call(command: Command) -> GitCall | None:
    if command.program.startswith("git-"):
        return GitCall(command.program[4:], command.args)
    given = read(command.args, _GLOBAL, stop=True)
    if command.program not in ("git", "hub") or not given.operands or given.has("--help", "--version"):
        return None
    env = command.env
    pairs = [
        (key, env.get(name.replace("_KEY_", "_VALUE_"), ""))
        for name, key in env.items()
        if name.startswith("GIT_CONFIG_KEY_")
    ]
    pairs += re.findall(r"(?<![\w.-])([\w.-]++)'?='?([^']*)", env.get("GIT_CONFIG_PARAMETERS", ""))
    pairs += [setting.partition("=")[::2] for setting in given.values("-c")]
    pairs += [
        (key, env.get(name, "")) for key, _, name in (s.partition("=") for s in given.values("--config-env"))
    ]
    config = {key.lower(): value for key, value in pairs}
    alias = config.get(f"alias.{given.word(0)}")
    verb, *args = alias_words(alias) + given.operands[1:] if alias else given.operands
    return GitCall(verb, args, posixpath.join("", *given.values("-C")), config)


def alias_words(alias: str) -> list[str]:
    text = alias.removeprefix("!").removeprefix("git ")
    try:  # shlex takes quadratic time on a long word
        return (shlex.split(text) if len(text) < 4096 else text.split()) or [""]
    except ValueError:
        return [""]


def pushed_branches(given: Options) -> tuple[str, ...]:
    """The remote names that a push writes. None are named when it pushes the current branch."""
    names = (spec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for spec in given.operands[1:])
    return (
        ("*",)
        if given.has("--mirror", "--all", "--prune", "--tags")
        else tuple(n for n in names if n != "HEAD")
    )


def forced_by(given: Options) -> str | None:
    """The flag or refspec that lets a push overwrite or delete a ref, if any."""
    flag = given.has("--force", "-f", "--force-with-lease", "--mirror", "--delete", "-d", "--prune")
    return flag or next((spec for spec in given.operands[1:] if spec[:1] in "+:" and spec[1:]), None)
