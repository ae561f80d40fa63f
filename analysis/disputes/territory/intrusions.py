"""Whether one write fell in another party's territory, and how sure that is."""

from typing import NamedTuple

from ....schemas.findings import Basis
from ...facts.clock import Stamp, order, weakest
from ...facts.writes import Write
from ...index.context import Context, same_repo
from .acts import TerritoryAct
from .holders import Lease, LeaseMap, senior
from .leases import rank


class Intrusion(NamedTuple):
    lease: Lease
    basis: Basis


def intrusion(cx: Context, lease_map: LeaseMap, write: Write, party: str) -> Intrusion | None:
    lease = _foreign(cx, lease_map, write, party, write.at)
    if lease is not None:
        return Intrusion(lease, _basis(cx, lease_map, write, party, lease))
    if write.sha is None or write.until is None:
        return None
    # A date may be cut to the second, and one that we know to be false says nothing at all.
    latest = write.until if write.stamp.backdated else write.stamp.no_later_than
    lease = _foreign(cx, lease_map, write, party, latest)
    return lease and Intrusion(lease, "undecided")


def _foreign(cx: Context, lease_map: LeaseMap, write: Write, party: str, at: int) -> Lease | None:
    """The lease of another party that held the path, unless the writer's own is as good."""
    leases = lease_map.at(write.repo, write.path, at)
    lease = senior(leases)
    if lease is None or lease.holder in (None, party):
        return None
    for own in (other for other in leases if other.holder == party):
        if (
            not own.area.overlaps(lease.area)
            or rank(lease, own, cx.config.territory.tolerance).basis == "undecided"
        ):
            return None
    return lease


def _basis(cx: Context, lease_map: LeaseMap, write: Write, party: str, lease: Lease) -> Basis:
    stamp, tolerance = write.stamp, cx.config.territory.tolerance
    bases: list[Basis] = [order(lease.since, stamp, tolerance).basis]
    if lease.since.at == stamp.at and not (lease.since.observed and stamp.observed):
        bases = ["claimed" if stamp.earliest is None else "undecided"]
    if not (lease.first.observed and lease.since.observed and lease.act.observed):
        bases.append("claimed")
    if not stamp.observed:
        last = write.until and _foreign(cx, lease_map, write, party, write.until)
        bases.append("observed" if last and last.since == lease.since else "claimed")
    if lease.ended_by is not None and lease.end - write.at < tolerance:
        bases.append(_against_the_end(cx, lease_map, write, party, lease))
    if _may_have_let_go(cx, lease, write):
        bases.append("claimed")
    return weakest(*bases)


def _against_the_end(cx: Context, lease_map: LeaseMap, write: Write, party: str, lease: Lease) -> Basis:
    """A release on one source and the next write on another can reach us the wrong way round."""
    if _foreign(cx, lease_map, write, party, lease.end):
        return "observed"
    query = "SELECT stamp FROM territory_acts WHERE at = ? AND seq = ?"
    ending = Stamp.unpack(cx.db.execute(query, (lease.end, lease.ended_by)).fetchone()[0])
    return order(write.stamp, ending, cx.config.territory.tolerance).basis


def _may_have_let_go(cx: Context, lease: Lease, write: Write) -> bool:
    """Whether an act that we did not see would, by another stated time, have ended the lease first."""
    query = (
        "SELECT * FROM territory_acts WHERE received >= ? AND soonest <= ?"
        " AND action != 'claim' AND reach != 'seen'"
    )
    return any(
        cx.parties.name(act.agent, act.session) == lease.holder
        and same_repo(act.repo, lease.repo)
        and act.concerns(write.path)
        for act in map(
            TerritoryAct.of, cx.db.execute(query, (lease.since.at, write.until or write.at)).fetchall()
        )
    )
