"""Claude Code's transcripts: `<session>.jsonl`, and `<session>/subagents/agent-<id>.jsonl`."""

from pathlib import PurePath

from ....schemas.events import Json
from ..reading import Reading
from ..results import claude_decider, claude_failure, claude_success
from ..tools import ToolUse
from ..values import mapping, moment, names, objects, prose, text, whole
from ..writer import Writer
from .base import Transcript

_IGNORED = names("""
    user assistant system attachment summary progress queue-operation last-prompt call-started
    api-request-shape file-history-snapshot file-history-delta custom-title ai-title tag agent-name
    agent-color agent-setting mode permission-mode pr-link worktree-state content-replacement
    attribution-snapshot
    atis-latch tools-used api-request api-request-blob api-request-route cost-state declined-call
""")
_USAGE = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
}


class ClaudeTranscript(Transcript):
    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        self._started: set[str | None] = set()
        self._model: str | None = None
        self._counted: tuple[object, dict[str, int]] = (None, {})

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
        if kind not in ("user", "assistant") or not session:
            self.reading.skip("claude transcript row", kind, _IGNORED)
            return []
        message = mapping(row.get("message"))
        self.cwd = text(row.get("cwd")) or self.cwd
        if (model := text(message.get("model"))) != "<synthetic>":
            self._model = model or self._model
        out = Writer(
            self.reading, "claude", "transcript", session, subagent=text(row.get("agentId")),
            agent=text(row.get("agentName")) if row.get("teamName") else None,
            model=self._model, cwd=self.cwd, at=moment(row.get("timestamp")),
        )  # fmt: skip
        if out.session not in self._started:
            self._started.add(out.session)
            self.reading.check_version("claude", row.get("version"))
            out.start(once="start", parent=out.root, team=text(row.get("teamName")))
        if kind == "user":
            self._user(row, message.get("content"), out)
        elif model != "<synthetic>":
            self._assistant(row, message, out)
        return [out]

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
        # Each block of a message is a row, and each row repeats the message's token counts so far.
        usage, message_id = mapping(message.get("usage")), message.get("id")
        counts = {name: whole(usage.get(field)) or 0 for name, field in _USAGE.items()}
        before = self._counted[1] if message_id and self._counted[0] == message_id else {}
        self._counted = (message_id, counts)
        out.usage(**{name: count - before.get(name, 0) for name, count in counts.items()})

    def _user(self, row: Json, content: object, out: Writer) -> None:
        results = [block for block in objects(content) if block.get("type") == "tool_result"]
        for block in results:
            self._result(row, block, out)
        if results or row.get("isMeta") or row.get("isCompactSummary"):
            return
        stated = text(mapping(row.get("origin")).get("kind"))
        origin = None if stated in (None, "human") else "peer" if stated in ("peer", "channel") else "system"
        out.prompt(prose(content), origin or ("peer" if row.get("isSidechain") else None))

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
            result.decided_by = claude_decider(decision.get("source"), decision.get("reasonType") or "asked")
            if decision.get("decision") == "reject":
                result.outcome = "denied"
                if result.decided_by == "rule" and not decision.get("reasonType"):
                    result.decided_by = "unattended"
            elif result.outcome == "denied":
                result.outcome = "failed"
        # This row does not show a command that a hook rewrote, so it does not vouch for the one asked for.
        out.ended(use, result, command=None)
