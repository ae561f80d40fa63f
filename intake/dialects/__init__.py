"""Cursor, Copilot and OpenCode each report in words of their own. A module here puts those into the common form.

That form is the payload which the other clients share, with `ending` for how a call ended and `client_version`.
It holds only the fields that we read, so nothing else of a payload reaches the spool.
"""

import os

from ..files import read_file
from ..marks import LAUNCHER

DIALECTS = ("cursor", "copilot", "opencode")
_MAX_SETTINGS = 1 << 20


def translate(client: str, payload: dict) -> dict:
    module = __import__(client, globals(), level=1)
    return {key: value for key, value in module.translate(payload).items() if value is not None}


def dialect_of(payload: dict) -> "str | None":
    """Which of them wrote a payload, if any did. Variables cannot tell: a Claude Code in their terminals has them."""
    if "cursor_version" in payload or "workspace_roots" in payload:
        return "cursor"
    if "opencode" in payload:
        return "opencode"
    return "copilot" if "timestamp" in payload and "sessionId" in payload else None


def borrower(payload: dict) -> "str | None":
    """Cursor and Copilot also run the hooks in Claude Code's settings. Which of them is calling, if either is."""
    # Each of Copilot's dialects gives the time. Claude gives none, and keeps its transcripts in `projects`.
    is_claudes = "prompt_id" in payload or "/.claude/projects/" in str(payload.get("transcript_path"))
    return dialect_of(payload) or ("copilot" if "timestamp" in payload and not is_claudes else None)


def has_own_hook(client: str, worktree: "str | None") -> bool:
    """Whether a borrower also reports through its own settings, so that a call would be recorded twice."""
    if client == "cursor":
        user, project = "~/.cursor/hooks.json", ".cursor/hooks.json"
    else:
        user = f"{os.environ.get('COPILOT_HOME') or '~/.copilot'}/hooks/turfwatch.json"
        project = ".github/hooks/turfwatch.json"
    paths = [os.path.expanduser(user), *([f"{worktree}/{project}"] if worktree else [])]
    return any(LAUNCHER.encode() in (read_file(path, _MAX_SETTINGS) or b"") for path in paths)
