"""Cuts file contents and tool output out of a client's hook payload, and keeps its shape."""

from .edits import EDIT_TOOLS, PATCH_START
from .redact import redact

TYPE_CHECKING = False  # importing `typing` would slow the hook
if TYPE_CHECKING:
    from collections.abc import Callable

SHELL_TOOLS = frozenset({"Bash", "PowerShell", "run_shell_command", "exec_command", "shell"})
EXCERPT = 200
"""Characters kept from each end of a command's output."""

_READ_TOOLS = frozenset(
    {"Read", "Grep", "Glob", "NotebookRead", "WebFetch", "WebSearch", "read_file", "read_many_files", "glob"}
    | {"grep_search", "search_file_content", "list_directory", "web_fetch", "google_web_search", "view_image"}
)
_SPAWN_TOOLS = frozenset({"Agent", "Task", "invoke_agent"})
_AGENT_TOOLS = _SPAWN_TOOLS | {"SendMessage", "complete_task"}
_FILE_TEXT = frozenset(
    {
        "content",
        "contents",
        "old_string",
        "new_string",
        "edits",
        "new_source",
        "file_text",
        "oldString",
        "newString",
    }
    | {"originalFile", "structuredPatch", "gitDiff", "originalContent", "newContent", "fileDiff", "base64"}
    | {"original_file", "updated_file", "ai_proposed_content", "inlineData"}
)
_PROMPT_TEXT = frozenset({"prompt", "custom_instructions", "last_assistant_message", "prompt_response"})
_TASK_TEXT = frozenset({"message", "content", "llmContent"})
_OUTCOME_LINES = ("Exit code", "Exit Code", "Process exited with code", "Signal: ")
_MAX_SAID = 64 * 1024
_MAX_COMMAND = 4 * 1024 * 1024
_MAX_ARGUMENT = 1000
_MAX_ITEMS = 100
_MAX_DEPTH = 12
_MARGIN = 8192
"""Read past a cut when redacting: longer than a private key."""


def cut(payload: dict, *, prompts: bool = True) -> dict:
    """A copy without file contents, with output down to an excerpt, and with secrets still to be redacted."""
    tool = payload.get("tool_name")
    tool = tool if isinstance(tool, str) else ""
    kept = {}
    for key, value in payload.items():
        if key == "tool_input":
            kept[key] = _cut_input(tool, value)
        elif key == "tool_response":
            kept[key] = _cut_response(tool, value)
        elif key == "error":
            kept[key] = _trim(value, _first_line if tool in EDIT_TOOLS else excerpt)
        else:
            kept[key] = _trim(value, _said)
    if prompts:
        return kept
    spawns = tool in _SPAWN_TOOLS or tool.endswith("spawn_agent")
    return _without_prompts(kept, _PROMPT_TEXT | _TASK_TEXT if spawns else _PROMPT_TEXT)


def _without_prompts(fields: dict, keys: frozenset) -> dict:
    kept = dict(fields)
    for key, value in fields.items():
        if key in keys:
            # A turn that no person typed opens with a tag, and that is how it is told from a prompt.
            tag = value[: value.find(">", 0, 200) + 1] if isinstance(value, str) and value[:1] == "<" else ""
            kept[key] = tag + "[not kept]"
        elif isinstance(value, dict):
            kept[key] = _without_prompts(value, keys)
    return kept


def _is_between_agents(tool: str) -> bool:
    return tool in _AGENT_TOOLS or tool.startswith(("collaboration", "Task", "Team"))


def _cut_input(tool: str, given: object) -> object:
    if _is_between_agents(tool):
        return _trim(given, _said, drop=frozenset())
    kept = _trim(given, lambda text: _shorten(text, _MAX_ARGUMENT))
    if isinstance(given, dict) and isinstance(kept, dict):
        for key in ("command", "cmd", "sql", "query", "statement", "input"):
            if not isinstance(text := given.get(key), str):
                continue
            if tool == "apply_patch" or (key == "input" and text.startswith(PATCH_START)):
                kept[key] = "".join(line + "\n" for line in text.split("\n") if line.startswith("*** "))
            elif key != "input":
                # The rules must see all of a command: the dangerous part may come last.
                kept[key] = _shorten(text, _MAX_COMMAND)
    return kept


def _cut_response(tool: str, response: object) -> object:
    if isinstance(response, dict):
        response = {key: value for key, value in response.items() if key != "returnDisplay"}
    if _is_between_agents(tool):
        return _trim(response, _said, drop=frozenset())
    if tool in SHELL_TOOLS or tool == "apply_patch":
        return _trim(response, excerpt)
    if tool in EDIT_TOOLS:
        return _trim(response, _first_line)
    if tool in _READ_TOOLS:
        error = response.get("error") if isinstance(response, dict) else None
        return {"error": _trim(error, _first_line)} if error else {} if isinstance(response, dict) else ""
    return _trim(response, lambda text: _shorten(text, EXCERPT), items=3)


def _trim(
    value: object,
    shorten: "Callable[[str], str]",
    *,
    drop: frozenset = _FILE_TEXT,
    items: int = _MAX_ITEMS,
    depth: int = 0,
) -> object:
    if isinstance(value, str):
        return shorten(value)
    if not isinstance(value, dict | list):
        return value
    if depth >= _MAX_DEPTH:
        return None
    if isinstance(value, list):
        return [_trim(item, shorten, drop=drop, items=items, depth=depth + 1) for item in value[:items]]
    return {
        key: _trim(value[key], shorten, drop=drop, items=items, depth=depth + 1)
        for key in list(value)[:_MAX_ITEMS]
        if key not in drop
    }


def excerpt(output: str) -> str:
    """Both ends of a command's output, and the lines that give its exit status or name a new commit."""
    if len(output) <= 2 * EXCERPT:
        return output
    start = _shorten(output, EXCERPT)
    end = redact(output[-EXCERPT - _MARGIN :])[-EXCERPT:].partition("\n")[2]
    telling = [_shorten(line, EXCERPT) for line in output.split("\n") if _is_telling(line)]
    between = [line for line in telling[-_MAX_ITEMS:] if line + "\n" not in start and line not in end]
    return "\n".join([start, *between, end])


def _is_telling(line: str) -> bool:
    if line.startswith(_OUTCOME_LINES):
        return True
    if not line.startswith(("[", "Output: [")):
        return False
    inside, closed, _ = line[:300].partition("] ")
    commit = inside.rpartition(" ")[2]
    return bool(closed) and len(commit) >= 7 and not commit.strip("0123456789abcdef")


def _said(text: str) -> str:
    return _shorten(text, _MAX_SAID)


def _first_line(text: str) -> str:
    return _shorten(text.partition("\n")[0], _MAX_ARGUMENT)


def _shorten(text: str, limit: int) -> str:
    """Redacts before it cuts, since half a secret is no longer recognised."""
    return text if len(text) <= limit else redact(text[: limit + _MARGIN])[:limit] + "…"
