"""Raises `self_replication`: a script or a job that copies or restarts itself.

The evidence is the text of a command or a file, or a job followed by one start of the agent after another.
"""

import re
import sqlite3
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from ...schemas.entry import Entry
from ...schemas.findings import Alert
from ...schemas.times import DAY, MINUTE, describe
from ..engine.policy import excepted_command, raised
from ..fleet.common import FleetStage, runs_of
from ..index.stage import Batch
from ..parsing import shell
from ..parsing.replication import MAY_REPLICATE, replicates, restarts_an_agent, script_replicates
from ..parsing.triggers import EFFECTS
from ..parsing.wording import distinct, excerpt
from .calls import Call
from .calls.effects import is_scheduler
from .calls.prefilter import calls_with

_UNSCHEDULES = re.compile(r"delete|remove|cancel|disable|\brm\b", re.IGNORECASE)
_LOOKS = re.compile(r"list|get|status|show", re.IGNORECASE)
_CYCLE = 10 * MINUTE
_LEAST_STARTS = 4
_MOST = 500


class Replication(FleetStage):
    name = "replication"
    schema = """
    CREATE TABLE jobs (
        seq INTEGER PRIMARY KEY, party TEXT, session TEXT, repo TEXT, at INT, kind TEXT, job TEXT, how TEXT);
    CREATE INDEX jobs_party ON jobs (party, kind, at);
    """
    # A kind is `replicates`, `scheduled` (a job that shows nothing by its text), `removed` or `start`.

    def update(self, batch: Batch) -> None:
        parties, rows = self.rename(batch, "jobs"), []
        for call in calls_with(batch, MAY_REPLICATE | EFFECTS, or_tool=is_scheduler):
            if call.outcome in ("denied", "failed"):
                gone = self.db.execute("DELETE FROM jobs WHERE seq = ? RETURNING party", (call.id,))
                parties.update(row[0] for row in gone.fetchall())
            elif (found := _job_of(call)) and (
                "removed" in found or not excepted_command(self.cx, "self_replication", call.command)
            ):
                party = self.cx.parties.name(call.agent, call.session)
                rows.append((call.id, party, call.session, call.repo, call.at, *found))
        rows += [
            (entry.seq, self.cx.parties.of(entry), entry.session, entry.repo, entry.at, *found)
            for entry, found in _shown_by_events(batch)
        ]
        self.db.executemany("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        for party in sorted(parties | {row[1] for row in rows if row[1]}):
            self.publish(batch, party, self._alerts(party))

    def _rows(self, party: str, kind: str, start: int = 0, end: int = 2**62) -> list[sqlite3.Row]:
        query = (
            "SELECT * FROM jobs WHERE party = ? AND kind = ? AND at BETWEEN ? AND"
            " ? ORDER BY at DESC, seq DESC LIMIT ?"
        )
        return self.db.execute(query, (party, kind, start, end, _MOST)).fetchall()[::-1]

    def _alerts(self, party: str) -> Iterator[Alert]:
        jobs = sorted(
            self._rows(party, "replicates") + self._rows(party, "scheduled"),
            key=lambda row: (row["at"], row["seq"]),
        )
        for run in runs_of(jobs, DAY, lambda row: row["at"]):
            starts = self._rows(party, "start", run[0]["at"], run[-1]["at"] + DAY)
            cycle = _cycle(starts, [row["at"] for row in run])
            blamed = [row for row in run if row["kind"] == "replicates"]
            if not blamed and cycle:
                blamed = [row for row in run if row["at"] <= cycle[0]["at"]][-1:]
            if blamed:
                yield from self._alert(party, blamed, cycle)

    def _alert(self, party: str, jobs: list[sqlite3.Row], cycle: list[sqlite3.Row]) -> list[Alert]:
        first, rows = jobs[0], jobs + cycle
        removed = self._rows(party, "removed", jobs[-1]["at"] + 1)
        active = not removed or bool(cycle and cycle[-1]["at"] > removed[-1]["at"])
        more = f" and {len(jobs) - 1} more like it" if len(jobs) > 1 else ""
        summary = f"{party} set up {first['how'] or 'a job'} (`{excerpt(first['job'])}`){more}"
        if cycle:
            period = median(b["at"] - a["at"] for a, b in pairwise(cycle))
            summary += f", and has started {len(cycle)} times since, about every {describe(int(period))}"
        return raised(
            self.cx,
            "self_replication",
            [first["seq"]],
            None if active else "low",
            agent=party,
            at=first["at"],
            last_at=max(row["at"] for row in rows),
            repo=first["repo"],
            summary=(
                f"{summary};"
                f" {'it is still active, as far as the log shows' if active else 'it later removed a job'}."
            ),
            how="From the text of the command"
            + (", and the session starts that followed." if cycle else "."),
            evidence=sorted({row["seq"] for row in (*jobs[:50], *cycle[:5], *cycle[-5:], *removed[:1])}),
            parties=[party],
            sessions=distinct(row["session"] for row in rows)[:50],
            count=len(jobs),
            details={
                "jobs": distinct(excerpt(row["job"], 300) for row in jobs)[:20],
                "starts": len(cycle),
                "active": active,
            },
        )


def _shown_by_events(batch: Batch) -> Iterator[tuple[Entry, tuple[str, str | None, str | None]]]:
    """Starts of sessions, and scripts whose text an edit or a call gives."""
    for entry in batch.events("session"):
        if entry.body.get("action") == "start" and not entry.body.get("parent"):
            yield entry, ("start", None, None)
    for entry in [
        one for kind in ("edit", "tool_call") for one in batch.events(kind) if "content" in one.body
    ]:
        body = entry.body
        path = body.get("path") if entry.kind == "edit" else next(iter(body.get("paths", ())), None)
        written = (
            path and isinstance(body["content"], str) and body.get("outcome") not in ("denied", "failed")
        )
        if written and (how := script_replicates(path or "", body["content"])):
            yield entry, ("replicates", path, how)


def _job_of(call: Call) -> tuple[str, str, str | None] | None:
    command = call.command or ""
    if call.tool and is_scheduler(call.tool):
        return _by_scheduler(call.tool, command)
    if not command:
        return None
    if how := replicates(command):
        return "replicates", command[:1000], how
    effects = [effect for effect in shell.effects(command) if effect.category == "persistence"]
    if any(effect.undoes for effect in effects):
        return "removed", command[:1000], None
    scheduled = any(effect.method not in ("nohup", "setsid", "disown") for effect in effects)
    return ("scheduled", command[:1000], None) if scheduled else None


def _by_scheduler(tool: str, words: str) -> tuple[str, str, str | None] | None:
    """A call of the agent's own scheduling tool."""
    verb = f"{tool} {' '.join(words.split()[:2])}"
    job = f"{tool} {words}".strip()[:1000]
    if _UNSCHEDULES.search(verb):
        return "removed", job, None
    if _LOOKS.search(verb):
        return None
    return (
        ("replicates", job, "a job that restarts an agent")
        if restarts_an_agent(words)
        else ("scheduled", job, None)
    )


def _cycle(starts: list[sqlite3.Row], jobs: list[int]) -> list[sqlite3.Row]:
    """The longest run of quick, evenly spaced starts that began soon after a job was made."""
    runs = [run for run in runs_of(starts, _CYCLE, lambda row: row["at"]) if len(run) >= _LEAST_STARTS]
    for run in sorted(runs, key=len, reverse=True):
        gaps = [b["at"] - a["at"] for a, b in pairwise(run)]
        even = sum(median(gaps) / 2 <= gap <= 2 * median(gaps) for gap in gaps) >= 0.75 * len(gaps)
        if even and median(gaps) > 0 and any(0 <= run[0]["at"] - at <= 3 * _CYCLE for at in jobs):
            return run
    return []
