"""Codex's telemetry."""

from ..otlp.common import writer
from ..otlp.items import Item
from ..reading import Reading
from ..results import codex_blocked_call, codex_refusal, codex_result
from ..token_counts import cache_within_input
from ..tools import Result, ToolUse
from ..values import names, truth, whole
from ..writer import Writer

_IGNORED = names("""
    api_request sse_event websocket_connect websocket_request websocket_event startup_phase turn_ttft
    auth_recovery sandbox_outcome agent_communication tool_result user_prompt unnamed
    guardian_probe_comparison conversation_starts
""")


def read(item: Item, reading: Reading) -> Writer | None:
    reading.check_version("codex", item.resource.get("service.version"))
    if item.signal == "logs":
        return _event(item, item.name, reading)
    # Its spans trace its own source code. A few carry the same events as the logs, without the arguments.
    events = [event for event in item.children if event.get("event.name") == "codex.tool_result"]
    outs = [_event(event, "codex.tool_result", reading) for event in events]
    if not outs:
        reading.skipped[f"codex {'span' if item.signal == 'traces' else 'metric'}"] += 1
        return None
    outs[0].events = [event for out in outs for event in out.events]
    return outs[0]


def _event(item: Item, name: str, reading: Reading) -> Writer:
    name = name.removeprefix("codex.") if name.startswith("codex.") else "unnamed"
    out = writer(item, reading, "codex", item.get("conversation.id", "sender_thread_id"))
    get = item.attributes.get
    match name if out.session else None:
        case "conversation_starts" if _may_write_titles(item):
            reading.helpers.append(out.session)
        case "conversation_starts":
            out.start(mode=item.get("approval_policy"), sandbox=item.get("sandbox_policy"))
        case "user_prompt":
            out.prompt(item.get("prompt"))
        case "sse_event" | "websocket_event" if get("event.kind") == "response.completed":
            if out.session not in reading.helpers:
                tokens = cache_within_input(
                    input=get("input_token_count"), output=get("output_token_count"),
                    cache_read=get("cached_token_count"), cache_write=get("cache_write_token_count"),
                )  # fmt: skip
                out.usage(tokens)
        case "agent_communication" if get("kind") == "spawn" and (child := item.get("receiver_thread_id")):
            out.child(child, goal=item.get("content"), root=None)
        case "tool_decision":
            _decision(item, out)
        case "tool_result":
            _result(item, out)
    if not out.events:
        reading.skip("codex telemetry", name, _IGNORED)
    return out


def _may_write_titles(item: Item) -> bool:
    """Interactive Codex names each thread in another. A real session so set up still shows by its work."""
    settings = (item.get("service.name"), item.get("approval_policy"), item.get("sandbox_policy"))
    return settings == ("codex-app-server", "never", "read-only")


def _use(item: Item) -> ToolUse:
    return ToolUse.of("codex", item.get("tool_name"), item.attributes.get("arguments"), item.get("call_id"))


def _decision(item: Item, out: Writer) -> None:
    decider = "rule"
    if (item.get("source") or "").lower() == "user":
        # `codex exec` has nobody to ask, and still logs its refusal as the user's.
        decider = "unattended" if item.get("originator") == "codex_exec" else "human"
    if (item.get("decision") or "").startswith("approved"):
        out.began(use := _use(item), decided_by=decider)
        out.decision(use, True, decider)
    else:
        out.ended(_use(item), Result("denied", decided_by=decider))


def _result(item: Item, out: Writer) -> None:
    use, output, success = _use(item), item.get("output") or "", truth(item.attributes.get("success"))
    took = whole(item.attributes.get("duration_ms"))
    if use.name != "exec":
        result = codex_result(use, output, success)
        result.duration_ms = took
        out.ended(use, result)
    elif success is False and codex_refusal(output) == "hook":
        # The script's own calls are logged one by one, except one that a hook blocked.
        blocked = codex_blocked_call(item.get("arguments") or "", output)
        out.ended(
            blocked,
            Result("denied", decided_by="hook", output=output.rpartition("error:\n")[2], duration_ms=took),
        )
