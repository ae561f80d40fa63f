"""Hook payloads of all clients, from the spool or from a file."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ...intake.dialects import DIALECTS, borrower, dialect_of, translate
from ...schemas.config import Config
from ...schemas.delivery import Batch, Reject
from ...schemas.events import Json
from ..base import Setup
from ..documents import Document
from ..formats import Format
from ..places import Places
from . import results
from .batches import in_batches
from .reading import Reading
from .tools import Result, ToolUse
from .turns import UNTYPED
from .values import fingerprint, mapping, moment, names, objects, prose, text, whole, word
from .writer import Writer

_GEMINI_EVENTS = frozenset({"BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent", "PreCompress"})
_IGNORED = names("""
    Notification PreCompact PostCompact PreCompress BeforeModel AfterModel BeforeToolSelection TaskCreated
    TaskCompleted TeammateIdle ConfigChange InstructionsLoaded Setup StopFailure WorktreeCreate WorktreeRemove
    CwdChanged FileChanged PostToolBatch UserPromptSubmit BeforeAgent SubagentStop
""")


def hook_events(
    record: Json, places: Places, config: Config, skipped: Counter[str] | None = None
) -> list[Json]:
    """The events of one record of the spool. Those that two hooks both report have an id."""
    hook = _Hook(record, Reading(config, places, skipped))
    hook.read()
    return [{"id": name, **event} if name else event for name, event in hook.out.events]


def client_of(payload: Json) -> str:
    """Which client wrote a payload. None of them says."""
    if dialect := dialect_of(payload):
        return dialect
    transcript = text(payload.get("transcript_path")) or ""
    for client in ("claude", "codex", "gemini"):
        if f"/.{client}/" in transcript:
            return client
    if "tool_result" in payload or "/.copilot/" in transcript:
        return "copilot"
    if text(payload.get("hook_event_name")) in _GEMINI_EVENTS or "/chats/" in transcript:
        return "gemini"
    if "turn_id" in payload or "/rollout-" in transcript:
        return "codex"
    unmarked = "timestamp" in payload and "tool_use_id" not in payload and "prompt_id" not in payload
    return "gemini" if unmarked and "permission_mode" not in payload else "claude"


class _Hook:
    def __init__(self, record: Json, reading: Reading) -> None:
        self.record = record
        payload = mapping(record.get("payload"))
        self.client = client = text(record.get("client")) or client_of(payload)
        if client == "claude":
            self.client = borrower(payload) or client
        # The hook has translated what it spooled under a dialect's own name.
        if self.client in DIALECTS and self.client != record.get("client"):
            payload = translate(self.client, payload)
        self.payload = payload
        spelled = (text(payload.get("hook_event_name")) or "").strip()
        self.name = _SPELLINGS.get(spelled.lower().replace("_", ""), spelled)
        self.out = Writer(
            reading, self.client, "hook", text(payload.get("session_id")),
            subagent=text(payload.get("agent_id")), agent=text(record.get("agent")),
            model=text(payload.get("model")), cwd=text(payload.get("cwd")),
            at=moment(payload.get("timestamp")) or moment(record.get("at")),
        )  # fmt: skip

    def read(self) -> None:
        if not self.payload:
            self.out.reading.skipped[f"{self.client} hook"] += 1
            return
        if version := text(self.payload.get("client_version")):
            self.out.reading.check_version(self.client, version)
        if self.out.session and (handle := _HANDLERS.get(self.name)):
            handle(self)
        if not self.out.events:
            self.out.reading.skip(f"{self.client} hook", self.name, _IGNORED)

    def start(self) -> None:
        get = self.payload.get
        # A subagent runs in its parent's process.
        process = {} if self.out.root else {name: self.record.get(name) for name in ("pids", "client_pid")}
        self.out.start(
            parent=self.out.root, cause=text(get("source")), role=text(get("agent_type")),
            mode=text(get("permission_mode")), **process,
        )  # fmt: skip
        self.out.introduce()

    def end(self) -> None:
        self.out.end(cause=text(self.payload.get("reason")))

    def prompt(self) -> None:
        origin = "system" if text(self.payload.get("source")) in UNTYPED else None
        self.out.prompt(text(self.payload.get("prompt")), origin)

    def reply(self) -> None:
        self.out.reply(
            text(self.payload.get("last_assistant_message") or self.payload.get("prompt_response"))
        )

    def subagent_stop(self) -> None:
        if self.out.root:
            self.reply()
            self.out.end(parent=self.out.root)

    def teammate(self) -> None:
        """A teammate in a pane of its own shows its name and its team nowhere else."""
        name, team = text(self.payload.get("teammate_name")), text(self.payload.get("team_name"))
        leads = not self.out.root and team == f"session-{(self.out.session or '')[:8]}"
        if name and not leads:
            self.out.start(once=f"teammate:{name}", agent=name, team=team, parent=self.out.root)

    def before_tool(self) -> None:
        self.out.began(self._use(), **self._circumstances())

    def ask(self) -> None:
        self.out.began(self._use(), "ask")

    def notification(self) -> None:
        details = mapping(self.payload.get("details"))
        if self.payload.get("notification_type") != "ToolPermission":
            return
        if details.get("type") == "exec":
            self.out.began(ToolUse("run_shell_command", details), "ask")
        elif path := text(details.get("filePath")):
            self.out.began(ToolUse(None, {"file_path": path}), "ask")

    def after_tool(self) -> None:
        use = self._use()
        result = self._result(use)
        result.duration_ms = whole(self.payload.get("duration_ms"))
        result.edits = self._spooled_edits()
        self.out.ended(use, result, **self._circumstances())

    def _use(self) -> ToolUse:
        get = self.payload.get
        return ToolUse.of(self.client, get("tool_name"), get("tool_input"), get("tool_use_id"))

    def _circumstances(self) -> Json:
        mode = text(self.payload.get("permission_mode"))
        return {
            "mode": mode,
            "head": text(self.record.get("head")),
            "branch": text(self.record.get("branch")),
        }

    def _result(self, use: ToolUse) -> Result:
        response = self.payload.get("tool_response")
        if ending := mapping(self.payload.get("ending")):
            output = self.payload.get("error") or mapping(response).get("stdout")
            return Result.of({**ending, "output": output, "response": response})
        if self.name == "PermissionDenied":
            return Result("denied", decided_by="rule", output=text(self.payload.get("reason")) or "")
        if self.name == "PostToolUseFailure":
            return results.claude_failure(text(self.payload.get("error")) or "")
        if self.client == "codex":
            return results.codex_result(use, prose(response))
        if self.client == "gemini":
            fields = mapping(response)
            error = fields.get("error")
            cause = error and (text(error) or text(mapping(error).get("message")) or "failed")
            return results.gemini_result(use, fields.get("llmContent"), cause, fields.get("returnDisplay"))
        return results.claude_success(response)

    def _spooled_edits(self) -> list[Json] | None:
        """The hook took these before it cut the file's text out, and then hashed what was on disk."""
        if "v" not in self.record:
            return None
        files, edits = mapping(self.record.get("files")), objects(self.record.get("edits"))
        paths = (
            os.path.normpath(os.path.join(self.out.cwd or "/", word(edit.get("path")))) for edit in edits
        )
        return [
            {**edit, "after": files.get(path, edit.get("after"))}
            for edit, path in zip(edits, paths, strict=True)
        ]


