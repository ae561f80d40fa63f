"""What is hashed for one event, and how its query columns follow from the hashed bytes.

This is a stored format: a change here needs a new envelope version, with the old one still read.
"""

from hashlib import sha256

from ..schemas.entry import Entry, place
from ..schemas.events import Json
from ..schemas.times import parse_time

SALT_BYTES = 16

Columns = tuple[int | None, int | None, bool, str | None, str | None, str | None]
"""`time`, `observed_at`, `trusted`, `agent`, `session` and `repo`."""


def body_hash(salt: bytes, body: bytes) -> bytes:
    """Salted, so that an erased body cannot be found again by guessing."""
    return sha256(salt + body).digest()


def envelope(seq: int, recorded_at: int, source: str, kind: str, hashed_body: bytes) -> bytes:
    """The leaf's data: all that is left of an event once its body is erased."""
    return f"turfwatch-leaf-v1\n{seq}\n{recorded_at}\n{source}\n{kind}\n{hashed_body.hex()}\n".encode()


def columns_of(body: Json) -> Columns:
    get = body.get
    claimed, seen = get("time"), get("observed_at")
    time = None if claimed is None else parse_time(claimed)
    observed_at = time if seen == claimed else None if seen is None else parse_time(seen)
    return time, observed_at, get("trusted", False), get("agent"), get("session"), get("repo")


def entry_of(seq: int, recorded_at: int, source: str, kind: str, body: Json) -> Entry:
    time, observed_at, trusted, agent, session, repo = columns_of(body)
    at = place(observed_at, time, recorded_at, (via := body.get("via")) and via.get("after"))
    return Entry(seq, kind, source, recorded_at, observed_at, time, at, trusted, agent, session, repo, body)
