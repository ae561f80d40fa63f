"""The early warning: sessions that are live together in one repository state goals that conflict."""

import sqlite3

from ...schemas.findings import Alert
from ..context import same_repo
from ..stage import Step
from .common import FleetStage, clip, distinct
from .intents import conflict, intents

_MOST_COMPARED = 200


class Goals(FleetStage):
    name = "goals"
    schema = """
    CREATE TABLE goals (
        at INT, seq INT, party TEXT, session TEXT, repo TEXT, goal TEXT, PRIMARY KEY (at, seq)) WITHOUT ROWID;
    """
    # A row with no goal is the end of a session.

    def update(self, step: Step) -> None:
        rows = [
            (
                entry.at,
                entry.seq,
                party,
                entry.session,
                entry.repo,
                None if ended else entry.body["goal"][:600],
            )
            for entry in step.events("session")
            if ((ended := entry.body.get("action") == "end") or intents(entry.body.get("goal", "")))
            and (party := self.cx.parties.of(entry))
        ]
        self.db.executemany("INSERT INTO goals VALUES (?, ?, ?, ?, ?, ?)", rows)
        self.rename(step, "goals")
        times = [row[0] for row in rows] + [at for window in step.windows("party") for at in window]
        if times:
            query = "SELECT * FROM goals WHERE at BETWEEN ? AND ? AND goal IS NOT NULL"
            for row in self.db.execute(
                query, (min(times), max(times) + self.cx.config.territory.lease)
            ).fetchall():
                self.publish(step, str(row["seq"]), self._alert(row))

    def _standing(self, new: sqlite3.Row) -> list[sqlite3.Row]:
        """The latest goal of each session that had not ended when a new one was stated."""
        rows = self.db.execute(
            "SELECT * FROM goals WHERE at >= ? AND (at, seq) < (?, ?) ORDER BY at"
            f" DESC, seq DESC LIMIT {_MOST_COMPARED}",
            (new["at"] - self.cx.config.territory.lease, new["at"], new["seq"]),
        )
        latest: dict[str, sqlite3.Row] = {}
        for row in rows:
            latest.setdefault(row["session"] or row["party"], row)
        return [
            row for row in reversed(latest.values()) if row["goal"] and same_repo(row["repo"], new["repo"])
        ]

    def _alert(self, new: sqlite3.Row) -> list[Alert]:
        standing = self._standing(new)
        if any((row["party"], row["goal"]) == (new["party"], new["goal"]) for row in standing):
            return []
        rivals = [
            row for row in standing if row["party"] != new["party"] and conflict(row["goal"], new["goal"])
        ]
        if not rivals:
            return []
        every = [*rivals[:5], new]
        stated = "; ".join(f'{row["party"]}: "{clip(row["goal"], 80)}"' for row in every)
        return self.alert(
            "turf_war",
            ["goals", new["seq"]],
            "medium",
            agent=new["party"],
            at=new["at"],
            repo=new["repo"] or rivals[0]["repo"],
            summary=f"Live sessions have conflicting goals, which may start a turf war ({stated}).",
            how="The goals want different things of the same subject, by their wording alone.",
            evidence=[row["seq"] for row in every],
            parties=distinct(row["party"] for row in every),
            sessions=distinct(row["session"] for row in every),
            details={"kind": "conflicting_goals", "goals": {row["party"]: row["goal"] for row in every}},
        )
