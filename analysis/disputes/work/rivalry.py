"""Keeps when two parties last both changed each file. Most files are one party's, and need no more judging.

A row keeps the last party to change or commit the file, and the last time that any other did. It may
overstate a rivalry, after a party is renamed or a change is explained anew, but never misses one.
"""

from collections.abc import Iterable

from ...index.context import Context
from ...index.rows import insert_many
from .editors import name_key

SCHEMA = "CREATE TABLE work_rivalry (key INTEGER PRIMARY KEY, party TEXT, at INT, rival_at INT);"

Touch = tuple[str, str | None]
"""A path and a party. None, for a change that nothing explains, counts as a party."""

_KEEP_THE_LAST_TWO = """
    rival_at = CASE WHEN party = excluded.party OR rival_at > min(at, excluded.at) THEN rival_at
        ELSE min(at, excluded.at) END,
    party = iif(excluded.at > at, excluded.party, party),
    at = max(at, excluded.at)"""


def note(cx: Context, touches: dict[Touch, int]) -> None:
    """Take in when some parties last touched some files."""
    rows = [(name_key(path), party or "", at) for (path, party), at in touches.items()]
    insert_many(cx.db, "work_rivalry", "key, party, at", rows, upsert=_KEEP_THE_LAST_TWO)


def last_met(cx: Context, paths: Iterable[str]) -> dict[str, int]:
    """For those of these files that two parties have touched: the latest time since which two have."""
    keys = {path: name_key(path) for path in paths}
    query = "SELECT r.key, rival_at FROM json_each(?) CROSS JOIN work_rivalry r ON r.key = value AND rival_at NOTNULL"
    met = dict(cx.db.execute(query, (str([*keys.values()]),)).fetchall()) if keys else None
    return {path: met[key] for path, key in keys.items() if key in met} if met else {}
