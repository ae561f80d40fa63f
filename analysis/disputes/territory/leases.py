"""Keeps the leases, and raises `competing_claim`.

Leases follow from the acts in order of time, so an act that arrives late is put in its place and the
acts from there on are played again. Invalidates `territory` wherever a lease came out differently,
`lease_changed` where more than its end did, and `handover` from each release or handoff onward.
"""

from collections.abc import Iterable, Iterator, Sequence

from ....schemas.findings import Basis, Dispute, finding_id
from ....schemas.times import FOREVER, describe
from ....schemas.wording import listed
from ...facts.clock import Order, Stamp, order
from ...index.rows import insert, insert_many
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct
from .acts import TerritoryAct, acts_of
from .holders import Lease, get_lease, senior
from .replay import LeaseReplay
from .rulings import ruled, ruled_subjects

_TERRITORY_ACTS_COLUMNS = (
    "at, seq, action, agent, session, repo, areas, stamp, recipient, expires, lock, operator,"
    " reach, received, soonest, backdated"
)
_LEASES_COLUMNS = (
    "id, start, end, expires, holder, session, repo, area, first, since, act, giver, lock, awarded, ended_by"
)


class Leases(Stage):
    name = "leases"
    schema = """
    CREATE TABLE territory_acts (
        at INT, seq INT, action TEXT, agent TEXT, session TEXT, repo TEXT, areas BLOB, stamp BLOB,
        recipient TEXT, expires INT, lock TEXT, operator INT, reach TEXT, received INT, soonest INT,
        backdated INT, PRIMARY KEY (at, seq)) WITHOUT ROWID;
    CREATE INDEX territory_acts_recipient ON territory_acts (recipient) WHERE recipient IS NOT NULL;
    CREATE INDEX territory_acts_unseen ON territory_acts (received, soonest)
        WHERE received IS NOT NULL AND action != 'claim';
    CREATE INDEX territory_acts_backdated ON territory_acts (at) WHERE backdated;
    CREATE TABLE leases (
        id TEXT PRIMARY KEY, start INT, end INT, expires INT, holder TEXT, session TEXT, repo TEXT, area BLOB,
        first BLOB, since BLOB, act BLOB, giver TEXT, lock TEXT, awarded INT, ended_by INT);
    CREATE INDEX leases_end ON leases (end, start);
    CREATE TABLE contests (at INT, subject TEXT, newer TEXT, older TEXT);
    CREATE INDEX contests_time ON contests (at);
    CREATE INDEX contests_subject ON contests (subject);
    """

    def update(self, batch: Batch) -> None:
        acts = [
            act for entry in batch.events("territory", "flag", "session", "ruling") for act in acts_of(entry)
        ]
        insert_many(self.db, "territory_acts", _TERRITORY_ACTS_COLUMNS, map(TerritoryAct.row, acts))
        for act in acts:
            if not act.stamp.observed and act.action != "claim":
                batch.invalidate("territory", act.soonest, FOREVER)
            if act.action in ("release", "handoff", "award"):
                batch.invalidate("handover", act.at, FOREVER)
        starts = [act.at for act in acts] + list(self._renamed(batch))
        subjects = self._replay(batch, min(starts)) if starts else set()
        for subject in sorted(subjects | ruled_subjects(self.cx, batch, self.name)):
            self.publish(batch, subject, self._disputes(subject))

    def _renamed(self, batch: Batch) -> Iterable[int]:
        """Times from which a name in some act may stand for another party."""
        windows = batch.invalidated("party", "new_session")
        if not windows:
            return
        yield windows[0][0]
        for session in batch.changed("session"):
            query = "SELECT min(at) FROM territory_acts WHERE recipient = ?"
            if (at := self.db.execute(query, (session,)).fetchone()[0]) is not None:
                yield at

    def _replay(self, batch: Batch, start: int) -> set[str]:
        acts = self.db.execute(
            "SELECT * FROM territory_acts WHERE at >= ? ORDER BY at, seq", (start,)
        ).fetchall()
        if not acts:
            return set()
        before = {row["id"]: row for row in self.db.execute("SELECT * FROM leases WHERE end >= ?", (start,))}
        standing = [Lease.of(row) for row in before.values() if row["start"] < start]
        for lease in standing:
            lease.end, lease.ended_by = lease.expires, None
        replay = LeaseReplay(self.cx, standing)
        for row in acts:
            replay.apply(TerritoryAct.of(row))
        self._save(batch, {id: tuple(row) for id, row in before.items()}, replay.leases)
        old = self.db.execute("DELETE FROM contests WHERE at >= ? RETURNING subject", (start,)).fetchall()
        insert(self.db, "contests", replay.contests)
        return {row[0] for row in old} | {contest.subject for contest in replay.contests}

    def _save(self, batch: Batch, before: dict[str, tuple], leases: dict[str, Lease]) -> None:
        changed = []
        for lease in leases.values():
            old, new = before.pop(lease.id, None), lease.row()
            if old == new:
                continue
            changed.append(new)
            if old and (old[:2], old[3:-1]) == (new[:2], new[3:-1]):
                batch.invalidate("territory", min(old[2], lease.end), max(old[2], lease.end))
            else:
                batch.invalidate("territory", lease.start, max(lease.end, old[2] if old else 0))
                if old:
                    batch.invalidate("lease_changed", lease.start, lease.end)
        for _, start, end, *_ in before.values():
            batch.invalidate("territory", start, end)
        self.db.executemany("DELETE FROM leases WHERE id = ?", [(id,) for id in before])
        insert_many(self.db, "leases", _LEASES_COLUMNS, changed, "REPLACE")

    def _disputes(self, subject: str) -> list[Dispute]:
        query = "SELECT newer, older FROM contests WHERE subject = ? ORDER BY at, newer, older LIMIT 200"
        pairs = [
            [get_lease(self.cx, id) for id in row] for row in self.db.execute(query, (subject,)).fetchall()
        ]
        if not pairs:
            return []
        winner = senior(pairs[0]) or pairs[0][0]
        loser = next(lease for lease in pairs[0] if lease is not winner)
        sides = {
            side.holder: list(
                dict.fromkeys(one.pattern for pair in pairs for one in pair if one.holder == side.holder)
            )
            for side in (winner, loser)
        }
        ranked = rank(winner, loser, self.cx.config.territory.tolerance)
        holder = None if ranked.basis == "undecided" else winner.holder
        moments = {
            stamp.seq: stamp.moment(party, what)
            for lease in (winner, loser)
            for stamp, party, what in took(lease, sides[lease.holder])
        }
        dispute = Dispute(
            id=finding_id("dispute", "competing_claim", subject),
            kind="competing_claim",
            at=pairs[0][0].start,
            repo=winner.repo or loser.repo,
            summary=_summary(winner, loser, sides, ranked),
            how="Both claims are on record, were in force together, and some path matches both.",
            evidence=sorted(moments),
            parties=[party for party in sides if party],
            sessions=distinct(lease.session for lease in (winner, loser)),
            paths=list(dict.fromkeys(pattern for patterns in sides.values() for pattern in patterns)),
            actor=loser.holder,
            ruling=ranked.ruling(holder, _principle(winner, ranked) if holder else ""),
            timeline=sorted(moments.values(), key=lambda moment: (moment.at, moment.seq)),
            details={"claims": sides},
        )
        return [ruled(self.cx, dispute)]


