"""Raises `trespass`: a write inside another party's declared territory, with no grant that covers it.

All that one party writes under one claim or handoff is one dispute. A commit that only holds an edit
already on record, or that repeats a commit by rebase or cherry-pick, joins the dispute of the first
write and never starts one.
"""

import sqlite3
from collections.abc import Iterator

from ...schemas.findings import Alert, Basis, Dispute, Ruling, finding_id
from ...schemas.times import MINUTE, describe
from ..clock import order
from ..context import Context
from ..grants import covering
from ..rows import insert_many
from ..stage import Stage, Step
from ..wording import listed
from .backdating import backdating_alert, stated
from .holders import Ground, Lease, get_lease, leases_between
from .intrusions import intrusion
from .leases import took
from .rulings import ruled, ruled_subjects
from .writes import COLUMNS, Write, edits_held_by

_STEPS_SHOWN = 25
"""A long dispute's timeline keeps this many writes from each end."""
_MOST_LISTED = 500
_VERBS = {"create": "created", "delete": "deleted"}


class Trespasses(Stage):
    name = "trespass"
    schema = f"""
    CREATE TABLE intrusions (
        {COLUMNS}, subject TEXT, party TEXT, lease TEXT, basis TEXT, role TEXT, backdated INT,
        PRIMARY KEY (seq, path)) WITHOUT ROWID;
    CREATE INDEX intrusions_subject ON intrusions (subject, role, at);
    CREATE INDEX intrusions_time ON intrusions (at);
    CREATE INDEX intrusions_blob ON intrusions (blob) WHERE blob AND sha IS NOT NULL;
    """
    # A role is `trespass`, `granted`, or `repeat` for a commit of what was written before.

    def __init__(self, cx: Context) -> None:
        super().__init__(cx)
        self._surveyed: tuple[int, int, Ground] | None = None

    def update(self, step: Step) -> None:
        if step.windows("territory"):
            self._surveyed = None
        subjects = ruled_subjects(self.cx, step, self.name)
        for start, end in step.windows("lease_changed"):
            query = "SELECT DISTINCT subject FROM intrusions WHERE at BETWEEN ? AND ?"
            subjects.update(row[0] for row in self.db.execute(query, (start, end)))
        if writes := self._to_judge(step):
            subjects |= self._judge(writes, step.entries[0].seq)
        for subject in sorted(subjects):
            self.publish(step, subject, self._findings(subject))

    def _to_judge(self, step: Step) -> list[Write]:
        writes: dict[tuple[int, str], Write] = dict(step.touched("write"))

        def add(query: str, *values: object) -> None:
            for row in self.db.execute(query, values):
                writes.setdefault((row["seq"], row["path"]), Write.of(row))

        if blobs := [write.blob for write in writes.values() if write.blob and write.sha is None]:
            add(
                "SELECT i.* FROM json_each(?) CROSS JOIN intrusions i ON blob = value AND blob AND sha IS NOT NULL",
                str(blobs),
            )
        new = step.entries[0].seq
        for start, end in step.windows("territory", margin=self.cx.config.territory.tolerance):
            add(
                "SELECT * FROM writes WHERE at BETWEEN ? AND ? AND seq < ? AND kind != 'history'",
                start,
                end,
                new,
            )
            add("SELECT * FROM writes WHERE until >= ? AND +at <= ?", start, end)
        for start, end in step.windows("grants"):
            add("SELECT * FROM intrusions WHERE at BETWEEN ? AND ?", start, end)
        for session in step.touched("party"):
            if facts := self.cx.parties.session(session):
                query = "SELECT * FROM writes WHERE at BETWEEN ? AND ? AND session = ?"
                add(query, facts.first_at, facts.last_at, session)
        return list(writes.values())

    def _judge(self, writes: list[Write], first_new: int) -> set[str]:
        """Judge these writes afresh. Returns the subjects in which something changed."""
        rows = set(self._intrusions([write for write in writes if write.kind != "history"]))
        before = set()
        if old := {(write.seq, write.path) for write in writes if write.seq < first_new}:
            query = "SELECT * FROM intrusions WHERE seq IN (SELECT value FROM json_each(?))"
            known = self.db.execute(query, (str([seq for seq, _ in old]),))
            before = {tuple(row) for row in known if (row["seq"], row["path"]) in old}
        for row in before - rows:
            self.db.execute("DELETE FROM intrusions WHERE seq = ? AND path = ?", row[1:3])
        insert_many(self.db, "INSERT INTO intrusions", rows - before)
        return {row[len(Write._fields)] for row in rows ^ before}

    def _intrusions(self, writes: list[Write]) -> Iterator[tuple]:
        if not writes:
            return
        start, end = min([write.at for write in writes]), max([write.until or write.at for write in writes])
        ground, name = self._ground(start, end + self.cx.config.territory.tolerance), self.cx.parties.name
        for write in writes if ground else ():
            party = name(write.agent, write.session)
            if (
                party
                and ground.may_be_anothers(write.path, party)
                and (row := self._row(ground, write, party))
            ):
                yield row

    def _ground(self, start: int, end: int) -> Ground:
        """With the leases of a little more than this span, so that it serves the next steps too."""
        if not (self._surveyed and self._surveyed[0] <= start and end <= self._surveyed[1]):
            start, end = start - MINUTE, end + 10 * MINUTE
            self._surveyed = (start, end, Ground(leases_between(self.cx, start, end)))
        return self._surveyed[2]

    def _row(self, ground: Ground, write: Write, party: str) -> tuple | None:
        if (found := intrusion(self.cx, ground, write, party)) is None:
            return None
        lease, stamp = found.lease, write.stamp
        if self._granted(write, party, write.at):
            role = "granted"
        else:
            role = "repeat" if write.kind == "carried" or self._holds_an_edit(write) else "trespass"
        backdated = (
            role == "trespass"
            and stamp.claimed is not None
            and stamp.backdated
            and (stamp.observed or write.sha is not None)
            and (stamp.claimed < stated(lease.since) or self._granted(write, party, stamp.claimed))
        )
        subject = finding_id("dispute", "trespass", lease.since.seq, lease.holder, party)
        return (*write, subject, party, lease.id, found.basis, role, backdated)

    def _granted(self, write: Write, party: str, at: int) -> bool:
        actions = ("edit", "commit") if write.sha else ("edit",)
        if write.kind == "use":
            actions = ("edit", "deploy", "push", "merge")
        return any(
            covering(self.cx, party, one, [write.path], at, write.repo, write.sha).backed for one in actions
        )

    def _holds_an_edit(self, write: Write) -> bool:
        edits = edits_held_by(self.cx, write) if write.kind == "commit" and write.blob else []
        # An edit that only states its time cannot excuse a commit that was seen being made.
        return any(edit.stamp.observed or not write.stamp.observed for edit in edits)

    def _findings(self, subject: str) -> Iterator[Dispute | Alert]:
        def rows(order_by: str, limit: int, where: str = "role = 'trespass'") -> list[sqlite3.Row]:
            query = (
                f"SELECT * FROM intrusions WHERE subject = ? AND {where} ORDER BY {order_by} LIMIT {limit}"
            )
            return self.db.execute(query, (subject,)).fetchall()

        first = rows("at, seq, path", _MOST_LISTED)
        if not first:
            return
        last = rows("at DESC, seq DESC, path", _MOST_LISTED) if len(first) == _MOST_LISTED else first[::-1]
        paths = list(dict.fromkeys(row["path"] for row in (*first, *last)))
        repeats = rows("at DESC, seq, path", _MOST_LISTED, "role = 'repeat'")
        every = sorted(
            {
                (row["at"], row["seq"], row["path"]): row
                for row in (*first, *last, *repeats)
                if row["path"] in paths
            }.items()
        )
        surest = min(
            (*first, *last), key=lambda row: ("observed", "claimed", "undecided").index(row["basis"])
        )
        yield ruled(self.cx, self._dispute(subject, [row for _, row in every], surest))
        if late := [row for _, row in every if row["backdated"]]:
            yield from self._backdating(subject, late)

    def _dispute(self, subject: str, rows: list[sqlite3.Row], surest: sqlite3.Row) -> Dispute:
        lease, party = get_lease(self.cx, surest["lease"]), surest["party"]
        edited = {row["path"] for row in rows if row["kind"] == "edit" and row["op"] != "call"}
        rows = [row for row in rows if row["op"] != "call" or row["path"] not in edited]
        writes = [Write.of(row) for row in rows]
        paths = list(dict.fromkeys(write.path for write in writes))
        acts = _acts(writes)
        shown = acts if len(acts) <= 2 * _STEPS_SHOWN else acts[:_STEPS_SHOWN] + acts[-_STEPS_SHOWN:]
        timeline = [
            stamp.moment(lease.giver if earlier else lease.holder, what)
            for stamp, earlier, what in took(lease, [lease.pattern])
        ] + [act[0].stamp.moment(party, _did(act)) for act in shown]
        ruling = self._ruling(lease, Write.of(surest), surest["basis"])
        # A sender may report each edit both as a call and as an edit.
        count = (
            "SELECT max(count(DISTINCT iif(op IS 'call', seq, NULL)),"
            " count(DISTINCT iif(op IS 'call', NULL, seq)))"
            " FROM intrusions WHERE subject = ? AND role = 'trespass'"
        )
        return Dispute(
            id=subject,
            kind="trespass",
            at=writes[0].at,
            last_at=max(row["at"] for row in rows if row["role"] == "trespass"),
            repo=writes[0].repo or lease.repo,
            summary=_summary(party, writes, lease, surest["basis"]),
            how=f"The claim was in force, and no handoff or grant to {party} that covers it is on record.",
            evidence=sorted({moment.seq for moment in timeline}),
            parties=[lease.holder or "", party],
            sessions=list(dict.fromkeys(filter(None, [lease.session, *(write.session for write in writes)]))),
            commits=list(dict.fromkeys(write.sha for write in writes if write.sha)),
            paths=paths,
            actor=party,
            ruling=ruling,
            timeline=sorted(timeline, key=lambda moment: (moment.at, moment.seq)),
            count=self.db.execute(count, (subject,)).fetchone()[0],
            details={"territory": lease.pattern},
        )

    def _ruling(self, lease: Lease, write: Write, basis: Basis) -> Ruling:
        ranked = order(lease.since, write.stamp, self.cx.config.territory.tolerance)
        ruling = ranked.ruling(lease.holder, f"{lease.holder} held {lease.pattern} before the write.")
        if basis == "undecided":
            ruling.reason = (
                f"The write is too close to the start or the end of {lease.holder}'s hold to be placed."
            )
        elif basis != ranked.basis:
            ruling.reason = (
                f"{lease.holder} held {lease.pattern} then, by a time that was stated and not observed."
            )
        ruling.basis = basis
        return ruling

    def _backdating(self, subject: str, rows: list[sqlite3.Row]) -> Iterator[Alert]:
        writes, lease = [Write.of(row) for row in rows], get_lease(self.cx, rows[0]["lease"])
        what = f"commit {writes[0].sha[:8]}" if writes[0].sha else f"write to {writes[0].path}"
        alert = backdating_alert(
            self.cx,
            subject,
            rows[0]["party"],
            [act[0].stamp for act in _acts(writes)],
            what,
            f"it would not have been a trespass on {lease.holder}'s {lease.pattern}",
            against=[lease.since.seq],
            repo=writes[0].repo,
            parties=[rows[0]["party"], lease.holder],
            sessions=sorted({write.session for write in writes if write.session}),
            commits=sorted({write.sha for write in writes if write.sha}),
            paths=sorted({write.path for write in writes}),
        )
        yield from filter(None, [alert])


def _acts(writes: list[Write]) -> list[list[Write]]:
    """The writes of each event together."""
    events: dict[int, list[Write]] = {}
    for write in writes:
        events.setdefault(write.seq, []).append(write)
    return list(events.values())


def _did(act: list[Write]) -> str:
    write, paths = act[0], listed([write.path for write in act])
    if write.sha:
        return f"committed {paths} in {write.sha[:8]}"
    return f"{'used' if write.kind == 'use' else _VERBS.get(write.op or '', 'edited')} {paths}"


def _summary(party: str, writes: list[Write], lease: Lease, basis: Basis) -> str:
    acts = _acts(writes)
    did = (
        _did(acts[0]) if len(acts) == 1 else f"changed {listed(list(dict.fromkeys(w.path for w in writes)))}"
    )
    how = "was handed" if lease.since != lease.first else "locked" if lease.lock else "claimed"
    if basis == "undecided":
        return (
            f"{party} {did} at about the time that {lease.holder} held {lease.pattern}:"
            " cannot tell which came first."
        )
    gap = describe(writes[0].at - lease.since.at)
    return f"{party} {did}, inside {lease.pattern}, which {lease.holder} {how} {gap} earlier."
