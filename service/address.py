"""Where a home's server says that it is."""

import json
from pathlib import Path

from .connection import SERVER_FILE


def server_url(home: Path) -> str | None:
    """The file outlives a killed server, so this is no proof that one is up."""
    try:
        return json.loads((home / SERVER_FILE).read_bytes())["url"]
    except (OSError, ValueError, KeyError):
        return None
