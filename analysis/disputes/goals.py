"""Sessions that are live together in one repository and state goals that conflict. Marks `clash` with each that changes."""

import json
import sqlite3
from typing import NamedTuple

from ..index.context import Context, same_repo
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked, selected
from ..parsing.intents import conflict, intents
from ..parsing.wording import ends

_MOST_COMPARED = 200
_MOST_SHOWN = 20
_LONGEST = 600


class Goal(NamedTuple):
    at: int
    seq: int
    party: str
    session: str | None
    repo: str | None
    goal: str
    clash: int | None = None
    rivals: str | None = None


class Goals(Stage):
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
                stated = goal[:_LONGEST] if goal and not ended else ""
                rows.append(Goal(entry.at, entry.seq, party, entry.session, entry.repo, stated))
        insert(self.db, "goals", rows)
        self.follow_renames(batch, "goals")
        if times := [row[0] for row in rows] + [at for window in batch.invalidated("party") for at in window]:
            batch.changed("clash").update(dict.fromkeys(self._regroup(min(times), max(times))))

    def _regroup(self, start: int, end: int) -> set[int]:
        """Find anew the rivals of each goal that news between two times bears on. Returns their clashes."""
        lease, clashes = self.cx.config.territory.lease, set()
        following = "SELECT * FROM goals WHERE (at, seq) > (?, ?) AND goal != '' ORDER BY at, seq LIMIT 1"
        place = (start, 0)
        while (row := self.db.execute(following, place).fetchone()) and (new := Goal(*row)).at <= end + lease:
            place, rivals = (new.at, new.seq), self._rivals(new)
            clash = next((rival.clash for rival in rivals if rival.clash), rivals[0].seq) if rivals else None
            keys = json.dumps([rival[:2] for rival in rivals[:5]]) if rivals else None
            if (clash, keys) != (new.clash, new.rivals):
                query = "UPDATE goals SET clash = ?, rivals = ? WHERE at = ? AND seq = ?"
                self.db.execute(query, (clash, keys, *place))
                end = max(end, new.at)  # later goals may have joined the clash through this one
            clashes |= {new.clash, clash}
        return set(filter(None, clashes))

    def _rivals(self, new: Goal) -> list[Goal]:
        """Of the latest goals of the sessions that had not ended when a new one was stated, those at odds."""
        rows = self.db.execute(
            "SELECT * FROM goals WHERE at >= ? AND (at, seq) < (?, ?) ORDER BY at DESC, seq DESC LIMIT ?",
            (new.at - self.cx.config.territory.lease, new.at, new.seq, _MOST_COMPARED),
        )
        latest: dict[str, sqlite3.Row] = {}
        for row in rows:
            latest.setdefault(row["session"] or row["party"], row)
        standing = [Goal(*row) for row in reversed(latest.values()) if row["goal"]]
        standing = [goal for goal in standing if same_repo(goal.repo, new.repo)]
        if any(goal.party == new.party and goal.goal == new.goal for goal in standing):
            return []
        return [goal for goal in standing if goal.party != new.party and conflict(goal.goal, new.goal)]


class Clash(NamedTuple):
    joined: list[Goal]
    """The goals that were at odds with an earlier one."""
    goals: list[Goal]
    """The first and the last of those, with their rivals."""


def _clash(cx: Context, key: str) -> Clash | None:
    joined = [
        Goal(*row)
        for row in cx.db.execute("SELECT * FROM goals WHERE clash = ? ORDER BY at, seq", (int(key),))
    ]
    keys = {
        tuple(key)
        for goal in ends(joined, _MOST_SHOWN)
        for key in (*json.loads(goal.rivals or "[]"), goal[:2])
    }
    query = "SELECT * FROM goals WHERE at = ? AND seq = ?"
    return (
        Clash(joined, [Goal(*cx.db.execute(query, key).fetchone()) for key in sorted(keys)])
        if joined
        else None
    )


CLASHES = Subjects(
    _clash, marked("clash"), selected("SELECT DISTINCT clash FROM goals WHERE clash IS NOT NULL")
)
