"""One change of a flag: what it means, who made it, and whether it takes effect."""

from dataclasses import dataclass
from typing import NamedTuple

import orjson

from ....schemas.entry import Entry
from ....schemas.limits import MAX_PATTERNS
from ....schemas.times import FOREVER, MINUTE, parse_time
from ...index.context import Context
from ...index.subjects import Subjects, selected
from ...parsing.text import PEOPLE
from ..activity import Activity
from ..grants import Judgement, covering
from ..watched import AFTER, Explanation, WatchedChange, explain_change, from_flag_files

SCHEMA = """
CREATE TABLE flag_changes (
    seq INTEGER PRIMARY KEY, path TEXT, at INT, start INT, end INT, repo TEXT, meaning TEXT, op TEXT, data BLOB,
    party TEXT, lawful INT, activity TEXT);
CREATE INDEX flag_changes_path ON flag_changes (path, at);
CREATE INDEX flag_changes_time ON flag_changes (end, start);
CREATE INDEX flag_changes_thaws ON flag_changes (at) WHERE meaning = 'freeze' AND op != 'set';
CREATE INDEX flag_changes_activity ON flag_changes (activity) WHERE activity IS NOT NULL;
"""
# The last three columns are the verdict: who made it, whether it takes effect, and by which call or edit.


@dataclass(slots=True)
class Flag:
    """A `flag` event."""

    change: WatchedChange
    meaning: str | None
    op: str
    source: str
    trusted: bool
    paths: list[str]
    holder: str | None
    content: str | None
    reason: str | None
    operator: str | None
    by_a_person: bool
    expires: int
    live: bool

    @classmethod
    def of(cls, entry: Entry) -> "Flag":
        body, change = entry.body, WatchedChange.of(entry)

        def text(name: str) -> str | None:
            return value[:500] if isinstance(value := body.get(name), str) and value.strip() else None

        if entry.trusted and change.agent in PEOPLE:
            change.agent = change.session = None
        if body.get("meaning") == "lock" and entry.observed_at is not None:
            change.start = entry.at - AFTER  # locks come and go all day, so each gets a short search
        try:
            expires = parse_time(body["expires"]) if "expires" in body else FOREVER
        except ValueError:
            expires = FOREVER
        return cls(
            change,
            meaning=body.get("meaning"),
            op=body["op"],
            source=entry.source,
            trusted=entry.trusted,
            paths=(body.get("paths") or [])[:MAX_PATTERNS],
            holder=text("holder") or entry.agent or entry.session,
            content=text("content"),
            reason=text("reason") or text("content"),
            operator=entry.via.get("operator"),
            by_a_person=body.get("origin") == "human" or entry.agent in PEOPLE,
            expires=expires,
            live=entry.observed_at is not None,
        )

    @classmethod
    def unpack(cls, data: bytes) -> "Flag":
        fields = orjson.loads(data)
        return cls(**fields | {"change": WatchedChange(**fields["change"])})


class FlagChange(NamedTuple):
    flag: Flag
    meaning: str | None
    """Its own, or that of the `setting`."""
    setting: Flag | None
    """The change that last set this flag."""
    why: Explanation
    grant: Judgement
    believed: bool
    """It is the operator's, by a trusted source."""
    lawful: bool


def examine(cx: Context, key: str) -> FlagChange | None:
    """None for the setting of a lock or an approval marker, which anyone may do."""
    flag = _load(cx, "seq = ?", int(key[1:]))[0]
    change, setting = flag.change, _setting(cx, flag)
    meaning = flag.meaning or (setting and setting.meaning)
    if flag.op == "set" and meaning in ("lock", "approval"):
        return None
    believed = flag.trusted and not (change.agent or change.session)
    # A trusted log can tell of a file that agents can write; a flag configured as trusted is not one.
    beyond_reach = believed and (flag.by_a_person or from_flag_files(flag.source))
    why = Explanation() if beyond_reach or flag.source == "operator" else explain_change(cx, change)
    believed = believed and not why.suspects
    grant = covering(cx, why.party, "guard_tamper", [change.path], change.at, change.repo)
    # What anyone could have sent does not undo what the operator set.
    doubtful = not flag.trusted and setting and (setting.trusted or setting.source != flag.source)
    return FlagChange(
        flag,
        meaning,
        setting,
        why,
        grant,
        believed,
        believed or grant.backed or not (why.suspects or doubtful),
    )


def _setting(cx: Context, flag: Flag) -> Flag | None:
    change = flag.change
    earlier = (
        "path = ? AND (at, seq) < (?, ?) AND op = 'set' AND (repo IS NULL OR ?4 IS NULL OR repo = ?4)"
        " ORDER BY at DESC, seq DESC LIMIT 1"
    )
    found = _load(cx, earlier, change.path, change.at, change.seq, change.repo) if flag.op != "set" else []
    return next(iter(found), None)


def _load(cx: Context, clauses: str, *values: object) -> list[Flag]:
    flags = [
        Flag.unpack(row[0]) for row in cx.db.execute(f"SELECT data FROM flag_changes WHERE {clauses}", values)
    ]
    # A call reported after a change was seen belongs to the next change, if one follows so soon.
    query = "SELECT 1 FROM flag_changes WHERE path = ? AND (at, seq) > (?, ?) AND at <= ?"
    for change in (flag.change for flag in flags):
        if cx.db.execute(query, (change.path, change.at, change.seq, change.at + AFTER)).fetchone():
            change.end -= AFTER
    return flags


def was_seen_clearing(cx: Context, activity: Activity, path: str) -> bool:
    """Whether a watcher saw the flag go that a command removes."""
    cx.depends_on("flags")
    query = (
        "SELECT 1 FROM flag_changes WHERE activity = ?"
        " OR (path = ? AND op = 'cleared' AND party = ? AND at > ? AND at < ?)"
    )
    near = activity.at - 5 * MINUTE, activity.at + 5 * MINUTE
    return bool(cx.db.execute(query, (activity.key, path, activity.party(cx), *near)).fetchone())


FLAG_CHANGES = Subjects(
    examine, lambda _, batch: batch.changed("flag"), selected("SELECT 'f' || seq FROM flag_changes")
)
