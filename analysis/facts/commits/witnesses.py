"""What our git hooks saw, and the keys and addresses that `turfwatch run` gave to sessions."""

import sqlite3
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import NamedTuple

import orjson

from ....schemas.entry import Entry
from ...index.context import Context
from ...index.rows import insert_many, insert_one
from ..calls.model import text
from ..clock import Stamp

SCHEMA = """
CREATE TABLE witnesses (sha TEXT, seq INT, seen BLOB, PRIMARY KEY (sha, seq)) WITHOUT ROWID;
CREATE TABLE run_sessions (session TEXT PRIMARY KEY, fingerprint TEXT UNIQUE,
    email TEXT UNIQUE, at INT, seq INT);
"""
_MOST_REWRITES = 10_000


class Witness(NamedTuple):
    seq: int
    stamp: Stamp
    agent: str | None
    session: str | None
    client: str | None
    call_id: str | None
    run: str | None
    """The `turfwatch run` session around it."""
    rewrite: bool
    """It was made by replaying another commit, which `sources` may or may not name."""
    sources: list[str]


class RunSession(NamedTuple):
    session: str
    fingerprint: str | None
    email: str | None
    at: int
    seq: int


def add_witness(db: sqlite3.Connection, entry: Entry) -> list[str]:
    """Returns the commits that it saw being made."""
    get = entry.body.get
    made: dict[str, list[str]] = {}
    if sha := text(get("commit")):
        made[sha] = [picked] if (picked := text(get("picked"))) else []
    pairs = get("rewrites")
    for pair in pairs[:_MOST_REWRITES] if isinstance(pairs, list) else ():
        if (
            isinstance(pair, list)
            and len(pair) > 1
            and text(pair[0])
            and text(pair[1])
            and pair[0] != pair[1]
        ):
            made.setdefault(pair[1], []).append(pair[0])
    reason = text(get("reason")) or ""
    applied = reason.partition(" ")[0] == "am" or get("hook") == "post-applypatch"
    replayed = applied or any(word in reason for word in ("rebase", "cherry-pick"))
    who = (entry.agent, entry.session, text(get("client")), text(get("call_id")), text(get("via_run")))
    stamp = tuple(Stamp.of(entry))
    rows = [(sha, entry.seq, orjson.dumps((stamp, *who, replayed, sources))) for sha, sources in made.items()]
    insert_many(db, "witnesses", "sha, seq, seen", rows)
    return list(made)


def witnesses_of(db: sqlite3.Connection, sha: str) -> list[Witness]:
    """In the order of the log: a later report cannot displace an earlier one."""
    rows = db.execute("SELECT seq, seen FROM witnesses WHERE sha = ? ORDER BY seq LIMIT 8", (sha,))
    loaded = ((seq, orjson.loads(seen)) for seq, seen in rows)
    return [Witness(seq, Stamp(*seen[0]), *seen[1:]) for seq, seen in loaded]


def fingerprint_of(public_key: str) -> str | None:
    """As `ssh-keygen -l` prints it."""
    try:
        digest = sha256(b64decode(public_key.split()[1], validate=True)).digest()
    except (IndexError, ValueError):
        return None
    return "SHA256:" + b64encode(digest).decode().rstrip("=")


def add_run_session(cx: Context, entry: Entry) -> RunSession | None:
    """A session has one key and a key has one session: the first on record.

    Over a bus or the API, a key counts only in a session's first event. Otherwise anyone could send one for
    it.
    """
    key, email = text(entry.body.get("signing_key")), text(entry.body.get("author_email"))
    if not (entry.session and (key or email) and (facts := cx.parties.session(entry.session))):
        return None
    if not (entry.source.partition("@")[0] == "hook" or entry.trusted or facts.first_seq == entry.seq):
        return None
    # An address that a person also commits under would make all that person's work the session's.
    own_address = email.lower() if email and (email.endswith(".invalid") or entry.session in email) else None
    run = RunSession(entry.session, key and fingerprint_of(key), own_address, entry.at, entry.seq)
    return run if insert_one(cx.db, "run_sessions", "IGNORE", **run._asdict()).rowcount else None


def run_session(db: sqlite3.Connection, column: str, value: str | None) -> RunSession | None:
    """By `session`, `fingerprint` or `email`."""
    row = value and db.execute(f"SELECT * FROM run_sessions WHERE {column} = ?", (value,)).fetchone()
    return RunSession(*row) if row else None


def is_under_run(cx: Context, session: str) -> bool:
    """Whether `turfwatch run` started it."""
    return bool(cx.db.execute("SELECT 1 FROM run_sessions WHERE session = ?", (session,)).fetchone())
