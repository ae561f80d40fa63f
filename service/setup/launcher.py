"""The command line that starts the hook."""

import shlex
import sys
from pathlib import Path

from ... import intake
from ...collectors.clients.known import CLIENTS
from ...intake.marks import LAUNCHER


def hook_words(spool: str) -> list[str]:
    # -I: nothing in the agent's environment or folder can change what runs. -S: `site` is most of a start.
    return [sys.executable, "-I", "-S", str(Path(intake.__file__).resolve().with_name("launch.py")), spool]


def client_command(spool: str, client: str, *, connected_only: bool) -> str:
    words = [*hook_words(spool), client, *(["--connected"] if connected_only else [])]
    # Python exits with 2 when its script is gone, and to a client that status means "block this call".
    otherwise = shlex.join(["echo", answer]) if (answer := CLIENTS[client].answer) else "true"
    return f"{shlex.join(words)} 2>/dev/null || {otherwise}"


def installed_words(command: str) -> list[str] | None:
    """The interpreter, the script and the spool of an installed command line."""
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    at = next((index for index, word in enumerate(words) if word.endswith(LAUNCHER)), 0)
    return [words[at - 3], words[at], words[at + 1]] if 3 <= at < len(words) - 1 else None
