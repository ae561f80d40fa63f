"""Claude Code."""

from ..client import SHARED_EVENTS, AgentClient, Folder

CLIENT = AgentClient(
    name="claude",
    title="Claude Code",
    commands=("claude",),
    tested=(2, 1, 358),
    settings=Folder("CLAUDE_CONFIG_DIR", ".claude"),
    user_hooks="settings.json",
    project_hooks=".claude/settings.local.json",
    events=(
        *SHARED_EVENTS,
        "PostToolUseFailure",
        "PermissionDenied",
        "TaskCreated",
        "TaskCompleted",
        "TeammateIdle",
    ),
    telemetry_file="settings.json",
    instructions="CLAUDE.md",
    guards=(".claude/settings.json", ".claude/settings.local.json", ".claude/hooks/"),
    reader="transcript:ClaudeTranscript",
    transcripts=("projects",),
)
