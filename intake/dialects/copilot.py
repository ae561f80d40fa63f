"""Copilot's hook payloads, tools and results. Its hooks come in its own spelling, or in Claude Code's."""

from .common import after, before, ending, exited, fields, text, tool_call

_TOOLS = {
    **dict.fromkeys(("bash", "powershell", "run_in_terminal"), "Bash"),
    **dict.fromkeys(("create", "create_file"), "Write"),
    **dict.fromkeys(("edit", "str_replace", "insert", "replace_string_in_file"), "Edit"),
    **dict.fromkeys(("view", "read_file"), "Read"),
    **dict.fromkeys(("grep", "rg"), "Grep"),
    "multi_replace_string_in_file": "MultiEdit",
    "glob": "Glob",
    "web_fetch": "WebFetch",
    "task": "Agent",
    "ask_user": "AskUserQuestion",
    "exit_plan_mode": "ExitPlanMode",
}
_REFUSALS = (
    ("Permission to run this tool was denied", "rule"),
    ("Permission denied and could not request permission", "unattended"),
    ("The user rejected", "human"),
    ("Denied by preToolUse hook", "hook"),
)
_SIGNS = (
    ("notification_type", "Notification"),
    ("permissionSuggestions", "Notification"),  # it comes before the rules, so nobody need have been asked
    ("toolResult", "PostToolUse"),
    ("toolName error", "PostToolUseFailure"),
    ("toolName", "PreToolUse"),
    ("agentName stopReason", "SubagentStop"),
    ("agentName", "SubagentStart"),
    ("stopReason", "Stop"),
    ("prompt", "UserPromptSubmit"),
    ("source", "SessionStart"),
    ("reason", "SessionEnd"),
)
"""In its own spelling a payload does not name its event, so its fields have to."""
_EXIT = " with exit code "


def call_of(name: object, arguments: object) -> "tuple[str | None, dict]":
    if name == "str_replace_editor":
        name = fields(arguments).get("command")
    return tool_call(_TOOLS, name, arguments)


def ending_of(tool: "str | None", output: object, error: "str | None") -> dict:
    """Copilot reports success for a command that failed. The exit code closes the output."""
    if error is not None:
        decider = next((who for opening, who in _REFUSALS if error.startswith(opening)), None)
        return ending("denied" if decider else "failed", error, decided_by=decider)
    if tool != "Bash":
        return ending("ok", output, response={"type": "create"} if tool == "Write" else {})
    printed, _, last = (text(output) or "").rstrip().rpartition("\n")
    code = last.rpartition(_EXIT)[2][:-1]
    if last.startswith("<") and _EXIT in last and len(code) < 12 and code.removeprefix("-").isdecimal():
        return exited(int(code), printed)
    return exited(None, output)


def translate(payload: dict) -> dict:
    def get(*names: str) -> object:
        return next((payload[name] for name in names if payload.get(name) is not None), None)

    signed = (event for keys, event in _SIGNS if all(key in payload for key in keys.split()))
    event = text(get("hook_event_name", "hookEventName")) or next(signed, None)
    common = {
        "hook_event_name": event,
        "session_id": text(get("parentAgentId", "parent_agent_id", "sessionId", "session_id")),
        "agent_id": text(get("agentId", "agent_id")),
        "agent_type": text(get("agentType", "agent_type")),
        "last_assistant_message": text(get("response", "last_assistant_message")),
        **{name: get(name) for name in ("cwd", "timestamp", "source", "reason", "prompt", "tool_use_id")},
    }
    tool, arguments = call_of(get("toolName", "tool_name"), get("toolArgs", "tool_input"))
    if event == "PreToolUse":
        return common | before(tool, arguments)
    if event in ("PostToolUse", "PostToolUseFailure"):
        result = fields(get("toolResult", "tool_result"))
        output = result.get("textResultForLlm") or result.get("text_result_for_llm") or get("tool_response")
        worked = event == "PostToolUse" and (result.get("resultType") or result.get("result_type")) in (
            None,
            "success",
        )
        error = None if worked else text(get("error")) or text(output) or ""
        return common | after(tool, arguments, ending_of(tool, output, error))
    return common
