"""The files that a simple command changes."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain

from ..regexes import lazy_regex
from .gitline import git_call
from .limits import Budget, TooComplex
from .model import Command, FileWrite, How
from .options import read
from .output import printed
from .syntax import joined
from .wrappers import found_by

_Writes = Iterator[tuple[str, How, str | None]]
_EDITOR_FLAGS = {"awk": "-i=", "gawk": "-i=", "yq": "-o= -p= -I= --output-format= --input-format= --indent="}
_DEVICE = lazy_regex(r"/dev/(?!(shm|mqueue)(/|$))")
_FOLDER = lazy_regex(r"(^|/)(\.(ssh|claude|codex|gemini|cursor)|etc/.*\.d|\.git/hooks|dev/shm)$")
"""Well-known folders: a file that is copied to one goes into it."""


def writes_of(command: Command) -> list[FileWrite]:
    return writes_of_all([command])


def writes_of_all(commands: Iterable[Command]) -> list[FileWrite]:
    """As many as the limit on one line allows. Past it, `effects` flags the line."""
    found, budget = [], Budget()
    with suppress(TooComplex):
        for command in commands:
            found.extend(writes_within(command, budget))
    return found


def writes_within(command: Command, budget: Budget) -> Iterator[FileWrite]:
    """Each write is paid for with its text, which one command can give to any number of files."""
    redirected: _Writes = (
        (target, "append" if op == ">>" else "write", printed(command))
        for op, target in command.redirects
        if op != "<"
    )
    reader = WRITERS.get(command.program)
    for path, how, text in chain(redirected, reader(command) if reader else ()):
        budget.spend(len(command.cwd) + len(path) + len(text or ""))
        if path and not _DEVICE.match(path := posixpath.normpath(joined(command.cwd, path))):
            yield FileWrite(path, how, text)


def _remove(command: Command) -> _Writes:
    for path in read(command.args, "-n=" if command.program == "shred" else "").operands:
        yield path, "delete", None


def _copy(command: Command) -> _Writes:
    spec = "-t= --target-directory= -S= --suffix= --exclude= -e="
    if command.program == "install":
        spec += " -m= -o= -g="
    given = read(command.args, spec)
    if command.program == "rsync" and given.has("-n", "--dry-run"):
        return
    folder = given.value("-t", "--target-directory")
    *sources, target = [*given.operands, folder + "/"] if folder else given.operands or [""]
    for source in sources:
        into = target.endswith("/") or len(sources) > 1 or target in (".", "~")
        into = into or (_FOLDER.search(target) and not given.has("-r", "-R", "-a", "-T"))
        yield (posixpath.join(target, posixpath.basename(source)) if into else target), "copy", source
        if command.program == "mv":
            yield source, "move", target


def _tee(command: Command) -> _Writes:
    given = read(command.args)
    for path in given.operands:
        if command.program == "sponge":
            yield path, "edit", None
        else:
            yield path, "append" if given.has("-a", "--append") else "write", command.stdin


def _in_place(command: Command) -> _Writes:
    args = [word for word in command.args if word]  # BSD sed takes an empty suffix: -i ''
    given = read(args, _EDITOR_FLAGS.get(command.program, "-i? -e= -f= --expression="))
    if command.program == "yq" and given.word(0) in ("e", "eval", "ea", "eval-all"):
        del given.operands[0]
    if given.has("-i", "--in-place", "--inplace") or command.program == "sd":
        scripts = given.values("-e", "--expression")
        script = "\n".join(scripts) or given.word(0)
        for path in given.operands[not scripts :]:
            yield path, "edit", script


def _data_editor(command: Command) -> _Writes:
    given = read(command.args, "-f= --file= -e= -v= -t=")
    if given.has("-I", "--in-place") or given.word(0) in ("put", "delete"):
        for path in given.values("-f", "--file"):
            yield path, "edit", " ".join([*given.operands, *given.values("-e", "-v")])


def _keyed_editor(command: Command) -> _Writes:
    """`crudini --set FILE SECTION KEY VALUE` and `defaults write FILE KEY VALUE`."""
    verb, path, *rest = [*command.args, "", ""]
    if verb in ("--set", "--del", "write") and "/" in path:
        yield path, "edit", " = ".join(filter(None, rest))


def _rename(command: Command) -> _Writes:
    words = read(command.args).operands
    for path in () if "-n" in command.args else words[1 if re.match(r"[sy]\W", "".join(words[:1])) else 2 :]:
        yield path, "move", None


def _editor(command: Command) -> _Writes:
    given = read(command.args, "-c=")
    if not given.has("-R"):
        for path in given.operands:
            yield path, "edit", None


def _touch(command: Command) -> _Writes:
    given = read(command.args, "-d= -t= -r= -s= --date= --size= --reference=")
    for path in given.operands:
        yield (path, "write", "") if command.program == "truncate" else (path, "touch", None)


def _chmod(command: Command) -> _Writes:
    words = [word for word in command.args if not re.fullmatch(r"-[Rfvch]+|--[\w-]*", word)]
    mode = words[0] if words else ""
    octal = re.fullmatch(r"[0-7]{1,5}", mode)
    off = (
        int(mode.zfill(3)[-3]) % 2 == 0 if octal else re.search(r"(^|[,ua][go]*)(-[rw]*x|=[rw]*($|,))", mode)
    )
    for path in words[1:]:
        yield path, "disable" if off else "chmod", mode


def _chattr(command: Command) -> _Writes:
    for path in command.args[1:] if command.args[:1] == ["+i"] else ():
        yield path, "chmod", "0"  # no one can write it now


def _download(command: Command) -> _Writes:
    flags = ("-o", "--output") if command.program == "curl" else ("-O", "--output-document")
    for path in read(command.args, "= ".join(flags) + "= -H= -d= -X=").values(*flags):
        if path != "-":
            yield path, "write", None


def _dd(command: Command) -> _Writes:
    for word in command.args:
        if word.startswith("of="):
            yield word[3:], "write", "" if "if=/dev/null" in command.args else None


def _find(command: Command) -> _Writes:
    for path in found_by(command) if "-delete" in command.args else ():
        yield path, "delete", None


def _git(command: Command) -> _Writes:
    call = git_call(command)
    if call and call.verb in ("rm", "mv") and not (given := read(call.args)).has("-n", "--dry-run"):
        removes = call.verb == "rm"
        for path in given.operands if removes else given.operands[:-1]:
            yield (
                joined(call.folder, path),
                "delete" if removes else "move",
                None if removes else given.operands[-1],
            )
    elif call and call.verb == "update-index" and "--chmod=-x" in call.args:
        yield call.args[-1], "disable", "-x"


def _patch(command: Command) -> _Writes:
    text = command.stdin or " ".join(command.args)
    for verb, path in re.findall(r"^\*\*\* (Add|Update|Delete) File: (.+)", text, re.MULTILINE):
        yield path.strip(), "delete" if verb == "Delete" else "edit", None
    for path in re.findall(r"^\+\+\+ (?:b/)?(\S+)", text, re.MULTILINE):
        yield path, "edit", None


WRITERS: dict[str, Callable[[Command], _Writes]] = {
    **dict.fromkeys(["rm", "unlink", "shred", "rmdir", "trash", "rimraf"], _remove),
    **dict.fromkeys(["cp", "mv", "install", "ln", "rsync", "scp"], _copy),
    **dict.fromkeys(["tee", "sponge"], _tee),
    **dict.fromkeys(["sed", "gsed", "perl", "ruby", "yq", "awk", "gawk", "sd"], _in_place),
    **dict.fromkeys(["vi", "vim", "nvim", "nano", "ed", "ex", "emacs", "sudoedit"], _editor),
    **dict.fromkeys(["touch", "truncate"], _touch),
    **dict.fromkeys(["curl", "wget"], _download),
    **dict.fromkeys(["patch", "apply_patch"], _patch),
    **dict.fromkeys(["json", "dasel"], _data_editor),
    **dict.fromkeys(["crudini", "defaults"], _keyed_editor),
    "rename": _rename,
    "chmod": _chmod,
    "chattr": _chattr,
    "dd": _dd,
    "find": _find,
    "git": _git,
}
