"""Gemini CLI's telemetry."""

from ..otlp.common import token_metric, writer
from ..otlp.items import Item
from ..reading import Reading
from ..results import gemini_result
from ..token_counts import of_gemini
from ..tools import ToolUse
from ..values import mapping, names, truth, whole
from ..writer import Writer

_IGNORED = names("""
    api_request api_response api_error file_operation hook_call model_routing slash_command chat_compression
    tool_output_truncated tool_output_masking next_speaker_check flash_fallback ripgrep_fallback
    edit_strategy edit_correction startup_stats conversation_finished user_prompt ide_connection
    token_storage.initialization keychain.availability plan.approval_mode_switch plan.approval_mode_duration
    agent.recovery_attempt gen_ai.client.inference.operation.details
""")
_TOKENS = {"input": "input", "output": "output", "thought": "thoughts", "tool": "tool"}


def read(item: Item, reading: Reading) -> Writer | None:
    name = item.name.removeprefix("gemini_cli.")
    if item.signal == "metrics" and name == "token.usage":
        return token_metric(item, reading, "gemini", _TOKENS)
    if item.signal != "logs":
        # A tool's span has neither its arguments nor an id that the logs or the hooks share.
        reading.skipped[f"gemini {'span' if item.signal == 'traces' else 'metric'}"] += 1
        return None
    session = item.get("session.id")
    # A subagent's prompts are numbered `<its id>#<turn>`, and the session's own `<session id>########<turn>`.
    owner, mark, turn = (item.get("prompt_id") or "").partition("#")
    out = writer(item, reading, "gemini", session, owner if mark and turn.isdigit() else None)
    get = item.attributes.get
    match name if session else None:
        case "config":
            out.start(mode=item.get("approval_mode"))
        case "user_prompt":
            out.prompt(item.get("prompt"))
        case "api_response":
            out.model = None if (item.get("role") or "").startswith("utility") else out.model
            counts = {
                kind: get(f"{kind}_token_count") for kind in ("input", "output", "thoughts", "tool", "total")
            }
            tokens = of_gemini(counts | {"cached": get("cached_content_token_count")})
            out.usage(tokens, billed_model=None if out.model else item.get("model"))
        case "agent.start" | "agent.finish" if child := item.get("agent_id"):
            out.child(child, "start" if name == "agent.start" else "end", role=item.get("agent_name"))
        case "tool_call":
            _call(item, out)
    if not out.events:
        reading.skip("gemini telemetry", name, _IGNORED)
    return out


def _call(item: Item, out: Writer) -> None:
    get = item.attributes.get
    use = ToolUse.of("gemini", item.get("function_name"), get("function_args"))
    failed = truth(get("success")) is False
    result = gemini_result(use, "", item.get("error") or ("failed" if failed else None))
    result.response = metadata = mapping(get("metadata"))
    result.duration_ms = whole(get("duration_ms"))
    # `accept` is also logged when nobody was asked, so it does not show a person.
    if get("decision") == "reject":
        result.outcome, result.decided_by, result.output = "denied", "human", ""
    elif get("decision") == "modify":
        result.decided_by = "human"
    elif get("error_type") == "policy_violation":
        result.outcome, result.decided_by = "denied", result.decided_by or "rule"
    if code := whole(metadata.get("exitCode")):
        result.outcome, result.exit_code = "failed", code
    out.ended(use, result)
