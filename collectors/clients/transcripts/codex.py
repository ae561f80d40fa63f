"""Codex's transcripts: `sessions/<date>/rollout-<time>-<thread>.jsonl`, one for each thread."""

import re
from pathlib import PurePath
from urllib.parse import unquote

from ....schemas.events import Json
from ..reading import Reading
from ..results import codex_blocked_call, codex_refusal, codex_result
from ..tools import Result, ToolUse
from ..values import mapping, moment, names, prose, text, whole, word
from ..writer import Writer
from .base import Transcript

_ROWS = names("session_meta turn_context event_msg response_item compacted world_state token_usage_record")
_IGNORED = _ROWS | names("""
    message reasoning agent_reasoning task_started task_complete turn_aborted token_count item_started
    context_compacted function_call function_call_output custom_tool_call custom_tool_call_output
    web_search_call ghost_snapshot exec_command_begin exec_command_end patch_apply_begin patch_apply_end
    thread_settings_applied agent_message user_message inter_agent_communication_metadata Reasoning
    ContextCompaction CollabAgentToolCall SubAgentActivity WebSearch Plan ImageView UserMessage
    additional_tools
""")
_THREAD_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OUTCOMES = {"completed": "ok", "failed": "failed", "declined": "denied"}


class CodexTranscript(Transcript):
    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        named = _THREAD_IN_NAME.search(path.name)
        self._thread = named and named[0]
        self._root: str | None = None
        self._model: str | None = None
        self._has_header = False
        self._declined = False
        self._tokens = 0

    @staticmethod
    def recognises(row: Json) -> bool:
        return text(row.get("type")) in _ROWS and isinstance(row.get("payload"), dict)

    def read(self, row: Json) -> list[Writer]:
        payload = mapping(row.get("payload"))
        kind = (
            text(payload.get("type"))
            if row.get("type") in ("event_msg", "response_item")
            else text(row.get("type"))
        )
        item = mapping(payload.get("item"))
        # A forked thread goes on to copy its parent's header.
        opens = kind == "session_meta" and not self._has_header
        self._learn(kind, payload, opens)
        out = Writer(
            self.reading, "codex", "transcript", self._root or self._thread, subagent=self._thread,
            model=self._model, cwd=self.cwd, at=moment(row.get("timestamp")),
        )  # fmt: skip
        if out.session and opens:
            out.start(
                parent=text(payload.get("parent_thread_id")) or out.root, role=text(payload.get("agent_path"))
            )
        elif out.session and kind == "item_completed":
            self._item(kind := text(item.get("type")), item, payload, out)
        elif out.session:
            self._row(kind, payload, out)
        if not out.events:
            self.reading.skip("codex transcript row", kind, _IGNORED)
        return [out]

    def _learn(self, kind: str | None, payload: Json, opens: bool) -> None:
        if opens:
            self._has_header = True
            self._thread = text(payload.get("id")) or self._thread
            self._root = text(payload.get("session_id"))
            self.reading.check_version("codex", payload.get("cli_version"))
        if opens or kind == "turn_context":
            self.cwd = text(payload.get("cwd")) or self.cwd
            self._model = text(payload.get("model")) or self._model
        elif not self._has_header:
            self._thread = text(payload.get("thread_id")) or self._thread

    def _row(self, kind: str | None, payload: Json, out: Writer) -> None:
        call_id = text(payload.get("call_id"))
        match kind:
            case "turn_context":
                out.start(once=f"model:{self._model}", mode=text(payload.get("approval_policy")))
            case "function_call" | "custom_tool_call":
                arguments = payload.get("arguments") or payload.get("input")
                if payload.get("name") == "exec":
                    self._declined = False
                    self.hold(ToolUse("exec", {"script": arguments}, call_id))
                else:
                    self.hold(use := ToolUse.of("codex", payload.get("name"), arguments, call_id))
                    out.began(use)
            case "function_call_output" | "custom_tool_call_output" if use := self.release(call_id):
                self._output(use, prose(payload.get("output")), out)
            case "user_message":
                out.prompt(text(payload.get("message")))
            case "agent_message" if words := text(payload.get("message")):
                out.reply(words)
            case "token_count":
                total = (
                    whole(mapping(mapping(payload.get("info")).get("total_token_usage")).get("total_tokens"))
                    or 0
                )
                out.usage(total=total - self._tokens)
                self._tokens = max(total, self._tokens)

    def _output(self, use: ToolUse, output: str, out: Writer) -> None:
        if use.name != "exec":
            ran = "\nOutput:\n" in output[:400] or output.startswith("{")
            failed = not ran and (
                codex_refusal(output) or (use.name == "apply_patch" and "failed" in output[:100])
            )
            out.ended(use, codex_result(use, output, False if failed else None))
        elif output.startswith("Script failed") and not self._declined:
            # What a script ran has a row of its own. What it was refused has none.
            error = output.rpartition("Script error:\n")[2]
            if decider := codex_refusal(error):
                blocked = codex_blocked_call(text(use.arguments["script"]) or "", error)
                out.ended(blocked, Result("denied", decided_by=decider, output=error))

    def _item(self, kind: str | None, item: Json, payload: Json, out: Writer) -> None:
        call_id = text(item.get("id"))
        result = Result(_OUTCOMES.get(word(item.get("status"))), whole(item.get("exit_code")))
        start, end = whole(payload.get("started_at_ms")), whole(payload.get("completed_at_ms"))
        result.duration_ms = end - start if start and end else None
        self._declined = self._declined or result.outcome == "denied"
        match kind:
            case "UserMessage":
                out.prompt(prose(item.get("content")))
            case "AgentMessage":
                out.reply(prose(item.get("content")))
            case "CommandExecution":
                self.release(call_id)
                folder = unquote(text(item.get("cwd")) or "").removeprefix("file://")
                result.output = text(item.get("aggregated_output")) or ""
                if result.outcome == "denied" and not result.output:
                    result.decided_by = "human"  # a rule's refusal, or nobody's, gives its reason
                elif result.outcome == "denied":
                    result.decided_by = codex_refusal(result.output)
                out.ended(
                    ToolUse("Bash", {"command": item.get("command"), "workdir": folder}, call_id), result
                )
            case "FileChange":
                self.release(call_id)
                out.ended(
                    ToolUse("apply_patch", {"command": _as_patch(mapping(item.get("changes")))}, call_id),
                    result,
                )
            case "McpToolCall":
                name = f"mcp__{word(item.get('server'))}__{word(item.get('tool'))}"
                out.ended(self.release(call_id) or ToolUse(name, {}, call_id), result)
            case "SubAgentActivity" if child := text(item.get("agent_thread_id")):
                if action := {"started": "start", "completed": "end"}.get(word(item.get("kind"))):
                    out.child(child, action, model=text(item.get("model")), role=text(item.get("agent_path")))


def _as_patch(changes: Json) -> str:
    """The patch that would make these changes."""
    lines = []
    for path, change in ((path, mapping(change)) for path, change in changes.items()):
        lines.append(f"*** {word(change.get('type')).title()} File: {path}")
        if moved := text(change.get("move_path")):
            lines.append(f"*** Move to: {moved}")
        if change.get("type") == "add":
            lines += [
                f"+{line}" for line in (text(change.get("content")) or "").removesuffix("\n").split("\n")
            ]
        lines.append(text(change.get("unified_diff")) or "")
    return "\n".join(lines)
