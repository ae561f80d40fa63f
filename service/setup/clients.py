"""The agent clients that we can connect, and where each keeps its settings."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

TOKEN_NAME = "agent-clients"
"""The ingest token that `init` puts in the clients' settings."""


@dataclass(frozen=True)
class AgentClient:
    name: str
    title: str
    folder_variable: str
    user_hooks: str
    project_hooks: str
    telemetry_file: str
    events: tuple[str, ...]

    @property
    def user_folder(self) -> Path:
        chosen = os.environ.get(self.folder_variable)
        # Gemini's variable stands for the home, not for the folder in it.
        if chosen and self.name != "gemini":
            return Path(chosen).expanduser().absolute()
        return Path(chosen or Path.home()).absolute() / f".{self.name}"

    @property
    def user_hooks_path(self) -> Path:
        return self.user_folder / self.user_hooks

    @property
    def telemetry_path(self) -> Path:
        return self.user_folder / self.telemetry_file

    def project_hooks_path(self, worktree: Path) -> Path:
        return worktree / f".{self.name}" / self.project_hooks

    def is_installed(self) -> bool:
        """Editors ship their own copy of a client, so its folder counts as much as its command."""
        return self.user_folder.is_dir() or shutil.which(self.name) is not None


_SHARED_EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PermissionRequest"),
    *("SubagentStart", "SubagentStop", "Stop"),
)

CLIENTS = {
    client.name: client
    for client in (
        AgentClient(
            name="claude",
            title="Claude Code",
            folder_variable="CLAUDE_CONFIG_DIR",
            user_hooks="settings.json",
            project_hooks="settings.local.json",
            telemetry_file="settings.json",
            events=(
                *_SHARED_EVENTS,
                "PostToolUseFailure",
                "PermissionDenied",
                "TaskCreated",
                "TaskCompleted",
                "TeammateIdle",
            ),
        ),
        AgentClient(
            name="codex",
            title="Codex",
            folder_variable="CODEX_HOME",
            user_hooks="hooks.json",
            project_hooks="hooks.json",
            telemetry_file="config.toml",
            events=_SHARED_EVENTS,
        ),
        AgentClient(
            name="gemini",
            title="Gemini CLI",
            folder_variable="GEMINI_CLI_HOME",
            user_hooks="settings.json",
            project_hooks="settings.json",
            telemetry_file="settings.json",
            events=(
                *("SessionStart", "SessionEnd", "BeforeAgent", "AfterAgent", "BeforeTool", "AfterTool"),
                "Notification",
            ),
        ),
    )
}
