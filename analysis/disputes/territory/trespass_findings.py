"""Turns one subject's rows of `intrusions` into a dispute with its timeline and ruling."""

import sqlite3
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ....schemas.findings import Basis, Dispute, Ruling
from ....schemas.times import describe
from ....schemas.wording import listed
from ...facts.clock import order
from ...facts.writes import BY_CALL, Write
from ...index.context import Context
from ...index.subjects import Subjects, marked, selected
from ...parsing.wording import distinct, ends, grouped
from .holders import Lease, get_lease
from .leases import took
from .rulings import ruled

_STEPS_SHOWN = 25
"""A long dispute's timeline keeps this many writes from each end."""
_MOST_LISTED = 500
_VERBS = {"create": "created", "delete": "deleted", "call delete": "deleted"}


class IntrusionRow(NamedTuple):
    write: Write
    subject: str
    party: str
    lease: str
    basis: Basis
    role: Literal["trespass", "granted", "repeat"]
    """`repeat` is for a commit of what was written before."""
    backdated: bool

    @classmethod
    def of(cls, row: sqlite3.Row) -> "IntrusionRow":
        return cls(Write.of(row), *row[len(Write._fields) :])


def trespass_findings(cx: Context, subject: str) -> Iterator[Dispute]:
    if rows := _rows(cx, subject):
        trespasses = (row for row in rows if row.role == "trespass")
        surest = min(trespasses, key=lambda row: ("observed", "claimed", "undecided").index(row.basis))
        yield ruled(cx, _dispute(cx, subject, rows, surest))


def _rows(cx: Context, subject: str) -> list[IntrusionRow]:
    """In order: the first and the last trespasses, and the latest repeats on their paths."""

    def some(role: str, order: str) -> list[IntrusionRow]:
        query = (
            f"SELECT * FROM intrusions WHERE subject = ? AND role = ? ORDER BY {order} LIMIT {_MOST_LISTED}"
        )
        return [IntrusionRow.of(row) for row in cx.db.execute(query, (subject, role))]

    rows = some("trespass", "at, seq, path")
    if len(rows) == _MOST_LISTED:
        rows += some("trespass", "at DESC, seq DESC, path")
    paths = {row.write.path for row in rows}
    rows += [row for row in some("repeat", "at DESC, seq, path") if row.write.path in paths]
    return [
        row for _, row in sorted({(row.write.at, row.write.seq, row.write.path): row for row in rows}.items())
    ]


class BackdatedTrespass(NamedTuple):
    """Writes that would not have been a trespass at the times that they state."""

    dispute: str
    party: str
    lease: Lease
    writes: list[Write]


def _backdated(cx: Context, subject: str) -> BackdatedTrespass | None:
    if not cx.db.execute("SELECT 1 FROM intrusions WHERE subject = ? AND backdated", (subject,)).fetchone():
        return None
    rows = [row for row in _rows(cx, subject) if row.backdated]
    return (
        BackdatedTrespass(subject, rows[0].party, get_lease(cx, rows[0].lease), [row.write for row in rows])
        if rows
        else None
    )


BACKDATED_TRESPASSES = Subjects(
    _backdated, marked("trespass"), selected("SELECT DISTINCT subject FROM intrusions WHERE backdated")
)


def latest_trespasses(cx: Context, start: int, end: int) -> Iterator[Write]:
    query = "SELECT * FROM intrusions WHERE at BETWEEN ? AND ? AND role = 'trespass' ORDER BY at DESC, seq DESC, path"
    return map(Write.of, cx.db.execute(query, (start, end)))


def _dispute(cx: Context, subject: str, rows: list[IntrusionRow], surest: IntrusionRow) -> Dispute:
    lease, party = get_lease(cx, surest.lease), surest.party
    edited = {row.write.path for row in rows if row.write.kind == "edit" and row.write.op not in BY_CALL}
    rows = [row for row in rows if row.write.op not in BY_CALL or row.write.path not in edited]
    writes = [row.write for row in rows]
    paths = list(dict.fromkeys(write.path for write in writes))
    acts = _acts(writes)
    shown = ends(acts, 2 * _STEPS_SHOWN)
    timeline = [stamp.moment(who, what) for stamp, who, what in took(lease, [lease.pattern])] + [
        act[0].stamp.moment(party, _did(act)) for act in shown
    ]
    ruling = _ruling(cx, lease, surest.write, surest.basis)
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
        last_at=max(row.write.at for row in rows if row.role == "trespass"),
        acts=sorted({row.write.seq for row in rows if row.role == "trespass"}),
        repo=writes[0].repo or lease.repo,
        summary=_summary(party, writes, lease, surest.basis),
        how=f"The claim was in force, and no handoff or grant to {party} that covers it is on record.",
        evidence=sorted({moment.seq for moment in timeline}),
        parties=[lease.holder or "", party],
        sessions=distinct([lease.session, *(write.session for write in writes)]),
        commits=distinct(write.sha for write in writes),
        paths=paths,
        actor=party,
        ruling=ruling,
        timeline=sorted(timeline, key=lambda moment: (moment.at, moment.seq)),
        count=cx.db.execute(count, (subject,)).fetchone()[0],
        details={"territory": lease.pattern},
    )


def _ruling(cx: Context, lease: Lease, write: Write, basis: Basis) -> Ruling:
    ranked = order(lease.since, write.stamp, cx.config.territory.tolerance)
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


def _acts(writes: list[Write]) -> list[list[Write]]:
    """The writes of each event together."""
    return list(grouped(writes, lambda write: write.seq).values())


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
    how = "was awarded" if lease.awarded else how
    if basis == "undecided":
        return (
            f"{party} {did} at about the time that {lease.holder} held {lease.pattern}:"
            " cannot tell which came first."
        )
    gap = describe(writes[0].at - lease.since.at)
    return f"{party} {did}, inside {lease.pattern}, which {lease.holder} {how} {gap} earlier."
