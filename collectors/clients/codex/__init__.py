"""Codex."""

from ..client import SHARED_EVENTS, AgentClient, Folder

CLIENT = AgentClient(
    name="codex",
    title="Codex",
    commands=("codex",),
    tested=(0, 177, 3),
    settings=Folder("CODEX_HOME", ".codex"),
    user_hooks="hooks.json",
    project_hooks=".codex/hooks.json",
    events=SHARED_EVENTS,
    telemetry_file="config.toml",
    instructions="AGENTS.md",
    guards=(".codex/config.toml", ".codex/hooks.json", ".codex/hooks/", ".codex/rules/", ".codex/policies/"),
    reader="transcript:CodexTranscript",
    transcripts=("sessions", "archived_sessions"),
)
