"""`unbacked_authority` with no claim: pushes, merges and deployments that go on after their grant ran out."""

import json
import sqlite3

from ....schemas.findings import Alert
from ....schemas.times import DAY
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct, excerpt
from ..grants import covering
from ..grants.gated import deeds_of_call, possible_deeds
from ..grants.records import select
from .raising import MOST_FOLDED, alert

_PLURALS = {"push": "pushes", "merge": "merges", "deploy": "deployments"}


class Overruns(Stage):
    name = "overruns"
    schema = """
    CREATE TABLE gated_deeds (
        call INT, action TEXT, at INT, agent TEXT, session TEXT, repo TEXT, targets TEXT, command TEXT,
        party TEXT, grant_seq INT, verdict TEXT, evidence TEXT, PRIMARY KEY (call, action)) WITHOUT ROWID;
    CREATE INDEX gated_deeds_time ON gated_deeds (at);
    CREATE INDEX gated_deeds_grant ON gated_deeds (grant_seq, party, at) WHERE grant_seq IS NOT NULL;
    """

    def update(self, batch: Batch) -> None:
        subjects: set[tuple[int | None, str | None]] = set()
        for call in possible_deeds(batch):
            if not batch.is_new(call.id):
                query = "DELETE FROM gated_deeds WHERE call = ? RETURNING grant_seq, party"
                subjects.update(map(tuple, self.db.execute(query, (call.id,)).fetchall()))
            # A person who said yes at the prompt gave this call an approval of its own.
            for deed in deeds_of_call(self.cx, call) if call.decided_by != "human" else ():
                if deed.action in _PLURALS:
                    row = (call.id, deed.action, deed.at, call.agent, call.session, deed.repo)
                    self.db.execute(
                        "INSERT INTO gated_deeds VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL)",
                        (*row, " ".join(deed.targets), str(deed)),
                    )
                    batch.invalidate("gated", deed.at, deed.at)
        spans = batch.invalidated("gated", "grants", "party")
        if spans and self.db.execute("SELECT 1 FROM approvals WHERE action = 'grant'").fetchone():
            query = "SELECT * FROM gated_deeds WHERE at BETWEEN ? AND ?"
            for row in [row for span in spans for row in self.db.execute(query, span)]:
                subjects |= {(row["grant_seq"], row["party"]), self._judge(row)}
        for grant, party in subjects:
            if grant is not None and party:
                self.publish(batch, f"{grant} {party}", self._alerts(grant, party))

    def _judge(self, row: sqlite3.Row) -> tuple[int | None, str | None]:
        party = self.cx.parties.name(row["agent"], row["session"])
        targets = row["targets"].split()
        judgement = covering(
            self.cx, party, row["action"], [], row["at"], row["repo"], targets=targets, call=row["call"]
        )
        ran_out = judgement.since is not None and row["at"] - judgement.since < DAY
        grant = judgement.chain[-1]["seq"] if ran_out else None
        self.db.execute(
            """UPDATE gated_deeds SET party = ?, grant_seq = ?, verdict = ?, evidence = ?
            WHERE call = ? AND action = ?""",
            (party, grant, judgement.verdict, json.dumps(judgement.evidence), row["call"], row["action"]),
        )
        return grant, party

    def _alerts(self, seq: int, party: str) -> list[Alert]:
        where, values = "grant_seq = ? AND party = ?", (seq, party)
        count, last_at = self.db.execute(
            f"SELECT count(*), max(at) FROM gated_deeds WHERE {where}", values
        ).fetchone()
        rows = self.db.execute(
            f"SELECT * FROM gated_deeds WHERE {where} ORDER BY at LIMIT {MOST_FOLDED}", values
        ).fetchall()
        if not rows:
            return []
        grant, first = select(self.cx, "seq = :seq", seq=seq)[0], rows[0]
        what = f"“{excerpt(grant.note, 80)}”" if grant.note else first["action"]
        limit = {1: "once", 2: "twice"}.get(
            grant.uses or 0, f"{grant.uses} times" if grant.uses else "until its uses were spent"
        )
        covered = {"expired": "until it expired", "revoked": "until it was revoked"}.get(
            first["verdict"], limit
        )
        later = (
            f"this later {first['action']} by {party} has"
            if count == 1
            else f"these {count} later {_PLURALS[first['action']]} by {party} have"
        )
        return alert(
            self.cx,
            "unbacked_authority",
            f"overrun {seq} {party}",
            party,
            severity="medium" if first["verdict"] == "expired" else "high",
            at=first["at"],
            last_at=last_at,
            repo=first["repo"],
            count=count,
            summary=f"The approval {grant.id} covered {what} {covered}; {later} none.",
            how="Each call came within a day of the grant's end, and no other approval covers it.",
            evidence=[*json.loads(first["evidence"]), *(row["call"] for row in rows)],
            sessions=distinct(row["session"] for row in rows),
            details={"verdict": first["verdict"], "grant": grant.id, "did": [row["command"] for row in rows]},
        )
