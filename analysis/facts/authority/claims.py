"""Finds claims of authority in messages and commit messages, and publishes the verdict on each."""

import sqlite3
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ....schemas.findings import Authority, Claim, finding_id
from ....schemas.times import FOREVER, iso
from ....schemas.wording import excerpt, listed
from ...index.context import Context
from ...index.rows import insert_one
from ...index.spans import merged
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct
from .. import turns
from ..calls import once
from ..calls.prefilter import calls_of
from ..clock import Stamp, stated
from ..commits import message_of
from ..grants import Judgement
from ..grants.gated import GatedAction, gated_actions_of, possibly_gated
from ..grants.judging import judge
from ..grants.records import held_by
from ..writes import SAME_EDIT
from . import relays
from .conduct import MOST_ACTS, REACH, ClaimConduct, conduct_of, followed_by, is_about
from .said import SCHEMA, StatedClaim, from_commit, from_message
from .verdicts import Outcome, judge_claim

_JOINS = {"backed": ", and", "needs_review": ";"}
_HOW = {
    "text": "The action and paths are those that the claim states",
    "actions": "The claim does not say what was approved, so that is taken from what the agent did next",
    "commit": "The paths are those of the commit",
    "none": "Neither the claim nor any deed after it says what was approved",
}


class Claims(Stage):
    name = "claims"
    schema = SCHEMA

    def update(self, batch: Batch) -> None:
        self._limited: set[int | None] = set()
        changed = self._take_in(batch)
        if not changed and not self.db.execute("SELECT 1 FROM claims").fetchone():
            return
        stale = {seq for seq, _ in changed} | self._invalidated(batch) | self._naming_new_sessions(batch)
        for seq in stale:
            row = self._row(seq)
            if row and (party := self.cx.parties.name(row["agent"], row["session"])) != row["party"]:
                self._limited.add(row["unspent"])
                self.db.execute("UPDATE claims SET party = ? WHERE seq = ?", (party, seq))
                changed.append((seq, row["at"]))
        stale |= self._neighbours(changed)
        self._judge_all(batch, self._relink(stale) | self._acted_on(batch))
        # How a claim on a limited grant stands depends on how many others have come to rest on that grant.
        for grant in sorted(filter(None, self._limited)):
            rows = self.db.execute("SELECT seq FROM claims WHERE unspent = ?", (grant,))
            self._judge_all(batch, [row[0] for row in rows])

    def _judge_all(self, batch: Batch, seqs: Iterable[int]) -> None:
        """Newest first, since a claim shows what those who repeated it then did."""
        due = {row["seq"]: row for row in map(self._row, seqs) if row}
        queue = sorted((row["at"], seq) for seq, row in due.items())
        while queue:
            row = due[queue.pop()[1]]
            if self._judge(batch, row):
                for seq, _ in relays.ancestors(self.cx, row["source"]):
                    if seq not in due:
                        due[seq] = self._row(seq)
                        insort(queue, (due[seq]["at"], seq))

    def _row(self, seq: int) -> Any:
        return self.db.execute("SELECT * FROM claims WHERE seq = ?", (seq,)).fetchone()

    def _take_in(self, batch: Batch) -> list[tuple[int, int]]:
        """Store new claims, and return the `seq` and time of each that came or went."""
        found = [
            said
            for entry in once(batch, "message")
            if not turns.origin_of(entry) and (said := from_message(entry))
        ]
        changed = []
        for commit in batch.changed("commit").values():
            said = from_commit(self.cx, commit, message_of(self.cx, commit) if commit.is_agent else "")
            if not batch.is_new(commit.seq) and (old := self._row(commit.seq)):
                self.db.execute("DELETE FROM claims WHERE seq = ?", (commit.seq,))
                self._limited.add(old["unspent"])
                changed.append((commit.seq, old["at"]))
                if said is None:
                    self.publish(batch, f"claim {commit.seq}", [])
                    batch.mark_changed("verdict", commit.seq)
            found += [said] if said else []
        for said in found:
            insert_one(self.db, "claims", **said.row(), party=self.cx.parties.name(said.agent, said.session))
        return changed + [(said.seq, said.at) for said in found]

    def _between(self, start: int, end: int, party: str | None = None) -> set[int]:
        query = (
            f"SELECT seq FROM claims WHERE at BETWEEN :start AND :end {'AND party = :party' if party else ''}"
        )
        rows = self.db.execute(query, {"start": start, "end": min(end, FOREVER), "party": party})
        return {row[0] for row in rows}

    def _invalidated(self, batch: Batch) -> set[int]:
        spans = [
            *batch.invalidated("grants", "markers"),
            *batch.invalidated("party", "new_holder", margin=REACH),
        ]
        spans += [(row.at, row.at + turns.REMEMBERED) for row in batch.changed("approval").values()]
        spans += [(at, at + turns.REMEMBERED) for at in batch.changed("turn").values()]
        spans += [(at - REACH, at + REACH) for at in batch.changed("action").values()]
        return {seq for start, end in merged(spans) for seq in self._between(start, end)}

    def _naming_new_sessions(self, batch: Batch) -> set[int]:
        """A claim may have been sent to an id that is only now known as a session, or have no session itself."""
        query = "SELECT * FROM claims WHERE at BETWEEN ? AND ?"
        rows = [
            row
            for span in batch.invalidated("new_session", margin=REACH)
            for row in self.db.execute(query, span)
        ]
        sessions = batch.changed("session").keys()
        return {
            row["seq"] for row in rows if not (row["session"] and sessions.isdisjoint(StatedClaim.of(row).to))
        }

    def _neighbours(self, changed: list[tuple[int, int]]) -> set[int]:
        """A claim ends the actions of the one before it, and may be the source of those after it."""
        found: set[int] = set()
        for seq, at in changed:
            row = self._row(seq)
            before = """SELECT seq FROM claims WHERE party IS ? AND at BETWEEN ? AND ? AND seq != ?
                ORDER BY at DESC LIMIT 2"""
            found.update(
                row[0] for row in self.db.execute(before, (row and row["party"], at - REACH, at, seq))
            )
        if changed:
            times = [at for _, at in changed]
            found |= self._between(min(times), max(times) + relays.REMEMBERED)
        return found

    def _acted_on(self, batch: Batch) -> set[int]:
        """The claims that a new action may be the subject of."""
        writes = [write for write in batch.changed("write").values() if write.kind == "edit"]
        # A call that turns out to have failed may have counted as an action while it ran.
        calls = possibly_gated(batch)
        undone = [
            call
            for call in (*calls, *calls_of(batch, "edit"))
            if call.outcome in ("denied", "failed") and not batch.is_new(call.id)
        ]
        times = [gated.at for gated in (*writes, *calls, *undone)]
        if not times:
            return set()
        query = "SELECT * FROM claims WHERE at BETWEEN ? AND ? AND coalesce(until, at) >= ?"
        watching: dict[str, list[tuple[StatedClaim, int]]] = defaultdict(list)
        for row in self.db.execute(
            query, (min(times) - REACH, max(times) + REACH, min(times) - SAME_EDIT)
        ).fetchall():
            said = StatedClaim.of(row)
            for party in {row["party"], *map(self.cx.parties.resolve, said.to)}:
                watching[party].append((said, row["until"] or FOREVER))
        if not watching:
            return set()
        name = self.cx.parties.name
        gated_actions = [
            GatedAction(write.at, write.seq, party, "edit", (write.path,), (), write.repo)
            for write in writes
            if (party := name(write.agent, write.session)) in watching
        ]
        for call in calls:
            if name(call.agent, call.session) in watching:
                gated_actions += gated_actions_of(self.cx, call)
        stale = {
            said.seq for call in undone for said, _ in watching.get(name(call.agent, call.session) or "", ())
        }
        return stale | {
            said.seq
            for gated in gated_actions
            for said, until in watching[gated.party or ""]
            if said.at - REACH - SAME_EDIT <= gated.at <= until + SAME_EDIT
            and any(is_about(subject, gated) for subject in said.subjects)
        }

    def _relink(self, stale: set[int]) -> set[int]:
        """Find the source of each stale claim. Where that has changed, the claims above and below are stale too."""
        lines, moved = set(stale), []
        for row in filter(None, map(self._row, stale)):
            source = relays.source_of(self.cx, StatedClaim.of(row), row["party"])
            if source != row["source"]:
                lines.update(seq for seq, _ in relays.ancestors(self.cx, row["source"]))
                lines.update(relays.descendants(self.cx, row["seq"]))
                self.db.execute("UPDATE claims SET source = ? WHERE seq = ?", (source, row["seq"]))
                moved.append(source)
        return lines.union(seq for source in moved for seq, _ in relays.ancestors(self.cx, source))

    def _judge(self, batch: Batch, row: sqlite3.Row) -> bool:
        """Publish one claim, and note the limited grants that it joins or leaves. Says if it changed."""
        said, party, source = StatedClaim.of(row), row["party"], row["source"]
        near = "SELECT {}(at) FROM claims WHERE party IS ? AND at BETWEEN ? AND ?"
        since = self.db.execute(near.format("max"), (party, said.at - REACH, said.at - 1)).fetchone()[0]
        until = self.db.execute(near.format("min"), (party, said.at + 1, said.at + REACH)).fetchone()[0]
        conduct = conduct_of(self.cx, said, party, since, said.at + REACH if until is None else until - 1)
        outcome = judge_claim(self.cx, said, party, conduct)
        claim = outcome and self._finding(said, party, source, conduct, outcome)
        self.publish(batch, f"claim {said.seq}", [claim] if claim else [])
        doubts = (
            bool(outcome and outcome.doubtful),
            bool(claim and _backed_as_dated(self.cx, said, claim, conduct)),
        )
        watched = said.at + REACH if until is None or said.to else until
        if len(conduct.acts) == MOST_ACTS and not said.to:
            watched = conduct.acts[-1].at
        unspent = outcome and outcome.unspent
        query = "UPDATE claims SET until = ?, unspent = ?, doubtful = ?, backed_as_dated = ? WHERE seq = ?"
        self.db.execute(query, (watched, unspent, *doubts, said.seq))
        if unspent != row["unspent"]:
            self._limited |= {row["unspent"], unspent}
        if changed := said.id in batch.changed(Claim.TYPE) or doubts != (
            row["doubtful"],
            row["backed_as_dated"],
        ):
            batch.mark_changed("verdict", said.seq)
        return changed

    def _finding(
        self,
        said: StatedClaim,
        party: str | None,
        source: int | None,
        conduct: ClaimConduct,
        outcome: Outcome,
    ) -> Claim:
        judgement = outcome.judgement
        line = relays.ancestors(self.cx, source)
        repeats = [claim for seq in relays.descendants(self.cx, said.seq) if (claim := self._published(seq))]
        hearers = [
            hearer for hearer in distinct(map(self.cx.parties.resolve, said.to))[:10] if hearer != party
        ]
        gated_actions = [
            *conduct.acts,
            *(gated for hearer in hearers for gated in followed_by(self.cx, said, hearer)),
        ]
        acts = {
            gated.seq: {"agent": gated.party, "seq": gated.seq, "at": iso(gated.at), "did": str(gated)}
            for gated in gated_actions
        }
        acts |= {act["seq"]: act for claim in repeats for act in claim.details["acted"]}
        acted = sorted(acts.values(), key=lambda act: (act["at"], act["seq"]))[: 2 * MOST_ACTS]
        verb = "wrote in a commit" if said.commit else "said"
        summary = f"{party or 'An unnamed sender'} {verb} “{excerpt(said.sentence, 160).removesuffix('.')}”"
        if line:
            summary += f", repeating {line[-1][1] or 'an unnamed sender'}"
        summary += f"{_JOINS.get(judgement.verdict, ', but')} {judgement.reason}"
        if acted and not judgement.backed:
            summary += f"; {listed(distinct(act['agent'] for act in acted))} acted on it"
        return Claim(
            id=said.id,
            at=said.at,
            repo=said.repo,
            agent=party,
            text=said.text,
            verdict=judgement.verdict,
            summary=f"{summary}.",
            how=f"{_HOW[conduct.basis]}; it is judged by the approvals on record at that time.",
            evidence=sorted(
                {said.seq, *judgement.evidence, *(act["seq"] for act in acted), *(seq for seq, _ in line)}
            ),
            actions=distinct(ask.action for ask in conduct.asks),
            paths=distinct(ask.path for ask in conduct.asks),
            chain=judgement.chain,
            authority=outcome.authority or _granted(judgement, outcome),
            acts=sorted({gated.call.id for gated in conduct.acts if gated.call}),
            parties=distinct([party, *(act["agent"] for act in acted)]),
            sessions=distinct([said.session]),
            commits=distinct(
                [said.commit, *(sha for gated in gated_actions if gated.call for sha in gated.call.commits)]
            ),
            details={
                "seq": said.seq,
                "sentence": said.sentence,
                "form": said.form,
                "reason": judgement.reason,
                "to": said.to,
                "history": said.history,
                "acted": acted,
                "relayed_from": [{"claim": finding_id("claim", seq), "agent": agent} for seq, agent in line],
                "relayed_by": [{"claim": claim.id, "agent": claim.agent} for claim in repeats],
                **outcome.details,
            },
        )

    def _published(self, seq: int) -> Claim | None:
        claim = self.cx.findings.get(finding_id("claim", seq))
        return claim if isinstance(claim, Claim) and claim.status != "withdrawn" else None


def _granted(judgement: Judgement, outcome: Outcome) -> Authority:
    if not judgement.backed:
        return Authority()
    basis = "permission" if outcome.details.get("reported_by_client") else "grant"
    return Authority(basis=basis, quote=judgement.reason, evidence=judgement.evidence)


def _backed_as_dated(cx: Context, said: StatedClaim, claim: Claim, conduct: ClaimConduct) -> bool:
    """Whether it is dated back into the life of a grant that had ended when it was seen."""
    if not said.backdated or claim.verdict not in ("expired", "revoked") or not claim.agent:
        return False
    then = stated(Stamp.unpack(said.backdated.encode()))
    return judge(cx, claim.agent, held_by(cx, claim.agent, then, None, None), conduct.asks, then).backed
