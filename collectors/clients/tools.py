"""One use of a tool, and its result, in terms that hold for all clients."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from ...intake.edits import edits_of
from ...schemas.events import Json
from .values import mapping, text, whole, word

# Codex has several names for one tool. These are the ones that its hooks use.
_ALIASES = dict.fromkeys(("exec_command", "shell", "shell_command", "local_shell", "unified_exec"), "Bash")
_SHELLS = frozenset({"Bash", "PowerShell", "Monitor", "run_shell_command"})
_SPAWNERS = frozenset({"Agent", "Task", "spawn_agent", "invoke_agent", "delegate_to_agent"})
_MESSENGERS = frozenset({"SendMessage", "send_message", "send_input", "followup_task"})

_COMMIT_LINE = re.compile(
    r"^(?:Output: )?\[(?:detached HEAD|[^\s\]]+)(?: \([^)\n]{1,30}\))? ([0-9a-f]{7,64})\] ", re.M
)
_COMMITS = re.compile(r"\bgit\b|commit")


@dataclass(slots=True)
class Result:
    outcome: str | None = None
    exit_code: int | None = None
    decided_by: str | None = None
    output: str = ""
    """Read for commit hashes. Only an excerpt is kept, and only of a failure."""
    response: Json = field(default_factory=dict)
    commits: list[str] = field(default_factory=list)
    edits: list[Json] | None = None
    """As `intake.edits` gives them. By default they are worked out from the arguments and the response."""
    duration_ms: int | None = None

    @classmethod
    def of(cls, ending: Json) -> "Result":
        """From how `intake.dialects` says that a call ended."""
        outcome, decider, output = (text(ending.get(name)) for name in ("outcome", "decided_by", "output"))
        return cls(
            outcome, whole(ending.get("exit_code")), decider, output or "", mapping(ending.get("response"))
        )


@dataclass(slots=True)
class ToolUse:
    name: str | None
    arguments: Json
    call_id: str | None = None

    @classmethod
    def of(cls, client: str, name: Any, arguments: Any, call_id: Any = None) -> "ToolUse":
        name = text(name)
        if client == "codex" and name:
            name = _ALIASES.get(name) or name.removeprefix("collaboration").lstrip("._")
        if name == "apply_patch" and isinstance(arguments, str) and not mapping(arguments):
            arguments = {"command": arguments}
        return cls(name, mapping(arguments), text(call_id))

    @property
    def is_shell(self) -> bool:
        return self.name in _SHELLS

    @property
    def spawns(self) -> bool:
        return self.name in _SPAWNERS

    @property
    def sends(self) -> bool:
        return self.name in _MESSENGERS

    @property
    def command(self) -> str | None:
        return command_text(self.first("command", "cmd")) if self.is_shell else None

    @property
    def folder(self) -> str | None:
        """Where a command runs, if the call says."""
        return text(self.first("workdir", "dir_path", "directory")) if self.is_shell else None

    @property
    def paths(self) -> list[str]:
        if self.name == "apply_patch":
            return [edit["path"] for edit in self.edits({})]
        path = text(self.first("file_path", "notebook_path", "absolute_path", "path"))
        return [path] if path else []

    def edits(self, response: Json) -> list[Json]:
        return edits_of({"tool_name": self.name, "tool_input": self.arguments, "tool_response": response})

    def first(self, *names: str) -> Any:
        return next((value for name in names if (value := self.arguments.get(name))), None)

    def commits_in(self, output: str) -> list[str]:
        """The hashes in git's `[main 21c34a0] Subject` lines. A command that only prints a log made none."""
        return _COMMIT_LINE.findall(output)[:100] if _COMMITS.search(self.command or "") else []


def command_text(command: Any) -> str | None:
    """A command as it was written: `bash -lc SCRIPT` is its script."""
    if not isinstance(command, list):
        return text(command)
    words = list(map(word, command))
    if len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words) or None
