"""The commands and patches inside a script of Codex's code mode, for versions that give them no rows of their own."""

import re
from typing import NamedTuple

from ..tools import Result, ToolUse
from ..values import mapping, objects, text, whole

_STRING = r""""(?:[^"\\\n]|\\.)*+"|`(?:[^`\\]|\\.)*+`|'(?:[^'\\\n]|\\.)*+'"""
_TOKEN = re.compile(
    rf"""["']?\b(cmd|workdir)["']?\s{{0,9}}:\s{{0,9}}({_STRING})|["']?\bsession_id["']?\s{{0,9}}:\s{{0,9}}(\d+)|({_STRING})""",
    re.S,
)
_ESCAPE = re.compile(r"\\(.)", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": ""}
_EXIT = re.compile(r"""^\{?["']?exit(?:_code)?["']?[=:] ?(-?\d{1,4})\b""", re.M | re.I)
_PROCESS = re.compile(r"""session[_ ]id["']?[=: ] ?(\d{1,9})\b""", re.I)
_LONGEST, _MOST_CALLS = 400_000, 20


class Script(NamedTuple):
    commands: list[ToolUse]
    """The first has the script's call id, and the others that id with a number."""
    polled: list[str]
    """The running processes that it asks for more output."""


def read_script(source: str, call_id: str | None) -> Script:
    script = Script([], [])
    for key, value, process, _ in _TOKEN.findall(source[:_LONGEST]):
        if process:
            script.polled.append(process)
        elif key == "cmd" and len(script.commands) < _MOST_CALLS:
            own = f"{call_id}#{len(script.commands) + 1}" if script.commands else call_id
            script.commands.append(ToolUse("Bash", {"cmd": _unquoted(value)}, own))
        elif key == "workdir" and script.commands:
            script.commands[-1].arguments["workdir"] = _unquoted(value)
    return script


def _unquoted(literal: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPES.get(escape[1], escape[1]), literal[1:-1])


def script_results(output: object, wanted: int) -> list[tuple[Result, str | None]]:
    """For each of a script's calls, its result and the id of its process if that still runs.

    A script prints what it likes. With one part for each call, each has its own; otherwise all share the whole.
    """
    if isinstance(output, str):
        parts = [output.partition("\nOutput:\n")[2]]
    else:
        parts = [text(part.get("text")) or "" for part in objects(output)[1:]]
    if len(parts) == wanted:
        return [_result([part]) for part in parts]
    if wanted == 1:
        return [_result(parts)]
    return [(Result(output=_result(parts)[0].output), None) for _ in range(wanted)]


def _result(parts: list[str]) -> tuple[Result, str | None]:
    texts, code, process = [], None, None
    for part in parts:
        fields = mapping(part)
        if not fields.keys().isdisjoint(("exit_code", "session_id", "chunk_id")):
            code, process = whole(fields.get("exit_code")), whole(fields.get("session_id"))
            texts.append(text(fields.get("output")) or "")
            continue
        texts.append(part)
        if exited := _EXIT.search(part[-100:]):
            code = int(exited[1])
        elif running := _PROCESS.search(part[-100:]):
            process = running[1]
    outcome = None if code is None else "failed" if code else "ok"
    return Result(outcome, code, output="\n".join(texts)), str(process) if process else None
