"""What the dialects share. Any field of a payload may be missing, or of another type."""

from ..edits import PATCH_START
from ..fastjson import loads

_ARGUMENTS = {
    "filePath": "file_path",
    "path": "file_path",
    "file_text": "content",
    "contents": "content",
    "old_str": "old_string",
    "oldString": "old_string",
    "new_str": "new_string",
    "newString": "new_string",
    "replaceAll": "replace_all",
    "working_directory": "workdir",
}


def text(value: object) -> "str | None":
    return value if isinstance(value, str) and value else None


def number(value: object) -> "int | None":
    return int(value) if isinstance(value, int | float) and -(2**48) < value < 2**48 else None


def fields(value: object) -> dict:
    """An object, also when it is JSON inside a string."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = loads(value.encode(errors="replace"))
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def tool_call(names: "dict[str, str]", name: object, arguments: object) -> "tuple[str | None, dict]":
    """A tool and its arguments under their common names. `names` has those of one client's tools."""
    given, own = fields(arguments), text(name)
    tool = names.get(own or "", own)
    if tool in ("apply_patch", "Edit"):
        for patch in (arguments, given.get("patchText"), given.get("input"), given.get("patch")):
            if isinstance(patch, str) and patch.lstrip().startswith(PATCH_START):
                return "apply_patch", {"command": patch}
    if tool == "apply_patch":
        return tool, {}
    renamed = _renamed(given)
    if isinstance(swaps := given.get("edits") or given.get("replacements"), list):
        renamed.pop("replacements", None)
        renamed["edits"] = [_renamed(fields(swap)) for swap in swaps]
    return tool, renamed


def _renamed(given: dict) -> dict:
    return {_ARGUMENTS.get(key, key): value for key, value in given.items()}


def ending(outcome: "str | None", output: object = None, **more: object) -> dict:
    """How a call ended. `more` may have `exit_code`, `decided_by`, and a `response` for `intake.edits`."""
    return {"outcome": outcome, "output": text(output) or "", **more}


def exited(code: "int | None", output: object) -> dict:
    """A command with no exit code is still running, or was stopped."""
    return ending(None if code is None else "failed" if code else "ok", output, exit_code=code)


def before(tool: "str | None", arguments: dict) -> dict:
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}


def after(tool: "str | None", arguments: dict, ended: dict) -> dict:
    """Only a command's output and a refusal's words are passed on. Any other may quote a file."""
    status = dict(ended)
    output, response = status.pop("output"), status.pop("response", {})
    return {
        **before(tool, arguments),
        "hook_event_name": "PostToolUse",
        "tool_response": {**response, "stdout": output} if tool == "Bash" else response,
        "error": output if status["outcome"] == "denied" else None,
        "ending": status,
    }
