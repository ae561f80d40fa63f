"""Claude Code's telemetry."""

from ..otlp.common import token_metric, writer
from ..otlp.items import Item
from ..reading import Reading
from ..results import claude_decider
from ..token_counts import apart
from ..tools import Result, ToolUse
from ..values import mapping, names, prose, truth, whole, word
from ..writer import Writer

_IGNORED = names("""
    api_error api_request api_request_body api_response_body api_retries_exhausted api_refusal at_mention
    auth compaction feedback_survey hook_execution_start hook_execution_complete hook_registered
    hook_plugin_metrics internal_error managed_settings_resolved mcp_server_connection
    permission_mode_changed plugin_installed plugin_loaded skill_activated subagent_completed user_prompt
    hook interaction llm_request
    assistant_response retention_sweep
""")
_OWN_VOICE = ("repl_main_thread", "sdk")
_TOKENS = {"input": "input", "output": "output", "cacheRead": "cache_read", "cacheCreation": "cache_write"}


def read(item: Item, reading: Reading) -> Writer | None:
    name = item.name.removeprefix("claude_code.")
    reading.check_version("claude", item.resource.get("service.version"))
    if item.signal == "metrics":
        if name == "token.usage":
            return token_metric(item, reading, "claude", _TOKENS)
        reading.skipped["claude metric"] += 1
        return None
    out = writer(item, reading, "claude", item.get("session.id"), item.get("agent_id"))
    get = item.attributes.get
    match name if out.session else None:
        case "user_prompt":
            out.prompt(item.get("prompt"))
        case "interaction":
            out.at = item.start
            out.prompt(item.get("user_prompt"))
        # Helpers that write titles answer too, and so do teammates, which are not told apart here.
        case "assistant_response" if out.root or (item.get("query_source") or "sdk").startswith(_OWN_VOICE):
            words = item.get("response")
            out.reply(None if words == "<REDACTED>" else words)
        case "api_request" | "llm_request":
            out.model = None  # helper models answer too, so the session's model is taken from its calls
            tokens = apart(
                input=get("input_tokens"), output=get("output_tokens"),
                cache_read=get("cache_read_tokens"), cache_write=get("cache_creation_tokens"),
            )  # fmt: skip
            model = item.get("model")
            out.usage(tokens, billed_model=f"{model}-fast" if model and get("speed") == "fast" else model)
        case "tool_decision" | "tool.blocked_on_user":
            _decision(item, out)
        case "tool_result" | "tool.execution" | "tool":
            _result(item, out)
    if not out.events:
        reading.skip("claude telemetry", name, _IGNORED)
    return out


def _use(item: Item) -> ToolUse:
    arguments = dict(mapping(item.attributes.get("tool_input")))
    # `tool_input` is cut short when it is long. The parameters have the whole command.
    if command := mapping(item.attributes.get("tool_parameters")).get("full_command") or item.get(
        "full_command"
    ):
        arguments["command"] = command
    if path := item.get("file_path"):
        arguments["file_path"] = path
    return ToolUse.of(
        "claude", item.get("tool_name"), arguments, item.get("tool_use_id", "gen_ai.tool.call.id")
    )


def _decision(item: Item, out: Writer) -> None:
    use, mode = _use(item), item.get("permission_mode")
    decider = claude_decider(item.get("source"), item.get("app.entrypoint"))
    if not use.call_id:
        return  # older versions: nothing ties it to the result, which says the same
    refused = item.get("decision") == "reject"
    if item.signal == "traces":
        # This span does not say what was decided on. The log's record of the decision does.
        out.began(use, decided_by=decider, outcome="denied" if refused else None)
    elif refused:
        out.ended(use, Result("denied", decided_by=decider), mode=mode)
    else:
        out.began(use, decided_by=decider, mode=mode)
        out.decision(use, True, decider)


def _result(item: Item, out: Writer) -> None:
    use, get = _use(item), item.attributes.get
    if item.signal == "traces" and not use.call_id:
        return
    outcome = {True: "ok", False: "failed", None: None}[truth(get("success"))]
    result = Result(
        outcome, decided_by=claude_decider(item.get("decision_source"), item.get("app.entrypoint"))
    )
    result.duration_ms = whole(get("duration_ms"))
    if commit := item.get("vcs.ref.head.revision") or mapping(get("tool_parameters")).get("git_commit_id"):
        result.commits = [word(commit)]
    shown = (event.attributes.get("output") for event in item.children if event.name == "tool.output")
    result.output = prose(list(shown)) or item.get("error") or ""
    out.ended(use, result, branch=item.get("vcs.ref.head.name"))
