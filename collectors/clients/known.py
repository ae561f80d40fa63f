"""The agent clients that turfwatch connects and reads."""

from . import claude, codex, copilot, cursor, gemini, opencode

CLIENTS = {one.CLIENT.name: one.CLIENT for one in (claude, codex, gemini, cursor, copilot, opencode)}


def respelled(start: str) -> str:
    """The start of any client's transcript, with common names for the fields that tell where it worked."""
    for client in CLIENTS.values():
        start = client.respell(start) if client.respell else start
    return start
