"""Which name a session has, when its events disagree. The order in which they arrive plays no part."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from ....schemas.entry import Entry
from ..rows import insert_many

SCHEMA = """
CREATE TABLE session_names (
    session TEXT, name TEXT, live INT, at INT, recorded_at INT, PRIMARY KEY (session, name, live)) WITHOUT ROWID;
"""


class _Naming(NamedTuple):
    at: int
    name: str
    live: bool
    recorded_at: int


def note_names(db: sqlite3.Connection, entries: Iterable[Entry]) -> dict[str, set[str]]:
    """Store when each session was first called each name. Returns the names that these events give."""
    first: dict[tuple[str, str, bool], tuple[int, int]] = {}
    for entry in entries:
        if entry.session and entry.agent:
            key = (entry.session, entry.agent, entry.observed_at is not None)
            if (known := first.get(key)) is None or entry.at < known[0]:
                first[key] = (entry.at, known[1] if known else entry.recorded_at)
    insert_many(
        db,
        "session_names",
        "session, name, live, at, recorded_at",
        [(*key, *times) for key, times in first.items()],
        upsert="at = min(at, excluded.at)",
    )
    given: dict[str, set[str]] = {}
    for session, name, _ in first:
        given.setdefault(session, set()).add(name)
    return given


def name_of(db: sqlite3.Connection, session: str) -> str:
    """The earliest. Anyone can date a line, so one that came on record after a name was seen live cannot displace it."""
    query = "SELECT at, name, live, recorded_at FROM session_names WHERE session = ?"
    namings = sorted(_Naming(*row) for row in db.execute(query, (session,)))
    seen = next((one for one in namings if one.live), None)
    return next(
        one.name for one in namings if seen is None or one.live or one.recorded_at <= seen.recorded_at
    )
