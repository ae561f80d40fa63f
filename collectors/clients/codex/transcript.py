"""Codex's transcripts: `sessions/<date>/rollout-<time>-<thread>.jsonl`, one for each thread."""

import re
from collections import Counter
from pathlib import PurePath
from urllib.parse import unquote

from ....schemas.events import Json
from ..reading import Reading
from ..results import codex_blocked_call, codex_refusal, codex_result
from ..token_counts import cache_within_input
from ..tools import Result, ToolUse
from ..transcripts.base import Transcript
from ..values import fingerprint, mapping, moment, names, objects, prose, text, whole, word
from ..writer import Writer
from .scripts import Script, read_script, script_results

_ROWS = names("session_meta turn_context event_msg response_item compacted world_state token_usage_record")
_IGNORED = _ROWS | names("""
    message reasoning agent_reasoning task_started task_complete turn_aborted token_count item_started
    context_compacted function_call function_call_output custom_tool_call custom_tool_call_output
    web_search_call ghost_snapshot exec_command_begin exec_command_end patch_apply_begin patch_apply_end
    thread_settings_applied agent_message user_message inter_agent_communication_metadata Reasoning
    ContextCompaction CollabAgentToolCall SubAgentActivity WebSearch Plan ImageView UserMessage
    additional_tools web_search_end mcp_tool_call_end tool_search_call tool_search_output thread_goal_updated
""")
_COUNTS = ("input", "cached_input", "cache_write_input", "output", "total")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OUTCOMES = {"completed": "ok", "failed": "failed", "declined": "denied"}
_ITEMS_OF_CALLS = names("UserMessage AgentMessage CommandExecution FileChange")
_STILL_RUNS = re.compile(r"^Process running with session ID (\d+)$", re.M)
_CELL = re.compile(r"Script running with cell ID (\w+)")
_INSTRUCTIONS = re.compile(r"# AGENTS\.md instructions|<user_instructions>")


