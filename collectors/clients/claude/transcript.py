"""Claude Code's transcripts: `<session>.jsonl`, and `<session>/subagents/agent-<id>.jsonl`."""

import re
from pathlib import PurePath

from ....schemas.events import Json
from ..reading import Reading
from ..results import claude_decider, claude_failure, claude_success
from ..token_counts import Tokens, of_anthropic
from ..tools import Result, ToolUse
from ..transcripts.base import Transcript
from ..turns import UNTYPED
from ..values import fingerprint, mapping, moment, names, objects, prose, text
from ..writer import Writer
from .words import Words

_IGNORED = names("""
    user assistant system attachment summary progress queue-operation last-prompt call-started
    api-request-shape file-history-snapshot file-history-delta custom-title ai-title tag agent-name
    agent-color agent-setting mode permission-mode pr-link worktree-state content-replacement
    attribution-snapshot
    atis-latch tools-used api-request api-request-blob api-request-route cost-state declined-call
""")
_TASK_ID = re.compile(r"<task[-_]id>(\w{1,40})<")
_TASK_EXIT = re.compile(r"(?:exit code |<exit_code>)(-?\d{1,4})")


class ClaudeTranscript(Transcript):
    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        self._started: set[str | None] = set()
        self._model: str | None = None
        self._counted: dict[str | None, tuple[str | None, Tokens]] = {}
        """Each session's latest message, with its tokens so far."""
        self._words = Words()
        self._at: int | None = None
        self._title: str | None = None

    @staticmethod
    def recognises(row: Json) -> bool:
        return (
            text(row.get("type")) in _IGNORED
            and "kind" not in row
            and ("sessionId" in row or "leafUuid" in row)
        )

    def read(self, row: Json) -> list[Writer]:
        kind, session = row.get("type"), text(row.get("sessionId"))
        if kind is None and "agentType" in row:
            return self._side_file(row)
        if session and kind in ("user", "assistant"):
            return [self._turn(row, session)]
        outs = self._other(row, session) if session else []
        if not any(out.events for out in outs):
            self.reading.skip("claude transcript row", kind, _IGNORED)
        return outs

    def identity(self, row: Json) -> str | None:
        """A copy keeps a row's time and the model's ids. It may change the folder, the branch and `uuid`."""
        turn = mapping(mapping(row.get("data")).get("message")) or row
        message = mapping(turn.get("message"))
        blocks = objects(message.get("content"))
        ids = [text(message.get("id")), *(text(one.get("id") or one.get("tool_use_id")) for one in blocks)]
        if any(ids) and (time := text(row.get("timestamp"))):
            kinds = [text(one.get("type")) for one in (row, *blocks)]
            parts = [time, ids, kinds, prose(blocks)]
            return fingerprint(parts, parts)
        return text(mapping(row.get("forkedFrom")).get("messageUuid") or row.get("uuid"))

    def _writer(self, row: Json, session: str, model: str | None) -> Writer:
        self.cwd = text(row.get("cwd")) or self.cwd
        self._at = moment(row.get("timestamp")) or self._at
        return Writer(
            self.reading, "claude", "transcript", session, subagent=text(row.get("agentId")),
            agent=text(row.get("agentName")) if row.get("teamName") else None,
            model=model, cwd=self.cwd, at=self._at,
        )  # fmt: skip

    def _turn(self, row: Json, session: str, *, relayed: bool = False) -> Writer:
        """`relayed` is a subagent's row inside its parent's file."""
        message = mapping(row.get("message"))
        model = text(message.get("model"))
        if model != "<synthetic>" and not relayed:
            self._model = model or self._model
        out = self._writer(row, session, model if relayed else self._model)
        if out.session not in self._started:
            self._started.add(out.session)
            self.reading.check_version("claude", row.get("version"))
            out.start(once="start", parent=out.root, team=text(row.get("teamName")))
            out.introduce()
        if self._title and not out.root:
            out.title(self._title)
            self._title = None
        if row.get("type") == "user":
            self._user(row, message.get("content"), out)
        elif model != "<synthetic>":
            self._assistant(row, message, out)
            self._usage(message, out, relayed)
        return out

    def _other(self, row: Json, session: str) -> list[Writer]:
        match row.get("type"):
            case "progress" if (data := mapping(row.get("data"))).get("type") == "agent_progress":
                inner = mapping(data.get("message"))
                if inner.get("type") in ("user", "assistant") and text(data.get("agentId")):
                    inner = {**row, **inner, "agentId": data["agentId"], "isSidechain": True}
                    return [self._turn(inner, session, relayed=True)]
            case "custom-title" | "ai-title":
                self._title = text(row.get("customTitle") or row.get("aiTitle"))
                if self._at:  # the row has no time, so one that opens a file waits for the first turn
                    out = self._writer(row, session, None)
                    out.title(self._title)
                    self._title = None
                    return [out]
            case "queue-operation":
                self._words.queue(row, out := self._writer(row, session, None))
                return [out]
            case "attachment" if not row.get("isSidechain"):
                attachment = mapping(row.get("attachment"))
                self._words.attachment(attachment, out := self._writer(row, session, None))
                self._background(prose(attachment.get("prompt")), out)
                return [out]
        return []

    def _side_file(self, row: Json) -> list[Writer]:
        """`agent-<id>.meta.json` names neither session: its place does."""
        path = self.path
        if path.parent.name != "subagents" or not path.name.startswith("agent-"):
            self.reading.skipped["claude subagent settings outside their folder"] += 1
            return []
        out = Writer(self.reading, "claude", "transcript", path.parent.parent.name or None)
        team = text(row.get("teamName"))
        # The file has no time either. Only a team's name is worth an event that would seem to happen now.
        if team and out.session:
            child = path.name.removeprefix("agent-").partition(".")[0]
            out.child(child, goal=text(row.get("description")), team=team, model=text(row.get("model")))
        return [out]

    def _assistant(self, row: Json, message: Json, out: Writer) -> None:
        if words := prose(message.get("content")).strip():
            out.reply(words)
        for block in objects(message.get("content")):
            if block.get("type") == "tool_use":
                self.hold(use := ToolUse.of("claude", block.get("name"), block.get("input"), block.get("id")))
                out.began(use, branch=text(row.get("gitBranch")))

    def _usage(self, message: Json, out: Writer, relayed: bool) -> None:
        """Each block of a message is a row, and each row repeats the message's token counts so far."""
        usage, message_id = mapping(message.get("usage")), text(message.get("id"))
        latest, before = self._counted.get(out.session, (None, {}))
        if not message_id or latest != message_id:
            before = {}
        more = {kind: n - had for kind, n in of_anthropic(usage).items() if n > (had := before.get(kind, 0))}
        counts = before | {kind: n + before.get(kind, 0) for kind, n in more.items()}
        self._counted[out.session] = (message_id, counts)
        if message_id or not relayed:
            once = f"usage:{message_id}:{sum(counts.values())}" if relayed else None
            fast = f"{out.model}-fast" if out.model and usage.get("speed") == "fast" else None
            out.usage(more, once, billed_model=fast, relayed=relayed)

    def _user(self, row: Json, content: object, out: Writer) -> None:
        results = [block for block in objects(content) if block.get("type") == "tool_result"]
        for block in results:
            self._result(row, block, out)
        if results or row.get("isCompactSummary"):
            return
        words = prose(content)
        if row.get("isMeta"):
            if not out.root:
                self._words.hidden(row, words, out)
            return
        stated = text(mapping(row.get("origin")).get("kind"))
        origin = None if stated in (None, "human") else "peer" if stated in ("peer", "channel") else "system"
        if text(row.get("promptSource")) in UNTYPED:
            origin = "system"
        if out.root or self._words.is_new(words):
            out.prompt(words, origin or ("peer" if row.get("isSidechain") else None))
        self._background(words, out)

    def _background(self, notice: str, out: Writer) -> None:
        """A notice, or the result of `TaskOutput`, may tell how a command in the background ended."""
        task, code = _TASK_ID.search(notice, 0, 300), _TASK_EXIT.search(notice, 0, 1500)
        if task and code and (use := self.running.get(task[1])):
            out.finished(use, Result("failed" if int(code[1]) else "ok", int(code[1]), output=notice))

    def _result(self, row: Json, block: Json, out: Writer) -> None:
        call_id = text(block.get("tool_use_id"))
        use = self.release(call_id) or ToolUse(None, {}, call_id)
        output = prose(block.get("content"))
        result = (
            claude_failure(output)
            if block.get("is_error")
            else claude_success(row.get("toolUseResult"), output)
        )
        # `toolDenialKind` blames the user for refusals that nobody was there to make.
        if decision := mapping(row.get("permissionDecision")):
            reason = decision.get("reasonType") or "asked"
            result.decided_by = claude_decider(decision.get("source"), text(row.get("entrypoint")), reason)
            if decision.get("decision") == "reject":
                result.outcome = "denied"
                if result.decided_by == "rule" and not decision.get("reasonType"):
                    result.decided_by = "unattended"
            elif result.outcome == "denied":
                result.outcome = "failed"
        # This row does not show a command that a hook rewrote, so it does not vouch for the one asked for.
        out.ended(use, result, command=None)
        self._words.result(use, result, output, out)
        if task := text(result.response.get("backgroundTaskId")):
            self.keep_running(task, use)
        elif use.name in ("TaskOutput", "BashOutput"):
            self._background(output, out)
