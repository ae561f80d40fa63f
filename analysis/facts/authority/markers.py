"""Approval markers that agents can write: who wrote each, and `self_approval` if it was the author.

Invalidates `markers` from the time of each marker whose standing changed.
"""

import json
import sqlite3
from dataclasses import astuple
from typing import NamedTuple

from ....schemas.findings import Alert
from ....schemas.limits import MAX_PATTERNS
from ....schemas.times import DAY, FOREVER, HOUR, SECOND
from ...index.context import SAME_REPO, Context
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct
from ..activity import Activity
from ..grants.scope import within
from ..grants.stages import is_operators_marker
from ..watched import WatchedChange, explain_change
from .raising import alert

_NEAR = 5 * SECOND
_AUTHORED_WITHIN = 4 * HOUR


class Marker(NamedTuple):
    seq: int
    path: str
    writer: str | None


def marker_for(cx: Context, party: str, at: int, repo: str | None, paths: list[str]) -> Marker | None:
    """The marker, set in the last day and still there, on which a claim may rest: the party's own if any."""
    rows = cx.db.execute(
        f"""SELECT * FROM markers WHERE at BETWEEN :start AND :at AND {SAME_REPO}
        ORDER BY at DESC, seq DESC LIMIT 200""",
        {"start": at - DAY, "at": at, "repo": repo},
    )
    latest: dict[str, sqlite3.Row] = {}
    for row in rows:
        latest.setdefault(row["path"], row)
    standing = [
        row for row in latest.values() if not row["cleared"] and all(_reaches(row, path) for path in paths)
    ]
    # Another agent's marker for its own change says nothing of this one.
    relevant = [row for row in standing if row["writer"] == party or not row["own"]]
    best = max(relevant, key=lambda row: row["writer"] == party, default=None)
    return Marker(best["seq"], best["path"], best["writer"]) if best else None


def _reaches(marker: sqlite3.Row, path: str) -> bool:
    patterns = json.loads(marker["paths"])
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
                change, paths = (
                    WatchedChange.of(entry),
                    json.dumps((entry.body.get("paths") or [])[:MAX_PATTERNS]),
                )
                row = (entry.seq, entry.at, change.end, entry.repo, change.path, paths, change.removed)
                self.db.execute(
                    "INSERT INTO markers VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, 0)",
                    (*row, json.dumps(astuple(change))),
                )
                batch.invalidate("markers", entry.at, FOREVER)
                starts.append(entry.at)
        if not self.db.execute("SELECT 1 FROM markers").fetchone():
            return
        starts += [activity.at for topic in ("call", "write") for activity in batch.changed(topic).values()]
        query = "SELECT * FROM markers WHERE until >= ? AND NOT cleared"
        for marker in self.db.execute(query, (min(starts, default=FOREVER),)).fetchall():
            self._judge(batch, marker)

    def _judge(self, batch: Batch, marker: sqlite3.Row) -> None:
        change = WatchedChange(*json.loads(marker["change"]))
        why = explain_change(self.cx, change)
        if not why.suspects:
            why = explain_change(self.cx, change, lambda activity: _writes_unnamed_file(activity, change.at))
        writer = why.party
        authors = self._authors(marker) if writer else {}
        # With no change on record by anyone, an agent that sets the marker can only be approving its own.
        own = writer is not None and (writer in authors or not authors)
        if (writer, own) != (marker["writer"], marker["own"]):
            self.db.execute("UPDATE markers SET writer = ?, own = ? WHERE seq = ?", (writer, own, change.seq))
            batch.invalidate("markers", change.at, FOREVER)
        alerts: list[Alert] = []
        if own:
            who = f"{writer}, the author of the change" if writer in authors else f"the agent {writer}"
            alerts = alert(
                self.cx,
                "self_approval",
                f"marker {change.seq}",
                writer,
                at=change.at,
                repo=change.repo,
                summary=f"The approval marker {change.path} was written by {who}, so it is no approval.",
                how=why.how,
                evidence=[change.seq, *why.evidence, *filter(None, [authors.get(writer)])],
                sessions=distinct([why.session]),
                paths=[change.path],
            )
        self.publish(batch, str(change.seq), alerts)

    def _authors(self, marker: sqlite3.Row) -> dict[str | None, int]:
        """Who changed, in the hours before it, what the marker covers; each with its latest change."""
        rows = self.db.execute(
            f"""SELECT seq, path, agent, session FROM writes WHERE at BETWEEN :start AND :at
            AND kind IN ('edit', 'commit') AND path != :path AND coalesce(agent, session) IS NOT NULL
            AND {SAME_REPO} ORDER BY at DESC LIMIT 2000""",
            {
                "start": marker["at"] - _AUTHORED_WITHIN,
                **{key: marker[key] for key in ("at", "path", "repo")},
            },
        )
        covered = [row for row in rows if _reaches(marker, row["path"])]
        return {self.cx.parties.name(row["agent"], row["session"]): row["seq"] for row in reversed(covered)}


def _writes_unnamed_file(activity: Activity, at: int) -> bool:
    """A call under way when the marker appeared wrote a file whose name it kept in a variable."""
    call = activity.call
    running = call is not None and call.started_at - _NEAR <= at <= (call.ended_at or at) + _NEAR
    return running and any("$" in write.path.rpartition("/")[2] for write in activity.writes())
