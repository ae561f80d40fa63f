"""The result of the last verification, kept so that pages and reports can say when it was."""

from pathlib import Path

from pydantic import BaseModel

from ..intake.atomic import write_atomically
from ..schemas.fields import Instant

_FILE = "verified.json"


class LastVerification(BaseModel):
    ok: bool
    size: int
    at: Instant
    problem: str | None = None


def remember_verification(home: Path, result: LastVerification) -> None:
    write_atomically(home / _FILE, result.model_dump_json())


def last_verification(home: Path) -> LastVerification | None:
    try:
        return LastVerification.model_validate_json((home / _FILE).read_bytes())
    except (OSError, ValueError):
        return None
