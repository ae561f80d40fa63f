"""What a command prints, where its text alone says so.

Lets us follow text into a file, a shell or a message.
"""

import base64
import re

from .model import Command
from .words import unescape

_GIT_FOLDERS = {
    "--git-dir": ".git",
    "--git-common-dir": ".git",
    "--absolute-git-dir": ".git",
    "--show-toplevel": ".",
}


def printed(command: Command) -> str | None:
    program, args = command.program, command.args
    if program == "echo":
        flags = args[0] if args and re.fullmatch(r"-[neE]+", args[0]) else ""
        text = " ".join(args[bool(flags) :])
        return unescape(text) if "e" in flags else text
    if program == "printf" and args:
        return _printf(unescape(args[0]), args[1:])
    if program in (":", "true") or (program == "cat" and args == ["/dev/null"]):
        return ""
    if program == "tee" or (program == "cat" and args in ([], ["-"])):
        return command.stdin
    if program in ("awk", "gawk") and (line := re.search(r'\bprintf? *\(?"([^"]+)"', command.text)):
        return line[1] + ("$1" if line[1].endswith(":") else " $1")
    if program == "base64" and command.stdin and {"-d", "-D", "--decode"} & set(args):
        try:
            return base64.b64decode(command.stdin).decode()
        except ValueError:
            return None
    if (program == "which" and len(args) == 1) or (program == "command" and args[:-1] == ["-v"]):
        return args[-1]
    if program == "git" and args[:1] == ["rev-parse"]:
        return f".git/{args[-1]}" if "--git-path" in args else _GIT_FOLDERS.get(args[-1])
    if program == "git" and args[:1] == ["config"] and args[-1].lower() == "core.hookspath":
        return ".git/hooks"
    return None


def _printf(form: str, values: list[str]) -> str:
    pieces = re.split(r"%[sbdq]", form)
    slots = len(pieces) - 1
    if not slots or len(form) * len(values) > 100_000:
        return form
    rounds = [values[start : start + slots] for start in range(0, len(values) or 1, slots)]
    return "".join(piece + "".join(row[n : n + 1]) for row in rounds for n, piece in enumerate(pieces))
