"""Gemini CLI."""

from ..client import AgentClient, Folder

CLIENT = AgentClient(
    name="gemini",
    title="Gemini CLI",
    commands=("gemini",),
    tested=(0, 72, 0),
    settings=Folder("GEMINI_CLI_HOME", "", ".gemini"),
    user_hooks="settings.json",
    project_hooks=".gemini/settings.json",
    events=(
        "SessionStart",
        "SessionEnd",
        "BeforeAgent",
        "AfterAgent",
        "BeforeTool",
        "AfterTool",
        "Notification",
    ),
    telemetry_file="settings.json",
    instructions="GEMINI.md",
    guards=(".gemini/settings.json", ".gemini/hooks/", ".gemini/rules/", ".gemini/policies/"),
    reader="transcript:GeminiTranscript",
    transcripts=("tmp",),
)
