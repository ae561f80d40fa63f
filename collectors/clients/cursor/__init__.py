"""Cursor. It cannot run offline, so all of this follows its documentation."""

from ..client import AgentClient, Folder

CLIENT = AgentClient(
    name="cursor",
    title="Cursor",
    commands=("cursor-agent", "cursor"),
    tested=(),
    settings=Folder(None, ".cursor"),
    user_hooks="hooks.json",
    project_hooks=".cursor/hooks.json",
    layout="flat",
    # None of these comes before a call, so no answer of ours can stop or allow one.
    events=(
        *("sessionStart", "sessionEnd", "beforeSubmitPrompt", "afterAgentResponse"),
        *("postToolUse", "postToolUseFailure", "subagentStop"),
    ),
    answer="{}",
    guards=(".cursor/hooks.json", ".cursor/cli.json", ".cursor/cli-config.json", ".cursor/hooks/"),
    reader="transcript:CursorTranscript",
    transcripts=("projects",),
)