class CodexTranscript(Transcript):
    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        named = _UUID.search(path.name)
        self._thread = named and named[0]
        self._root: str | None = None
        self._model: str | None = None
        self._branch: str | None = None
        """As the thread began. Only its first command is given it, since a later one may have switched."""
        self._origin: str | None = None
        """Whose its prompts are, if no person's."""
        self._has_header = False
        self._declined = False
        self._tokens: Counter[str] = Counter()
        """The thread's running totals, under Codex's names."""
        self._itemised = False
        """This version gives each command and patch a row of its own."""
        self._scripts: dict[str | None, Script] = {}
        """Scripts that have not ended, by call id or by the cell in which they wait."""
        self._unended: ToolUse | None = None
        self._forked = False
        self._turn: str | None = None
        self._repeats: Counter[str] = Counter()
        """How often each row has come in this turn."""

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
            out.introduce()
        elif out.session and kind == "item_completed":
            self._item(kind := text(item.get("type")), item, payload, out)
        elif out.session:
            self._row(kind, payload, out)
        if not out.events:
            self.reading.skip("codex transcript row", kind, _IGNORED)
        return [out]

    def identity(self, row: Json) -> str | None:
        """A fork gives the rows that it copies new times. Their turns keep their ids."""
        if not self._turn:
            return None
        content = fingerprint(row.get("payload"), None)
        self._repeats[content] += 1
        return f"{self._turn}:{content}:{self._repeats[content]}"

    def _learn(self, kind: str | None, payload: Json, opens: bool) -> None:
        if kind == "task_started":
            # Older versions only number the turns of each thread.
            turn = _UUID.fullmatch(word(payload.get("turn_id")))
            self._turn, self._repeats = turn and turn[0], Counter()
        if opens:
            self._forked = bool(payload.get("forked_from_id"))
            self._has_header = True
            self._thread = text(payload.get("id")) or self._thread
            self._root = _root_of(payload)
            self._origin = "peer" if "subagent" in mapping(payload.get("source")) else None
            self._branch = text(mapping(payload.get("git")).get("branch"))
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
                    self._script(word(arguments), call_id, out)
                else:
                    self.hold(use := ToolUse.of("codex", payload.get("name"), arguments, call_id))
                    self._began(use, out)
            case "function_call_output" | "custom_tool_call_output" if use := self.release(call_id):
                self._output(use, prose(payload.get("output")), out)
                self._follow(use, payload.get("output"), out)
            case "patch_apply_end" if not (self._itemised or self.is_open(call_id)):  # from a script
                patch = ToolUse(
                    "apply_patch", {"command": _as_patch(mapping(payload.get("changes")))}, call_id
                )
                out.ended(patch, Result("ok" if payload.get("success") else "failed"))
            case "message" if payload.get("role") == "user":
                for words in map(prose, objects(payload.get("content"))):
                    if _INSTRUCTIONS.match(words):
                        out.instructions("AGENTS.md", words)
            case "thread_goal_updated" if not out.root:
                if goal := text(mapping(payload.get("goal")).get("objective")):
                    out.told("command", goal, fingerprint(goal, goal), command="/goal")
            case "user_message":
                out.prompt(text(payload.get("message")), self._origin)
            case "agent_message" if words := text(payload.get("message")):
                out.reply(words)
            case "token_count":
                self._count_tokens(mapping(payload.get("info")), out)

    def _count_tokens(self, info: Json, out: Writer) -> None:
        total, last = (
            Counter({kind: whole(mapping(info.get(name)).get(f"{kind}_tokens")) or 0 for kind in _COUNTS})
            for name in ("total_token_usage", "last_token_usage")
        )
        if self._forked and last["total"] and not self._tokens:
            self._tokens = total - last  # a fork's total goes on from its parent's
        elif 0 < last["total"] == total["total"] < self._tokens["total"]:
            self._tokens = Counter()  # the count has begun again
        used = total - self._tokens
        if used["total"]:
            self._tokens |= total
            tokens = cache_within_input(
                input=used["input"], output=used["output"], cache_read=used["cached_input"],
                cache_write=used["cache_write_input"], total=used["total"],
            )  # fmt: skip
            out.usage(tokens)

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

    def _began(self, use: ToolUse, out: Writer) -> None:
        out.began(use, branch=self._branch if use.is_shell else None)
        if use.is_shell:
            self._branch = None

    def _script(self, source: str, call_id: str | None, out: Writer) -> None:
        if not self._itemised:
            self._scripts[call_id] = read_script(source, call_id)

    def _follow(self, use: ToolUse, output: object, out: Writer) -> None:
        """What the result of one call tells of others: of a script's, or of a command that was still running."""
        words = prose(output)
        if use.name in ("exec", "wait"):
            script = self._scripts.pop(
                use.call_id if use.name == "exec" else word(use.first("cell_id")), None
            )
            if script and (cell := _CELL.match(words)):
                self._scripts[cell[1]] = script
            elif script and not (
                self._itemised or (words.startswith("Script failed") and codex_refusal(words))
            ):
                self._script_ended(script, output, out)
        elif use.name == "request_user_input" and not out.root:
            for question in objects(use.arguments.get("questions")):
                given = mapping(mapping(mapping(words).get("answers")).get(word(question.get("id"))))
                if answer := prose(given.get("answers")):
                    once = f"{use.call_id}:{word(question.get('id'))}"
                    out.told("answer", answer, once, text(question.get("question")), call_id=use.call_id)
        elif use.is_shell and (running := _STILL_RUNS.search(words, 0, 400)):
            self.keep_running(running[1], use)
        elif use.name == "write_stdin" and (earlier := self.running.get(word(use.first("session_id")))):
            _more_of(earlier, codex_result(earlier, words), out)

    def _script_ended(self, script: Script, output: object, out: Writer) -> None:
        results = script_results(output, len(script.commands) + len(script.polled))
        for use, (result, process) in zip(script.commands, results, strict=False):
            out.ended(use, result, branch=self._branch)
            self._branch, self._unended = None, None if result.outcome else use
            if process:
                self.keep_running(process, use)
        for process, (result, _) in zip(script.polled, results[len(script.commands) :], strict=True):
            # A script that prints only the output hides the id, which the agent then takes from the last command.
            if process not in self.running and self._unended:
                self.keep_running(process, self._unended)
            if earlier := self.running.get(process):
                _more_of(earlier, result, out)

    def _item(self, kind: str | None, item: Json, payload: Json, out: Writer) -> None:
        call_id = text(item.get("id"))
        result = Result(_OUTCOMES.get(word(item.get("status"))), whole(item.get("exit_code")))
        start, end = whole(payload.get("started_at_ms")), whole(payload.get("completed_at_ms"))
        result.duration_ms = end - start if start and end else None
        self._itemised = self._itemised or kind in _ITEMS_OF_CALLS
        self._declined = self._declined or result.outcome == "denied"
        match kind:
            case "UserMessage":
                out.prompt(prose(item.get("content")), self._origin)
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


def _root_of(header: Json) -> str | None:
    """The thread at the top of a subagent's tree, or else its parent."""
    source = mapping(header.get("source"))
    spawn = mapping(mapping(source.get("subagent")).get("thread_spawn"))
    named = (header.get("session_id"), header.get("parent_thread_id"), spawn.get("parent_thread_id"))
    return next((thread for thread in map(text, named) if thread and thread != header.get("id")), None)


def _more_of(command: ToolUse, result: Result, out: Writer) -> None:
    if result.exit_code is None:
        out.output(command, result)
    else:
        out.finished(command, result)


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
