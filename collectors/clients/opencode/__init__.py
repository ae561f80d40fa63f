"""OpenCode, version 1."""

import re

from ..client import AgentClient, Folder

_EXPORT = re.compile(r'\s*\{\s*"info":\s*\{\s*"id":\s*"(?:ses|REDACTED)')


def _respell(start: str) -> str:
    """A project's id is the hash of its first commit."""
    if not _EXPORT.match(start):
        return start
    start = re.sub(r'"created": ?(\d+)', r'"timestamp": "\1"', start, count=1)
    start = start.replace('"directory":', '"cwd":', 1).replace('"projectID":', '"commit_hash":', 1)
    return start.replace('"filePath":', '"file_path":')


CLIENT = AgentClient(
    name="opencode",
    title="OpenCode",
    commands=("opencode",),
    tested=(1, 19, 5),
    settings=Folder("XDG_CONFIG_HOME", ".config", "opencode"),
    user_hooks="plugins/turfwatch.js",
    project_hooks=".opencode/plugins/turfwatch.js",
    layout="plugin",
    events=("plugin",),
    instructions="AGENTS.md",
    guards=tuple(
        f"{folder}/{name}".lstrip("/")
        for folder in ("", ".opencode", ".config/opencode")
        for name in ("opencode.json", "opencode.jsonc", *(("plugin/", "plugins/") if folder else ()))
    ),
    reader="transcript:OpenCodeTranscript",
    data=Folder("XDG_DATA_HOME", ".local/share", "opencode"),
    store="database:Database",
    respell=_respell,
)
