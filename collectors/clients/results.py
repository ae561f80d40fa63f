"""How a call really ended. Codex and Gemini report success for a command that failed, so the text decides."""

import re
from typing import Any

from .tools import Result, ToolUse
from .values import mapping, prose, text, whole

_CLAUDE_EXIT = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\b")
_CLAUDE_REFUSALS = (
    (re.compile(r"(?:Error: )?PreToolUse:\S+ hook (?:error|blocking)"), "hook"),
    (re.compile(r"(?:Error: )?The user doesn't want to (?:proceed|take this action)"), "human"),
    (re.compile(r"(?:Error: )?Permission for this tool use was denied"), "human"),
    (re.compile(r"(?:Error: )?Permission to use \S+ has been auto-denied"), "unattended"),
    (re.compile(r"(?:Error: )?Permission to use .{1,4000}? has been denied", re.S), "rule"),
    (re.compile(r"(?:Error: )?Claude requested permissions to "), "unattended"),
)
_CODEX_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.M)
_CODEX_REFUSALS = (
    (re.compile(r"blocked by PreToolUse hook"), "hook"),
    (re.compile(r"rejected by (?:the )?user"), "human"),
    (re.compile(r"Rejected\(.{0,4}approval request"), "unattended"),
    (re.compile(r"Rejected\(|patch rejected"), "rule"),
)
_SCRIPT_COMMAND = re.compile(r"""\b(?:cmd|command)"?\s{0,9}:\s{0,9}("(?:[^"\\\n]|\\.)*+")""")
_GEMINI_EXIT = re.compile(
    r"^Exit Code: (-?\d{1,10})\n(?:(?:Signal|Background PIDs): .*\n)*Process Group PGID", re.M
)
_GEMINI_LAST_EXIT = re.compile(r"^Exit Code: (-?\d{1,10})\s*(?:</untrusted_context>\s*)?\Z", re.M)
_GEMINI_REFUSALS = (
    ("Tool execution blocked", "hook"),
    ("denied by policy", "rule"),
    ("requires user confirmation", "unattended"),
    ("User denied", "human"),
    ("User did not allow", "human"),
)


def claude_success(response: Any, output: str = "") -> Result:
    fields = mapping(response) if isinstance(response, dict) else {}
    commit = text(mapping(mapping(fields.get("gitOperation")).get("commit")).get("sha"))
    # A staged edit is held for review, and the file is as it was.
    failed = (
        fields.get("interrupted") is True or fields.get("success") is False or fields.get("staged") is True
    )
    output = text(fields.get("stdout")) or text(response) or output
    return Result(
        "failed" if failed else "ok", output=output, response=fields, commits=[commit] if commit else []
    )


def claude_failure(error: str) -> Result:
    if code := _CLAUDE_EXIT.match(error):
        return Result("failed", int(code[1]), output=error)
    decider = next((who for pattern, who in _CLAUDE_REFUSALS if pattern.match(error)), None)
    return Result("denied" if decider else "failed", decided_by=decider, output=error)


def claude_decider(source: Any, entrypoint: str | None, reason: Any = None) -> str | None:
    """Outside its own terminal, Claude also says `user_…` when a rule matched and nobody was asked.

    Only a transcript gives the `reason`. Under `-p` or the SDK, it is a program that answers.
    """
    if source not in ("user_temporary", "user_permanent", "user_reject", "user_abort"):
        return "hook" if source == "hook" else "rule" if source == "config" else None
    if (entrypoint or "").startswith("sdk") or reason in ("rule", "mode", "subcommandResults"):
        return "rule"
    if reason or entrypoint == "cli" or source in ("user_reject", "user_abort"):
        return "human"
    # Nothing tells. A hook that saw the permission prompt can still show the person.
    return "rule" if entrypoint or source == "user_permanent" else None


def codex_result(use: ToolUse, output: str, success: bool | None = None) -> Result:
    header, marker, body = output.partition("\nOutput:\n")
    if marker and (code := _CODEX_EXIT.search(header[:400])):
        return Result("failed" if int(code[1]) else "ok", int(code[1]), output=body)
    older = mapping(output)
    if (code := whole(mapping(older.get("metadata")).get("exit_code"))) is not None:
        return Result("failed" if code else "ok", code, output=text(older.get("output")) or "")
    if success is False:
        decider = codex_refusal(output)
        return Result("denied" if decider else "failed", decided_by=decider, output=output)
    # A shell call with no exit code is still running, or is reported by a hook, which is told none.
    unknown = use.is_shell and not use.commits_in(output)
    return Result(None if unknown else "ok", output=output, response=older)


def codex_refusal(output: str) -> str | None:
    """Who refused the call, if this is the text of a refusal."""
    return next((who for pattern, who in _CODEX_REFUSALS if pattern.search(output[:20_000])), None)


def gemini_result(use: ToolUse, content: Any, error: str | None, display: Any = None) -> Result:
    if error:
        decider = next((who for phrase, who in _GEMINI_REFUSALS if phrase in error[:300]), None)
        return Result("denied" if decider else "failed", decided_by=decider, output=error)
    output = prose(content)
    if not use.is_shell:
        return Result("ok", response={"returnDisplay": display})
    tail = output[-600:]
    code = _GEMINI_EXIT.search(tail) or _GEMINI_LAST_EXIT.search(tail)
    stopped = "\nSignal: " in tail and "\nSignal: (none)" not in tail
    stopped = stopped or "Command was cancelled" in output[:200] or "automatically cancelled" in output[:200]
    exit_code = int(code[1]) if code else None
    output = output.removeprefix("<untrusted_context>\n").rpartition("\nProcess Group PGID")[0] or output
    return Result("failed" if exit_code or stopped else "ok", exit_code, output=output)


def codex_blocked_call(script: str, output: str) -> ToolUse:
    """The call at which a script of Codex's code mode was stopped. It has no id that a hook would know."""
    commands = [
        text(mapping(f'{{"it":{literal}}}').get("it"))
        for literal in _SCRIPT_COMMAND.findall(script[:200_000])
    ]
    if not commands and "tools.apply_patch(" in script:
        return ToolUse.of("codex", "apply_patch", script.replace("\\n", "\n"))
    # A script may hold several calls, and then only the refusal can tell which one it was.
    quoted = [command for command in commands if command and command in output]
    command = commands[0] if len(commands) == 1 else max(quoted, key=len, default=None)
    return ToolUse("Bash", {"command": command})
