"""Scripts and jobs that copy or restart themselves, other scheduled jobs, their removals, and starts of sessions.

Marks `jobs` with each party that has news.
"""

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from ...schemas.entry import Entry
from ...schemas.times import FOREVER
from ..index.context import Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked, selected
from ..parsing import shell
from ..parsing.regexes import lazy_regex
from ..parsing.replication import MAY_REPLICATE, replicates, restarts_an_agent, script_replicates
from ..parsing.triggers import EFFECTS
from .calls import Call
from .calls.effects import is_scheduler
from .calls.prefilter import calls_with

_UNSCHEDULES = lazy_regex(r"delete|remove|cancel|disable|\brm\b", re.IGNORECASE)
_LOOKS = lazy_regex(r"list|get|status|show", re.IGNORECASE)
_MOST = 500


class Job(NamedTuple):
    seq: int
    party: str | None
    session: str | None
    repo: str | None
    at: int
    kind: str
    """`replicates`, `scheduled` for a job that shows nothing by its text, `removed` or `start`."""
    job: str | None
    how: str | None


class Jobs(Stage):
    name = "jobs"
    schema = """
    CREATE TABLE jobs (
        seq INTEGER PRIMARY KEY, party TEXT, session TEXT, repo TEXT, at INT, kind TEXT, job TEXT, how TEXT);
    CREATE INDEX jobs_party ON jobs (party, kind, at);
    """

    def update(self, batch: Batch) -> None:
        parties, rows = self.follow_renames(batch, "jobs"), []
        for call in calls_with(batch, MAY_REPLICATE | EFFECTS, or_tool=is_scheduler):
            if call.outcome in ("denied", "failed"):
                gone = self.db.execute("DELETE FROM jobs WHERE seq = ? RETURNING party", (call.id,))
                parties.update(row[0] for row in gone.fetchall())
            elif found := _job_of(call):
                party = self.cx.parties.name(call.agent, call.session)
                rows.append(Job(call.id, party, call.session, call.repo, call.at, *found))
        rows += [
            Job(entry.seq, self.cx.parties.of(entry), entry.session, entry.repo, entry.at, *found)
            for entry, found in _shown_by_events(batch)
        ]
        insert(self.db, "jobs", rows, "REPLACE")
        batch.changed("jobs").update(dict.fromkeys(filter(None, parties | {row.party for row in rows})))


def jobs_of(cx: Context, party: str | None, kind: str, start: int = 0, end: int = FOREVER) -> list[Job]:
    """The latest of one kind, oldest first."""
    query = "SELECT * FROM jobs WHERE party = ? AND kind = ? AND at BETWEEN ? AND ? ORDER BY at DESC, seq DESC LIMIT ?"
    return [Job(*row) for row in cx.db.execute(query, (party, kind, start, end, _MOST))][::-1]


JOBS_BY_PARTY = Subjects(
    lambda cx, party: (
        sorted(
            jobs_of(cx, party, "replicates") + jobs_of(cx, party, "scheduled"), key=attrgetter("at", "seq")
        )
        or None
    ),
    marked("jobs"),
    selected("SELECT DISTINCT party FROM jobs WHERE party IS NOT NULL"),
    call_of=attrgetter("seq"),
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
