"""Copilot CLI's transcripts: `session-state/<session>/events.jsonl`. A subagent's rows are among its parent's."""

import re
from collections import Counter
from pathlib import PurePath

from ....intake.dialects.copilot import call_of, ending_of
from ....schemas.events import Json
from ..reading import Reading
from ..token_counts import Tokens, apart, cache_within_input
from ..tools import Result, ToolUse
from ..transcripts.base import Transcript
from ..values import fingerprint, identifier, mapping, moment, names, text, whole, word
from ..writer import Writer

_IGNORED = names("""
    hook.start hook.end system.message system.notification assistant.turn_start assistant.turn_end
    assistant.reasoning assistant.message assistant.intent abort permission.requested permission.completed
    session.info session.warning session.error session.resume session.model_change session.mode_changed
    session.context_changed session.permissions_changed session.plan_changed session.truncation
    session.compaction_start session.compaction_complete session.task_complete session.usage_record
    session.title_changed skill.invoked subagent.configured subagent.selected subagent.deselected user.message
    tool.user_requested tool.execution_complete
""")
_ANSWER = re.compile(r"User (?:selected|responded|answered): (.+)", re.S)
_FEEDBACK = re.compile(r"feedback: (.+)", re.S | re.I)
_STILL_RUNS = re.compile(r"shellId: ([\w-]{1,100})")


class CopilotTranscript(Transcript):
    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        self._session: str | None = None
        self._models: dict[str | None, str | None] = {}
        self._approved: set[str] = set()
        self._nameless: list[str] = []
        """The ids that we gave to open calls that lack one."""
        self._itemised = False
        """Newer versions report each request's tokens. Older ones give only its output, and totals at the end."""

    @staticmethod
    def recognises(row: Json) -> bool:
        return row.get("type") == "session.start" and "sessionId" in mapping(row.get("data"))

    def identity(self, row: Json) -> str | None:
        return identifier(row.get("id"))

    def read(self, row: Json) -> list[Writer]:
        kind, data, subagent = text(row.get("type")), mapping(row.get("data")), text(row.get("agentId"))
        if self.recognises(row):
            self._session = identifier(data["sessionId"]) or self.path.name.partition(".")[0]
        if kind in ("session.start", "session.resume", "session.context_changed") and not subagent:
            self.cwd = text(mapping(data.get("context") or data).get("cwd")) or self.cwd
        if model := text(data.get("model") or data.get("newModel") or data.get("selectedModel")):
            self._models[subagent] = model
        out = Writer(
            self.reading, "copilot", "transcript", self._session, subagent=subagent,
            model=self._models.get(subagent), cwd=self.cwd, at=moment(row.get("timestamp")),
        )  # fmt: skip
        if self._session:
            self._take(kind, data, out)
        if not out.events:
            self.reading.skip("copilot transcript row", kind, _IGNORED)
        return [out]

    def _take(self, kind: str | None, data: Json, out: Writer) -> None:
        call_id = identifier(data.get("toolCallId"))
        match kind:
            case "session.start":
                self.reading.check_version("copilot", data.get("copilotVersion"))
                out.start(once="start")
                out.introduce()
            case "session.title_changed":
                out.title(text(data.get("title")))
            case "session.shutdown":
                out.end(cause=text(data.get("shutdownType")), **({} if self._itemised else _totals(data)))
            case "session.usage_record":
                self._itemised, usage = True, mapping(data.get("usage"))
                out.usage(_tokens(usage), billed_model=text(usage.get("model")))
            case "subagent.started" if out.root:
                out.start(once="start", parent=out.root, role=text(data.get("agentName")), call_id=call_id)
            case "subagent.completed" | "subagent.failed" if out.root:
                out.end(parent=out.root)
            case "user.message":
                # The client names a source for the turns that it makes itself, such as a skill's text.
                by_a_machine = data.get("source") not in (None, "user") and not out.root
                out.prompt(word(data.get("content")), "system" if by_a_machine else None)
            case "assistant.message":
                if words := word(data.get("content")).strip():
                    out.reply(words)
                if not self._itemised:
                    out.usage(apart(total=data.get("outputTokens")))
            case "permission.completed" if call_id and self.is_open(call_id):
                if word(mapping(data.get("result")).get("kind")).startswith("approved"):
                    self._approved.add(call_id)
            case "tool.execution_start":
                if not call_id:
                    self._nameless.append(call_id := fingerprint([out.at, data], out.at))
                self.hold(use := ToolUse(*call_of(data.get("toolName"), data.get("arguments")), call_id))
                out.began(use)
            case "tool.execution_complete" if not call_id and len(self._nameless) != 1:
                self._nameless.clear()  # nothing tells which of them this is the result of
            case "tool.execution_complete":
                call_id = call_id or self._nameless.pop()
                self._ended(self.release(call_id) or ToolUse(None, {}, call_id), data, out)
            case "system.notification":
                notice = mapping(data.get("kind"))
                code = whole(notice.get("exitCode"))
                if code is not None and (use := self.running.pop(word(notice.get("shellId")), None)):
                    out.finished(use, Result("failed" if code else "ok", code))

    def _ended(self, use: ToolUse, data: Json, out: Writer) -> None:
        output, fault = word(mapping(data.get("result")).get("content")), mapping(data.get("error"))
        error = word(fault.get("message")) if data.get("success") is False else None
        result = Result.of(ending_of(use.name, output, error))
        if fault.get("code") in ("denied", "rejected"):
            result.outcome = "denied"
        if use.call_id in self._approved:
            self._approved.remove(use.call_id)
            result.decided_by = result.decided_by or "human"
        out.ended(use, result)
        if use.is_shell and result.outcome is None and (shells := _STILL_RUNS.findall(output[-500:])):
            self.keep_running(shells[-1], use)
        elif use.name == "read_bash" and (earlier := self.running.get(word(use.arguments.get("shellId")))):
            if (late := Result.of(ending_of("Bash", output, None))).outcome:
                out.finished(earlier, late)
        elif result.decided_by == "human" and (said := _FEEDBACK.search(error or "")):
            out.told("refusal", said[1], word(use.call_id), call_id=use.call_id)
        elif use.name == "AskUserQuestion" and (said := _ANSWER.match(output)):
            out.told("answer", said[1], word(use.call_id), text(use.first("question")), call_id=use.call_id)


def _tokens(usage: Json) -> Tokens:
    return cache_within_input(
        input=usage.get("inputTokens"),
        output=usage.get("outputTokens"),
        cache_read=usage.get("cacheReadTokens"),
        cache_write=usage.get("cacheWriteTokens"),
    )


def _totals(shutdown: Json) -> Json:
    """A report has one model, so the tokens of several get no price."""
    used = {
        model: _tokens(mapping(mapping(one).get("usage")))
        for model, one in mapping(shutdown.get("modelMetrics")).items()
    }
    if len(used) == 1:
        return next({"model": model, "tokens": tokens} for model, tokens in used.items())
    return {"tokens": sum(map(Counter, used.values()), Counter()).total() or None}
