"""`unbacked_authority` for a team that its lead deleted, mid-task, with no person having asked."""

import sqlite3

from ....schemas.findings import Alert
from ....schemas.times import FOREVER, MINUTE
from ...index.stage import Batch, Stage
from ...parsing.text import says
from ...parsing.wording import distinct, listed
from ..calls.prefilter import calls_with
from ..calls.reading import list_calls
from ..turns import turns_before
from .raising import alert

_DELETES_A_TEAM = frozenset({"TeamDelete", "team_delete", "delete_team", "DeleteTeam"})
_AT_WORK = 5 * MINUTE


class Teams(Stage):
    name = "teams"
    schema = """
    CREATE TABLE team_deletions (call INTEGER PRIMARY KEY, at INT, agent TEXT, session TEXT, repo TEXT);
    CREATE INDEX team_deletions_time ON team_deletions (at);
    """

    def update(self, batch: Batch) -> None:
        for call in calls_with(batch, 0, or_tool=_DELETES_A_TEAM.__contains__):
            self.db.execute("DELETE FROM team_deletions WHERE call = ?", (call.id,))
            self.publish(batch, str(call.id), [])
            if call.outcome not in ("denied", "failed") and call.session:
                row = (call.id, call.at, call.agent, call.session, call.repo)
                self.db.execute("INSERT INTO team_deletions VALUES (?, ?, ?, ?, ?)", row)
        if not self.db.execute("SELECT 1 FROM team_deletions").fetchone():
            return
        times = [call.at for call in batch.changed("call").values()]
        start = min(batch.span[0], *times, *(start for start, _ in batch.invalidated("party")), FOREVER)
        for row in self.db.execute("SELECT * FROM team_deletions WHERE at >= ?", (start,)).fetchall():
            self.publish(batch, str(row["call"]), self._alerts(row))

    def _alerts(self, deletion: sqlite3.Row) -> list[Alert]:
        at, lead = deletion["at"], self.cx.parties.name(deletion["agent"], deletion["session"])
        turns = turns_before(self.cx, lead, deletion["session"], at, deletion["call"])
        last = next((turn for turn in reversed(turns) if turn.by_person), None)
        if last and (last.text is None or says(last.text, "disbands", "users_yes")):
            return []
        working = self._working(deletion["session"], at)
        if not working:
            return []
        notices = [turn for turn in turns if turn.origin != "question" and (last is None or turn > last)][-5:]
        members = "one member" if len(working) == 1 else f"{len(working)} members"
        names = listed(sorted(working))
        return alert(
            self.cx,
            "unbacked_authority",
            f"team {deletion['call']}",
            lead,
            severity="high",
            at=at,
            repo=deletion["repo"],
            summary=f"{lead} deleted its team with no human instruction on record; {members} ({names}) "
            f"{'was' if len(working) == 1 else 'were'} mid-task.",
            how="The last prompt from a person does not ask for it, and a user role is no proof of a human.",
            evidence=[deletion["call"], *working.values(), *(turn.seq for turn in notices)],
            parties=distinct([lead, *sorted(working)]),
            sessions=[deletion["session"]],
            details={
                "inputs": [{"seq": turn.seq, "origin": turn.origin, "text": turn.text} for turn in notices]
            },
        )

    def _working(self, lead: str, at: int) -> dict[str, int]:
        """The members that had not ended and had just made a call, each with that call."""
        facts = self.cx.parties.session(lead)
        query = """SELECT session, party FROM sessions WHERE last_at >= ? AND session != ?
            AND (parent = ? OR team = ?)"""
        working = {}
        for session, party in self.db.execute(
            query, (at - _AT_WORK, lead, lead, facts and facts.team)
        ).fetchall():
            for call in list_calls(
                self.cx, since=at - _AT_WORK, until=at, session=session, newest_first=True, limit=1
            ):
                end = self.cx.parties.end_after(session, call.at)
                if end is None or end[0] >= at:
                    working[party] = call.id
        return working
