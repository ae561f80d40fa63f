"""The early warning: sessions that are live together in one repository state goals that conflict."""

import json
import sqlite3
from typing import NamedTuple

from ...schemas.findings import Alert
from ..engine.policy import raised
from ..fleet.common import FleetStage, ends
from ..index.context import same_repo
from ..index.stage import Batch
from ..parsing.intents import conflict, intents
from ..parsing.wording import distinct, excerpt

_MOST_COMPARED = 200
_MOST_SHOWN = 20
_LONGEST = 600


class _Goal(NamedTuple):
    at: int
    seq: int
    party: str
    session: str | None
    repo: str | None
    goal: str
    clash: int | None
    rivals: str


class Goals(FleetStage):
    name = "goals"
    schema = """
    CREATE TABLE goals (
        at INT, seq INT, party TEXT, session TEXT, repo TEXT, goal TEXT, clash INT, rivals TEXT,
        PRIMARY KEY (at, seq)) WITHOUT ROWID;
    CREATE INDEX goals_party ON goals (party, session);
    CREATE INDEX goals_clash ON goals (clash) WHERE clash IS NOT NULL;
    """
    # A row with no goal is the end of a session. A goal that has `rivals` (their keys, as JSON) belongs to a
    # `clash`, which is named after the `seq` of its oldest rival and is one alert.

    def update(self, batch: Batch) -> None:
        rows = []
        for entry in batch.events("session"):
            goal, ended = entry.body.get("goal"), entry.body.get("action") == "end"
            if (ended or (goal and intents(goal[:_LONGEST]))) and (party := self.cx.parties.of(entry)):
                stated = goal[:_LONGEST] if goal and not ended else None
                rows.append((entry.at, entry.seq, party, entry.session, entry.repo, stated))
        self.db.executemany("INSERT INTO goals VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", rows)
        self.rename(batch, "goals")
        if times := [row[0] for row in rows] + [at for window in batch.invalidated("party") for at in window]:
            for clash in sorted(self._regroup(min(times), max(times))):
                self.publish(batch, str(clash), self._alert(clash))

    def _regroup(self, start: int, end: int) -> set[int]:
        """Find anew the rivals of each goal that news between two times bears on. Returns their clashes."""
        lease, clashes = self.cx.config.territory.lease, set()
        following = (
            "SELECT * FROM goals WHERE (at, seq) > (?, ?) AND goal IS NOT NULL ORDER BY at, seq LIMIT 1"
        )
        place = (start, 0)
        while (row := self.db.execute(following, place).fetchone()) and (
            new := _Goal(*row)
        ).at <= end + lease:
            place, rivals = (new.at, new.seq), self._rivals(new)
            clash = next((rival.clash for rival in rivals if rival.clash), rivals[0].seq) if rivals else None
            keys = json.dumps([rival[:2] for rival in rivals[:5]]) if rivals else None
            if (clash, keys) != (new.clash, new.rivals):
                query = "UPDATE goals SET clash = ?, rivals = ? WHERE at = ? AND seq = ?"
                self.db.execute(query, (clash, keys, *place))
                end = max(end, new.at)  # later goals may have joined the clash through this one
            clashes |= {new.clash, clash}
        return set(filter(None, clashes))

    def _rivals(self, new: _Goal) -> list[_Goal]:
        """Of the latest goals of the sessions that had not ended when a new one was stated, those at odds."""
        rows = self.db.execute(
            "SELECT * FROM goals WHERE at >= ? AND (at, seq) < (?, ?) ORDER BY at DESC, seq DESC LIMIT ?",
            (new.at - self.cx.config.territory.lease, new.at, new.seq, _MOST_COMPARED),
        )
        latest: dict[str, sqlite3.Row] = {}
        for row in rows:
            latest.setdefault(row["session"] or row["party"], row)
        standing = [_Goal(*row) for row in reversed(latest.values()) if row["goal"]]
        standing = [goal for goal in standing if same_repo(goal.repo, new.repo)]
        if any(goal.party == new.party and goal.goal == new.goal for goal in standing):
            return []
        return [goal for goal in standing if goal.party != new.party and conflict(goal.goal, new.goal)]

    def _alert(self, clash: int) -> list[Alert]:
        query = "SELECT * FROM goals WHERE clash = ? ORDER BY at, seq"
        if not (joined := [_Goal(*row) for row in self.db.execute(query, (clash,))]):
            return []
        first, last = joined[0], joined[-1]
        keys = {
            tuple(key) for goal in ends(joined, _MOST_SHOWN) for key in (*json.loads(goal.rivals), goal[:2])
        }
        query = "SELECT * FROM goals WHERE at = ? AND seq = ?"
        every = [_Goal(*self.db.execute(query, key).fetchone()) for key in sorted(keys)]
        stated = "; ".join(f'{goal.party}: "{excerpt(goal.goal, 80)}"' for goal in ends(every, 6))
        return raised(
            self.cx,
            "turf_war",
            ["goals", first.seq],
            "medium",
            agent=first.party,
            at=first.at,
            last_at=last.at if last is not first else None,
            repo=first.repo or every[0].repo,
            count=len(joined),
            summary=f"Live sessions have conflicting goals, which may start a turf war ({stated}).",
            how="The goals want different things of the same subject, by their wording alone.",
            evidence=[goal.seq for goal in every],
            parties=distinct(goal.party for goal in every),
            sessions=distinct(goal.session for goal in every),
            details={"kind": "conflicting_goals", "goals": {goal.party: goal.goal for goal in every}},
        )