_HANDLERS: dict[str, Callable[[_Hook], None]] = {
    name: handle
    for events, handle in {
        "SessionStart SubagentStart": _Hook.start,
        "SessionEnd": _Hook.end,
        "UserPromptSubmit BeforeAgent": _Hook.prompt,
        "Stop AfterAgent": _Hook.reply,
        "SubagentStop": _Hook.subagent_stop,
        "TeammateIdle TaskCreated TaskCompleted": _Hook.teammate,
        "PreToolUse BeforeTool": _Hook.before_tool,
        "PermissionRequest": _Hook.ask,
        "Notification": _Hook.notification,
        "PostToolUse PostToolUseFailure PermissionDenied AfterTool": _Hook.after_tool,
    }.items()
    for name in events.split()
}
_SPELLINGS = {name.lower(): name for name in _HANDLERS}


def _read_file(document: Document, setup: Setup) -> Iterator[Batch]:
    reading = Reading(setup.config, elsewhere=setup.elsewhere)
    repeats: Counter[str] = Counter()

    def records() -> Iterator[Any]:
        for where, payload in document.values():
            if isinstance(payload, Reject):
                yield payload
            elif not _is_payload(payload):
                yield Reject(where, "not a hook payload: it needs 'hook_event_name' and 'session_id'")
            else:
                hook = _Hook({"payload": payload}, reading)
                hook.read()
                # A payload has no id and may have no time, so equal ones are told apart by counting them.
                digest = fingerprint(payload, hook.out.events)
                repeats[digest] += 1
                yield from hook.out.records(f"{digest}:{repeats[digest]}", where=where)

    return in_batches(f"import:{document.name}", records(), reading)


def _is_payload(value: Any) -> bool:
    if isinstance(value, dict) and (dialect := dialect_of(value)) and "type" not in value:
        value = translate(dialect, value)
    return isinstance(value, dict) and bool(
        text(value.get("hook_event_name")) and text(value.get("session_id"))
    )


FORMAT = Format(
    "hook payloads",
    lambda document: any(_is_payload(value) and "kind" not in value for value in document.sample),
    _read_file,
)
