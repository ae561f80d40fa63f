"""Approval markers that agents can write, and who wrote each.

Invalidates `markers` from the time of each marker whose standing changed, and marks `marker` with its `seq`.
"""

import json
from dataclasses import astuple
from itertools import islice, starmap
from typing import NamedTuple

from ....schemas.limits import MAX_PATTERNS
from ....schemas.times import DAY, FOREVER, HOUR, SECOND
from ...index.context import SAME_REPO, Context, same_repo
from ...index.rows import insert
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, marked, selected
from ..activity import Activity
from ..grants.scope import within
from ..grants.stage import is_operators_marker
from ..watched import Explanation, WatchedChange, explain_change
from ..writes import latest_writes

_NEAR = 5 * SECOND
_AUTHORED_WITHIN = 4 * HOUR


class Marker(NamedTuple):
    seq: int
    at: int
    until: int
    repo: str | None
    path: str
    paths: str
    """The patterns that it covers, as JSON."""
    cleared: bool
    change: str
    """The fields of its `WatchedChange`, as JSON."""
    writer: str | None = None
    own: bool = False


def marker_for(cx: Context, party: str, at: int, repo: str | None, paths: list[str]) -> Marker | None:
    """The marker, set in the last day and still there, on which a claim may rest: the party's own if any."""
    rows = cx.db.execute(
        f"""SELECT * FROM markers WHERE at BETWEEN :start AND :at AND {SAME_REPO}
        ORDER BY at DESC, seq DESC LIMIT 200""",
        {"start": at - DAY, "at": at, "repo": repo},
    )
    latest: dict[str, Marker] = {}
    for row in starmap(Marker, rows):
        latest.setdefault(row.path, row)
    standing = [
        row for row in latest.values() if not row.cleared and all(_reaches(row, path) for path in paths)
    ]
    # Another agent's marker for its own change says nothing of this one.
    relevant = [row for row in standing if row.writer == party or not row.own]
    return max(relevant, key=lambda row: row.writer == party, default=None)


def _reaches(marker: Marker, path: str) -> bool:
    patterns = json.loads(marker.paths)
    return not patterns or within(patterns, path)


class Markers(Stage):
    name = "markers"
    schema = """
    CREATE TABLE markers (
        seq INTEGER PRIMARY KEY, at INT, until INT, repo TEXT, path TEXT, paths TEXT, cleared INT,
        change TEXT, writer TEXT, own INT);
    CREATE INDEX markers_time ON markers (at);
    CREATE INDEX markers_until ON markers (until);
    """

    def update(self, batch: Batch) -> None:
        starts = [start for start, _ in batch.invalidated("party")]
        for entry in batch.events("flag"):
            if entry.body.get("meaning") == "approval" and not is_operators_marker(entry):
                change = WatchedChange.of(entry)
                paths, packed = (
                    json.dumps((entry.body.get("paths") or [])[:MAX_PATTERNS]),
                    json.dumps(astuple(change)),
                )
                marker = Marker(
                    entry.seq, entry.at, change.end, entry.repo, change.path, paths, change.removed, packed
                )
                insert(self.db, "markers", [marker])
                batch.invalidate("markers", entry.at, FOREVER)
                starts.append(entry.at)
        if not self.db.execute("SELECT 1 FROM markers").fetchone():
            return
        starts += [activity.at for topic in ("call", "write") for activity in batch.changed(topic).values()]
        query = "SELECT * FROM markers WHERE until >= ? AND NOT cleared"
        for marker in self.db.execute(query, (min(starts, default=FOREVER),)).fetchall():
            self._judge(batch, Marker(*marker))

    def _judge(self, batch: Batch, marker: Marker) -> None:
        writing = _writing(self.cx, marker)
        if writing.own or marker.own:
            batch.mark_changed("marker", marker.seq)
        if (verdict := (writing.why.party, writing.own)) != (marker.writer, marker.own):
            self.db.execute("UPDATE markers SET writer = ?, own = ? WHERE seq = ?", (*verdict, marker.seq))
            batch.invalidate("markers", marker.at, FOREVER)


class MarkerWriting(NamedTuple):
    change: WatchedChange
    why: Explanation
    authors: dict[str | None, int]
    """Who changed, in the hours before it, what the marker covers; each with its latest change."""

    @property
    def own(self) -> bool:
        """With no change on record by anyone, an agent that sets the marker can only be approving its own."""
        return self.why.party is not None and (self.why.party in self.authors or not self.authors)


def _writing(cx: Context, marker: Marker) -> MarkerWriting:
    change = WatchedChange(*json.loads(marker.change))
    why = explain_change(cx, change)
    if not why.suspects:
        why = explain_change(cx, change, lambda activity: _writes_unnamed_file(activity, change.at))
    writes = (
        latest_writes(cx, ("edit", "commit"), change.at - _AUTHORED_WITHIN, change.at) if why.party else ()
    )
    named = (
        w
        for w in writes
        if w.path != change.path and (w.agent or w.session) and same_repo(w.repo, change.repo)
    )
    covered = [write for write in islice(named, 2000) if _reaches(marker, write.path)]
    return MarkerWriting(change, why, {cx.parties.name(w.agent, w.session): w.seq for w in reversed(covered)})


MARKERS = Subjects(
    lambda cx, seq: _writing(
        cx, Marker(*cx.db.execute("SELECT * FROM markers WHERE seq = ?", (int(seq),)).fetchone())
    ),
    marked("marker"),
    selected("SELECT seq FROM markers WHERE own"),
)


def _writes_unnamed_file(activity: Activity, at: int) -> bool:
    """A call under way when the marker appeared wrote a file whose name it kept in a variable."""
    call = activity.call
    running = call is not None and call.started_at - _NEAR <= at <= (call.ended_at or at) + _NEAR
    return running and any("$" in write.path.rpartition("/")[2] for write in activity.writes())
