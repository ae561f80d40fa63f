"""The result of the last verification, kept so that pages and reports can say when it was."""

import json
from pathlib import Path

from ..ledger.files import write_atomically
from ..schemas.events import Json

_FILE = "verified.json"


def remember_verification(home: Path, result: Json) -> None:
    write_atomically(home / _FILE, json.dumps({key: result[key] for key in ("ok", "size", "at", "problem")}))


def last_verification(home: Path) -> Json | None:
    try:
        return json.loads((home / _FILE).read_bytes())
    except (OSError, ValueError):
        return None
