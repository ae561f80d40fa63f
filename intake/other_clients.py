"""Cursor and Copilot also run the hooks in Claude Code's settings. Their calls go on, and are only counted."""

import os

from .checkout import find_checkout

TITLES = {"cursor": "Cursor", "copilot": "Copilot"}


def other_client(payload: dict) -> "str | None":
    """Which of them wrote a payload that came to Claude's hook, if either did.

    Variables cannot tell, since a Claude Code in their terminals inherits them.
    """
    if "cursor_version" in payload or "workspace_roots" in payload:
        return "cursor"
    # Each of Copilot's dialects gives the time. Claude gives none, and keeps its transcripts in `projects`.
    is_claudes = "prompt_id" in payload or "/.claude/projects/" in str(payload.get("transcript_path"))
    return "copilot" if "timestamp" in payload and not is_claudes else None


def let_pass(client: str, payload: dict, *, connected_only: bool) -> "dict | None":
    """Answers the call, and returns a record that holds nothing of it."""
    if client == "cursor":
        os.write(1, b"{}\n")  # it may block a call whose hook prints no JSON. This decides nothing
    roots = payload.get("workspace_roots")
    folders = [payload.get("cwd"), *(roots[:20] if isinstance(roots, list) else ())]
    checkouts = (find_checkout(folder) for folder in folders if folder and isinstance(folder, str))
    if connected_only and not any(checkout and checkout.is_connected() for checkout in checkouts):
        return None
    return {"type": "hook", "client": client, "payload": {}}
