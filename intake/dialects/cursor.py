"""Cursor's hook payloads and tools, as its documentation gives them."""

import os

from .common import after, before, ending, exited, fields, number, text, tool_call

TOOLS = {
    "Shell": "Bash",
    "StrReplace": "Edit",
    "Task": "Agent",
    "ApplyPatch": "apply_patch",
    "ReadFile": "Read",
}
_EVENTS = {
    "sessionStart": "SessionStart",
    "sessionEnd": "SessionEnd",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "afterAgentResponse": "Stop",
    "subagentStart": "SubagentStart",
    "subagentStop": "SubagentStop",
    "stop": "Notification",
    "preCompact": "PreCompact",
}


def translate(payload: dict) -> dict:
    get = payload.get
    event, roots = text(get("hook_event_name")) or "", get("workspace_roots")
    root = text(roots[0]) if isinstance(roots, list) and roots else None
    own, parent = text(get("conversation_id")) or text(get("session_id")), text(get("parent_conversation_id"))
    common = {
        "hook_event_name": _EVENTS.get(event, event),
        "session_id": parent or own,
        "agent_id": text(get("subagent_id")) or (parent and own),
        "agent_type": text(get("subagent_type")),
        # A user's hooks start in `~/.cursor`, so the hook's own folder tells nothing.
        "cwd": text(get("cwd")) or root or os.environ.get("CURSOR_PROJECT_DIR") or "/",
        "model": text(get("model")),
        "client_version": text(get("cursor_version")),
        "prompt": text(get("prompt")),
        "last_assistant_message": text(get("text"))
        if event == "afterAgentResponse"
        else text(get("summary")),
        "reason": text(get("reason")),
        "tool_use_id": " ".join((text(get("tool_use_id")) or "").split()) or None,
        "duration_ms": number(get("duration")),
    }
    return common | _call(event, payload)


def _call(event: str, payload: dict) -> dict:
    get = payload.get
    tool, arguments = tool_call(TOOLS, get("tool_name"), get("tool_input"))
    if event == "preToolUse":
        return before(tool, arguments)
    if event == "postToolUse":
        return after(tool, arguments, _printed(get("tool_output")) if tool == "Bash" else ending("ok"))
    if event == "postToolUseFailure":
        outcome = "denied" if get("failure_type") == "permission_denied" else "failed"
        return after(tool, arguments, ending(outcome, get("error_message")))
    if event == "beforeShellExecution":
        return before("Bash", {"command": get("command")})
    if event == "afterShellExecution":
        return after("Bash", {"command": get("command")}, exited(None, get("output")))
    if event == "afterFileEdit":
        return after("Edit", {"file_path": get("file_path"), "edits": get("edits")}, ending("ok"))
    return {}


def _printed(output: object) -> dict:
    if not (result := fields(output)):
        return exited(None, output)
    streams = (text(result.get(name)) for name in ("output", "stdout", "stderr"))
    return exited(number(result.get("exitCode")), "\n".join(filter(None, streams)))