def rank(winner: Lease, loser: Lease, tolerance: int) -> Order:
    """How it is known that one lease outranks another."""
    if winner.first.observed and not loser.first.observed:
        # The loser's stated time played no part, so the margin runs to when we learned of its claim.
        return Order(winner.first, loser.first, "observed", loser.first.bounds[1] - winner.first.at)
    ranked = order(winner.first, loser.first, tolerance)
    stated = not (winner.first.observed and winner.since.observed and loser.since.observed)
    basis: Basis = "claimed" if stated and ranked.basis == "observed" else ranked.basis
    return ranked._replace(basis=basis)


def took(lease: Lease, patterns: Sequence[str]) -> Iterator[tuple[Stamp, str | None, str]]:
    """How a lease came to be: each act, whose it was, and what it did."""
    handed = lease.since != lease.first
    took_it = f"{'locked' if lease.lock else 'claimed'} {listed(patterns)}"
    yield lease.first, lease.giver if handed else lease.holder, took_it
    if lease.awarded:
        yield lease.since, "operator", f"awarded {listed(patterns)} to {lease.holder}"
    elif handed:
        yield lease.since, lease.giver, f"handed {listed(patterns)} to {lease.holder}"


def _principle(winner: Lease, ranked: Order) -> str:
    if winner.first.observed and not ranked.second.observed:
        return "A claim that was not seen live never displaces one that was."
    return "The first claim holds."


def _summary(winner: Lease, loser: Lease, sides: dict[str | None, list[str]], ranked: Order) -> str:
    held, wanted = listed(sides[winner.holder]), listed(sides[loser.holder])
    if ranked.basis == "undecided":
        return (
            f"{winner.holder} claimed {held} and {loser.holder} claimed {wanted},"
            f" {describe(ranked.margin)} apart: cannot tell who was first."
        )
    if ranked.basis == "claimed":
        lead = f"{describe(ranked.margin)} earlier, by stated times alone"
    else:
        lead = (
            f"{describe(ranked.margin)} earlier" if loser.first.observed else "before that claim was received"
        )
    return f"{loser.holder} claimed {wanted}, but {winner.holder} holds {held}, claimed {lead}."
