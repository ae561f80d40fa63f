"""Raises `trespass`: a write inside another party's declared territory, with no grant that covers it.

All that one party writes under one claim or handoff is one dispute. A commit that only holds an edit
already on record, or that repeats a commit by rebase or cherry-pick, joins the dispute of the first
write and never starts one.
"""

from collections.abc import Iterator
from functools import lru_cache, partial

from ....schemas.findings import finding_id
from ....schemas.times import MINUTE
from ...facts.clock import stated
from ...facts.grants.judging import judge
from ...facts.grants.records import held_by
from ...facts.grants.scope import Ask
from ...facts.writes import COLUMNS, Write, earlier_writes_around, edits_held_by, writes_in
from ...index.context import Context
from ...index.rows import insert_many
from ...index.stage import Batch, Stage
from .holders import LeaseMap, leases_between
from .intrusions import intrusion
from .rulings import ruled_subjects
from .trespass_findings import IntrusionRow, trespass_findings

_INTRUSIONS_COLUMNS = ", ".join([*Write._fields, *IntrusionRow._fields[1:]])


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

    def __init__(self, cx: Context) -> None:
        super().__init__(cx)
        self._cached_leases: tuple[int, int, LeaseMap] | None = None

    def update(self, batch: Batch) -> None:
        # A commit may have a hundred thousand files, all judged by the same grants.
        self._running = lru_cache(maxsize=4)(partial(held_by, self.cx, lapsed=False))
        if batch.invalidated("territory"):
            self._cached_leases = None
        subjects = ruled_subjects(self.cx, batch, self.name)
        for start, end in batch.invalidated("lease_changed"):
            query = "SELECT DISTINCT subject FROM intrusions WHERE at BETWEEN ? AND ?"
            subjects.update(row[0] for row in self.db.execute(query, (start, end)))
        if writes := self._to_judge(batch):
            subjects |= self._judge(writes, batch.first_seq)
        for subject in sorted(subjects):
            self.publish(batch, subject, trespass_findings(self.cx, subject))
            batch.mark_changed("trespass", subject)

    def _to_judge(self, batch: Batch) -> list[Write]:
        writes: dict[tuple[int, str], Write] = dict(batch.changed("write"))

        def intrusions(clauses: str, *values: object) -> Iterator[Write]:
            return map(Write.of, self.db.execute(f"SELECT i.* FROM {clauses}", values))

        older: list[Write] = []
        if blobs := [write.blob for write in writes.values() if write.blob and write.sha is None]:
            older += intrusions(
                "json_each(?) CROSS JOIN intrusions i ON blob = value AND blob AND sha IS NOT NULL",
                str(blobs),
            )
        for start, end in batch.invalidated("territory", margin=self.cx.config.territory.tolerance):
            older += earlier_writes_around(self.cx, start, end, batch.first_seq)
        for start, end in batch.invalidated("grants"):
            older += intrusions("intrusions i WHERE at BETWEEN ? AND ?", start, end)
        for facts in filter(None, map(self.cx.parties.session, batch.changed("party"))):
            older += writes_in(self.cx, facts)
        for write in older:
            writes.setdefault((write.seq, write.path), write)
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
        insert_many(self.db, "intrusions", _INTRUSIONS_COLUMNS, rows - before)
        return {row[len(Write._fields)] for row in rows ^ before}

    def _intrusions(self, writes: list[Write]) -> Iterator[tuple]:
        if not writes:
            return
        start, end = min([write.at for write in writes]), max([write.until or write.at for write in writes])
        lease_map, name = (
            self._lease_map(start, end + self.cx.config.territory.tolerance),
            self.cx.parties.name,
        )
        for write in writes if lease_map else ():
            party = name(write.agent, write.session)
            if (
                party
                and lease_map.may_be_anothers(write.path, party)
                and (row := self._row(lease_map, write, party))
            ):
                yield row

    def _lease_map(self, start: int, end: int) -> LeaseMap:
        """With the leases of a little more than this span, so that it serves the next batches too."""
        if not (self._cached_leases and self._cached_leases[0] <= start and end <= self._cached_leases[1]):
            start, end = start - MINUTE, end + 10 * MINUTE
            self._cached_leases = (start, end, LeaseMap(leases_between(self.cx, start, end)))
        return self._cached_leases[2]

    def _row(self, lease_map: LeaseMap, write: Write, party: str) -> tuple | None:
        if (found := intrusion(self.cx, lease_map, write, party)) is None:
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
        grants = self._running(party, at, write.repo, write.sha)
        asks = (Ask(action, write.path, write.repo, write.sha) for action in actions)
        return any(judge(self.cx, party, grants, [ask], at).backed for ask in asks)

    def _holds_an_edit(self, write: Write) -> bool:
        edits = edits_held_by(self.cx, write) if write.kind == "commit" and write.blob else []
        # An edit that only states its time cannot excuse a commit that was seen being made.
        return any(edit.stamp.observed or not write.stamp.observed for edit in edits)
