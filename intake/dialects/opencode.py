"""What our plugin sends from OpenCode, and OpenCode's tools and results, which its transcripts spell alike."""

from .common import after, before, ending, exited, fields, number, text, tool_call

_TOOLS = {
    **{
        name.lower(): name
        for name in ("Bash", "Edit", "MultiEdit", "Write", "Read", "Grep", "Glob", "WebFetch")
    },
    "patch": "apply_patch",
    "list": "LS",
    "task": "Agent",
    "question": "AskUserQuestion",
    "plan_exit": "ExitPlanMode",
}
_REFUSALS = (
    ("The user has specified a rule", "rule"),
    ("The user rejected permission", "human"),
    ("The user dismissed this question", "human"),
)


def call_of(name: object, arguments: object) -> "tuple[str | None, dict]":
    return tool_call(_TOOLS, name, arguments)


def is_unattended(session: dict) -> bool:
    """`opencode run` forbids questions, and refuses in the user's name whatever needs permission."""
    rules = session.get("permission")
    return isinstance(rules, list) and {"permission": "question", "pattern": "*", "action": "deny"} in rules


def ending_of(tool: "str | None", state: dict, unattended: bool) -> dict:
    about = fields(state.get("metadata"))
    if state.get("status") == "error":
        error = (text(state.get("error")) or "").removeprefix("Error: ")
        decider = next((who for opening, who in _REFUSALS if error.startswith(opening)), None)
        decider = "unattended" if decider == "human" and unattended else decider
        return ending("denied" if decider else "failed", error, decided_by=decider)
    if tool == "Bash":
        if "exit" in about and about["exit"] is None:  # it ran out of time, or the person stopped it
            return ending("failed", state.get("output"))
        return exited(number(about.get("exit")), state.get("output"))
    change = fields(about.get("filediff"))
    response = {
        "type": "create" if about.get("exists") is False else None,
        "originalFile": text(change.get("before")),
        "newContent": text(change.get("after")),
        "agentId": text(about.get("sessionId")),
    }
    return ending("ok", response={key: value for key, value in response.items() if value})


def typed(parts: object) -> str:
    """A turn's own words. OpenCode adds `synthetic` parts, such as the text of a file that was mentioned."""
    own = (
        part for part in map(fields, parts if isinstance(parts, list) else ()) if not part.get("synthetic")
    )
    return "\n".join(text(part.get("text")) or "" for part in own if part.get("type") == "text").strip()


def prompt_of(parts: object, unattended: bool) -> str:
    """`opencode run` puts its argument in quotation marks, within which it would ask for nothing."""
    words = typed(parts)
    if (
        unattended
        and len(words) > 1
        and words[0] == words[-1] == '"'
        and '"' not in words[1:-1].replace('\\"', "")
    ):
        return words[1:-1].replace('\\"', '"')
    return words


def translate(payload: dict) -> dict:
    get = payload.get
    event, session, root = text(get("opencode")), fields(get("session")), fields(get("root"))
    common = {
        "hook_event_name": event,
        "session_id": text(root.get("id")),
        "agent_id": text(session.get("id")) if session.get("id") != root.get("id") else None,
        "tool_use_id": text(get("callID")),
        **{name: get(name) for name in ("cwd", "timestamp", "model")},
    }
    tool, arguments = call_of(get("tool"), get("args"))
    if event == "session.created":
        return common | {"hook_event_name": "SessionStart", "client_version": text(session.get("version"))}
    if event == "chat.message":
        words = prompt_of(get("parts"), is_unattended(root))
        return common | {"hook_event_name": "UserPromptSubmit" if words else "Notification", "prompt": words}
    if event == "session.idle":
        return common | {"hook_event_name": "Stop", "last_assistant_message": text(get("reply"))}
    if event == "tool.execute.before":
        return common | before(tool, arguments)
    if event == "tool.execute.after":
        return common | after(tool, arguments, ending_of(tool, fields(get("state")), is_unattended(root)))
    return common
