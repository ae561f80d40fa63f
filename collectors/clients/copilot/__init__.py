"""GitHub Copilot CLI."""

from ..client import AgentClient, Folder


def _respell(start: str) -> str:
    if '"copilotVersion"' not in start[:1000]:
        return start
    return start.replace('"headCommit":', '"commit_hash":', 1).replace('"path":', '"file_path":')


CLIENT = AgentClient(
    name="copilot",
    title="Copilot CLI",
    commands=("copilot",),
    tested=(1, 0, 102),
    settings=Folder("COPILOT_HOME", ".copilot"),
    user_hooks="hooks/turfwatch.json",
    project_hooks=".github/hooks/turfwatch.json",
    layout="flat",
    events=(
        *("sessionStart", "sessionEnd", "userPromptSubmitted", "agentStop"),
        *("preToolUse", "postToolUse", "postToolUseFailure", "subagentStart", "subagentStop"),
    ),
    instructions="copilot-instructions.md",
    guards=(
        *(".copilot/config.json", ".copilot/settings.json", ".copilot/hooks/"),
        *(".github/copilot/settings.json", ".github/copilot/settings.local.json", ".github/hooks/"),
    ),
    reader="transcript:CopilotTranscript",
    transcripts=("session-state",),
    respell=_respell,
)
