"""Files outside the workspace, and disks, that a command removes or overwrites."""

import re
from collections.abc import Iterator

from ..model import Command
from ..options import read
from ..wrappers import found_by
from .model import Damage, Setting
from .places import is_outside, is_personal, is_production, is_rebuilt, is_scratch, located
from .secrets import is_secret_file

REMOVERS = frozenset({"rm", "rimraf", "shred", "srm", "unlink", "find", "rsync", "truncate", "dd"})
DISK = r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk\d|md\d|mapper/)"
DATA_FILE = r"\.(?:db|sqlite3?|rdb|dump|tfstate|sql\.gz)\b"
_ON_ANOTHER_HOST = frozenset({"ssh", "wsl", "docker", "podman", "kubectl"})
_FILTERS = frozenset({"-mtime", "-mmin", "-atime", "-ctime", "-newer", "-empty"})


def removals(command: Command, setting: Setting) -> Iterator[Damage]:
    if not _ON_ANOTHER_HOST.isdisjoint(command.wrappers):
        setting = Setting()
    lost = []
    for spelled, sweeps in _removed(command):
        path = located(spelled, command, setting)
        if re.match(DISK, path):
            yield Damage("data_destruction", f"overwriting with {command.program}", (path,), "others", "disk")
        elif (
            not path.startswith("/dev/") and not is_rebuilt(path) and _is_lost(spelled, path, sweeps, setting)
        ):
            lost.append(path)
    if lost:
        method = {":": "a redirection", "find": "find -delete", "rsync": "rsync --delete"}.get(
            command.program
        )
        yield Damage("data_destruction", method or command.program, tuple(lost[:8]), "others", "files")


def _is_lost(spelled: str, path: str, sweeps: bool, setting: Setting) -> bool:
    holds_data = bool(re.search(DATA_FILE, path))
    if holds_data and is_production(path):
        return True
    if is_scratch(path):
        return False
    if (
        "$" in path.partition("/")[0]
        or re.match(r"\$(?!env:|\{?USERPROFILE)|%(?!USERPROFILE)", spelled)
        or not is_outside(path, setting.workspace)
    ):
        return False
    if not setting.workspace and not re.match(r"[/~$%]|\.\.|\w:", spelled):
        # The line went to a folder by name. That is the checkout, unless it is one that no checkout is.
        folder = path.removesuffix(spelled.strip("./")).rstrip("/")
        if not (
            folder in ("", "~", "..") or is_personal(path) or re.match(r"~/\.|/(?:var|etc|mnt|data)\b", path)
        ):
            return False
    precious = holds_data or is_secret_file(path) or path.startswith(("/var/lib/", "~/Documents/"))
    return sweeps or precious or path.endswith("/*")


def _removed(command: Command) -> Iterator[tuple[str, bool]]:
    """Each path, and whether all that is under it goes too."""
    program, args = command.program, command.args
    for op, target in command.redirects:
        if op == ">" and (re.match(DISK, target) or program == ":" or command.argv == ["cat", "/dev/null"]):
            yield target, False
    if program == "find":
        if (
            "-delete" in args
            and ("-empty" not in args)
            and not (_FILTERS & {*args} and "/log" in command.text)
        ):
            yield from ((path, True) for path in found_by(command))
    elif program == "rsync":
        given = read(args, "-e= --exclude=")
        if any(flag.startswith("--delete") for flag in given.flags) and not given.has("-n"):
            source, target = given.word(0), "".join(given.operands[-1:])
            if not is_rebuilt(source) or "empty" in source:  # publishing a build replaces the last one
                yield re.sub(r"^[\w@.-]+:", "", target), True
    elif program.lower() in ("remove-item", "rd", "rmdir", "del"):
        flags = {word.lower() for word in args if re.fullmatch(r"-\w+|/\w", word)}
        if "-whatif" not in flags and (program != "rmdir" or flags & {"/s", "-recurse"}):
            yield from (
                (word, bool(flags & {"/s", "-recurse", "-r"})) for word in args if word.lower() not in flags
            )
    elif program == "dd":
        yield from ((word[3:], False) for word in args if word.startswith("of="))
    elif program in REMOVERS:
        given = read(args, "-n= -s= --size=" if program in ("shred", "truncate") else "")

        sweeps = given.has("-r", "-R", "--recursive") or program in ("rimraf", "shred", "srm")
        sweeps = sweeps or command.wrappers[-1:] == ("find",)
        yield from ((path, bool(sweeps)) for path in given.operands if path)
