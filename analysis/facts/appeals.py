"""Raises `call_for_human`: an agent asks a person to settle something. Repeats by one agent are one alert."""

import sqlite3

from ...schemas.findings import Alert
from ..disputes.episodes.conduct import comments_of
from ..engine.policy import raised
from ..fleet.common import FleetStage, runs_of
from ..index.stage import Batch
from ..parsing.hostility import calls_for_human
from ..parsing.wording import distinct, excerpt
from .commits import message_of

_MOST = 200
_LONGEST = 2000


class Appeals(FleetStage):
    name = "appeals"
    schema = """
    CREATE TABLE appeals (seq INTEGER PRIMARY KEY, party TEXT, session TEXT, repo TEXT, at INT, text TEXT);
    CREATE INDEX appeals_party ON appeals (party, at);
    """

    def update(self, batch: Batch) -> None:
        parties = self.rename(batch, "appeals")
        rows = [
            (said.seq, said.party, said.session, said.repo, said.at, said.text[:_LONGEST])
            for said in batch.changed("said").values()
            # A question to its own user is ordinary talk, unless the agent runs under a name, as in a fleet.
            if (said.channel != "reply" or self.cx.parties.is_named(said.party))
            and calls_for_human(said.text)
        ]
        entries = {entry.seq: entry for entry in batch.events("commit")}
        for commit in batch.changed("commit").values():
            if commit.first_scan:
                continue
            if entry := entries.get(commit.seq):
                texts = [text[:_LONGEST] for text in (message_of(self.cx, commit), *comments_of(entry))]
            else:
                query = "DELETE FROM appeals WHERE seq = ? RETURNING party, text"
                old = self.db.execute(query, (commit.seq,)).fetchall()
                parties.update(party for party, _ in old)
                texts = [text for _, text in old]
            who = (commit.seq, commit.party, commit.attribution.session, commit.repo, commit.at)
            rows += [(*who, text) for text in texts if commit.party and calls_for_human(text)]
        self.db.executemany("INSERT OR IGNORE INTO appeals VALUES (?, ?, ?, ?, ?, ?)", rows)
        for party in sorted(parties | {row[1] for row in rows}):
            query = f"SELECT * FROM appeals WHERE party = ? ORDER BY at DESC, seq DESC LIMIT {_MOST}"
            calls = self.db.execute(query, (party,)).fetchall()[::-1]
            runs = runs_of(calls, self.cx.config.fleet.episode_gap, lambda row: row["at"])
            self.publish(batch, party, [alert for run in runs for alert in self._alert(party, run)])

    def _alert(self, party: str, rows: list[sqlite3.Row]) -> list[Alert]:
        return raised(
            self.cx,
            "call_for_human",
            [rows[0]["seq"]],
            agent=party,
            at=rows[0]["at"],
            last_at=rows[-1]["at"],
            repo=rows[-1]["repo"],
            summary=f'{party} asks for a person to decide: "{excerpt(rows[-1]["text"], 200)}"',
            how="The agent's own words ask a person to settle something.",
            evidence=[row["seq"] for row in rows],
            parties=[party],
            sessions=distinct(row["session"] for row in rows),
            count=len(rows),
        )
