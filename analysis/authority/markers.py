"""Approval markers that agents can write: who wrote each, and `self_approval` if it was the author.

Reopens `markers` from the time of each marker whose standing changed.
"""

import json
import sqlite3
from typing import NamedTuple

from ...schemas.findings import Alert
from ...schemas.times import DAY, FOREVER, HOUR, SECOND
from ..calls import Call, calls_running
from ..context import SAME_REPO, Context
from ..grants.scope import within
from ..shell import writes
from ..stage import Stage, Step
from .raising import alert, distinct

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
        seq INTEGER PRIMARY KEY, at INT, agent TEXT, session TEXT, repo TEXT, path TEXT, paths TEXT,
        cleared INT, writer TEXT, own INT);
    CREATE INDEX markers_time ON markers (at);
    """

    def update(self, step: Step) -> None:
        for entry in step.events("flag"):
            body = entry.body
            if body.get("meaning") == "approval" and (entry.agent or entry.session or not entry.trusted):
                row = (
                    entry.seq,
                    entry.at,
                    entry.agent,
                    entry.session,
                    entry.repo,
                    body["path"],
                    json.dumps(body.get("paths") or []),
                )
                self.db.execute(
                    "INSERT INTO markers VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, 0)",
                    (*row, body["op"] == "cleared"),
                )
                step.reopen("markers", entry.at, FOREVER)
                step.reopen("marker_writers", entry.at, entry.at)
        if not self.db.execute("SELECT 1 FROM markers").fetchone():
            return
        if calls := step.touched("call").values():
            step.reopen("marker_writers", min(call.started_at for call in calls) - _NEAR, FOREVER)
        if written := step.touched("write").values():
            step.reopen("marker_writers", min(write.at for write in written) - _NEAR, FOREVER)
        for start, end in step.windows("marker_writers", "party"):
            query = "SELECT * FROM markers WHERE at BETWEEN ? AND ? AND NOT cleared"
            for marker in self.db.execute(query, (start, end)).fetchall():
                self._judge(step, marker)

    def _judge(self, step: Step, marker: sqlite3.Row) -> None:
        writer, session, evidence, how = self._writer(marker)
        authors = self._authors(marker) if writer else {}
        # With no change on record by anyone, an agent that sets the marker can only be approving its own.
        own = writer is not None and (writer in authors or not authors)
        if (writer, own) != (marker["writer"], marker["own"]):
            self.db.execute(
                "UPDATE markers SET writer = ?, own = ? WHERE seq = ?", (writer, own, marker["seq"])
            )
            step.reopen("markers", marker["at"], FOREVER)
        alerts: list[Alert] = []
        if own and writer:
            who = f"{writer}, the author of the change" if writer in authors else f"the agent {writer}"
            alerts = alert(
                self.cx,
                "self_approval",
                f"marker {marker['seq']}",
                writer,
                at=marker["at"],
                repo=marker["repo"],
                summary=f"The approval marker {marker['path']} was written by {who}, so it is no approval.",
                how=how,
                evidence=[marker["seq"], *evidence, *filter(None, [authors.get(writer)])],
                sessions=distinct([session]),
                paths=[marker["path"]],
            )
        self.publish(step, str(marker["seq"]), alerts)

    def _writer(self, marker: sqlite3.Row) -> tuple[str | None, str | None, list[int], str]:
        """The party and session that wrote a marker, the evidence, and how it is known."""
        name, at = self.cx.parties.name, marker["at"]
        if marker["agent"] or marker["session"]:
            return (
                name(marker["agent"], marker["session"]),
                marker["session"],
                [],
                "The flag's event names the agent.",
            )
        query = """SELECT * FROM writes WHERE at BETWEEN ? AND ? AND path = ?
            AND coalesce(agent, session) IS NOT NULL"""
        if edit := self.db.execute(query, (at - _NEAR, at + _NEAR, marker["path"])).fetchone():
            return (
                name(edit["agent"], edit["session"]),
                edit["session"],
                [edit["seq"]],
                "Its edit of the file is on record.",
            )
        running = [
            call
            for call in calls_running(self.cx, at, repo=marker["repo"], margin=_NEAR)
            if call.use != "read"
        ]
        for tier, how in enumerate(
            (
                "A call of its own wrote that file.",
                "It alone was then running a call that wrote a file named by a variable.",
            )
        ):
            calls = [call for call in running if _could_write(call, marker["path"])[tier]]
            if len({name(call.agent, call.session) for call in calls}) == 1:
                return name(calls[0].agent, calls[0].session), calls[0].session, [calls[0].id], how
        return None, None, [], ""

    def _authors(self, marker: sqlite3.Row) -> dict[str | None, int]:
        """Who changed, in the hours before it, what the marker covers; each with its latest change."""
        rows = self.db.execute(
            f"""SELECT seq, path, agent, session FROM writes WHERE at BETWEEN :start AND :at
            AND kind IN ('edit', 'commit') AND path != :path AND coalesce(agent, session) IS NOT NULL
            AND {SAME_REPO} ORDER BY at DESC LIMIT 2000""",
            {
                "start": marker["at"] - _AUTHORED_WITHIN,
                "at": marker["at"],
                "path": marker["path"],
                "repo": marker["repo"],
            },
        )
        covered = [row for row in rows if _reaches(marker, row["path"])]
        return {self.cx.parties.name(row["agent"], row["session"]): row["seq"] for row in reversed(covered)}


def _could_write(call: Call, path: str) -> tuple[bool, bool]:
    """Whether a call writes this file by name, and whether it writes one that it does not spell out."""
    written = [write.path for write in writes(call.command)] if call.command else call.paths
    file = path.rpartition("/")[2]
    return any(one.rpartition("/")[2] == file for one in written), any("$" in one for one in written)
