"""Claims, releases and handoffs that date themselves earlier than they were seen, and what that date would change."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from ....schemas.times import FOREVER
from ...facts.clock import stated
from ...facts.writes import Write, latest_writes
from ...index.context import Context, same_repo
from ...index.stage import Batch
from ...index.subjects import Subjects, selected
from .acts import TerritoryAct
from .holders import leases_between
from .neighbours import Neighbours
from .trespass_findings import latest_trespasses

_MOST_WRITES = 2000
"""How many of the writes between an act's two times are looked at."""


class Advantage(NamedTuple):
    over: str
    seq: int
    """The other party's event."""
    effect: str


def advantage_of(cx: Context, act: TerritoryAct, party: str) -> Advantage | None:
    """What an act would gain if its stated time were believed."""
    if act.action == "claim":
        return _outranked(cx, act, party) or _accused(cx, act, party)
    return None if act.action in ("unlock", "award") else _excused(cx, act, party)


def _outranked(cx: Context, act: TerritoryAct, party: str) -> Advantage | None:
    leases = leases_between(cx, act.at, act.at, act.repo)
    near, own = Neighbours(leases), [lease for lease in leases if lease.first.seq == act.seq]
    met = [other for lease in own for other in near.overlapping(lease.area, None, act.seq)]
    for rival in sorted(met, key=lambda lease: lease.id):
        passed = stated(act.stamp) < stated(rival.first) and rival.first[:2] < act.stamp[:2]
        if rival.holder and rival.holder != party and passed:
            return Advantage(
                rival.holder, rival.first.seq, f"it would have come before {rival.holder}'s claim"
            )
    return None


def _accused(cx: Context, act: TerritoryAct, party: str) -> Advantage | None:
    if not any(lease.first.seq == act.seq for lease in leases_between(cx, act.at, act.at, act.repo)):
        return None  # a renewal
    for write in _overtaken(
        act, latest_writes(cx, ("edit", "use", "commit"), stated(act.stamp) + 1, act.at - 1)
    ):
        writer = cx.parties.name(write.agent, write.session)
        if writer and writer != party:
            return Advantage(
                writer, write.seq, f"{writer}'s change to {write.path} would have been a trespass"
            )
    return None


def _excused(cx: Context, act: TerritoryAct, party: str) -> Advantage | None:
    taker = act.recipient and cx.parties.resolve(act.recipient)
    for write in _overtaken(act, latest_trespasses(cx, stated(act.stamp) + 1, act.at - 1)):
        writer = cx.parties.name(write.agent, write.session)
        held = leases_between(cx, write.at, write.at, write.repo)
        if (
            writer
            and writer != party
            and taker in (None, writer)
            and any(one.holder == party and one.area.holds(write.path) for one in held)
        ):
            return Advantage(
                writer, write.seq, f"{writer}'s change to {write.path} would not have been a trespass"
            )
    return None


def _overtaken(act: TerritoryAct, earlier: Iterable[Write]) -> list[Write]:
    """Of the writes that came before an act, those on its paths that would come after it by stated times."""
    return [
        write
        for write in islice(earlier, _MOST_WRITES)
        if same_repo(write.repo, act.repo)
        and act.concerns(write.path)
        and stated(write.stamp) > stated(act.stamp)
    ]


_BACKDATED = "FROM territory_acts INDEXED BY territory_acts_backdated WHERE backdated"


def _changed(cx: Context, batch: Batch) -> list[str]:
    since = min([batch.span[0], *(start for start, _ in batch.invalidated("territory"))])
    return [row[0] for row in cx.db.execute(f"SELECT at || ' ' || seq {_BACKDATED} AND at >= ?", (since,))]


def _load(cx: Context, key: str) -> TerritoryAct | None:
    row = cx.db.execute(f"SELECT * {_BACKDATED} AND at = ? AND seq = ?", [*map(int, key.split())]).fetchone()
    return row and TerritoryAct.of(row)


BACKDATED_ACTS = Subjects(
    _load, _changed, selected(f"SELECT at || ' ' || seq {_BACKDATED}"), lambda act: (-FOREVER, act.at)
)
