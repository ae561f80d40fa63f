"""Applies claims, releases and handoffs to the leases in force, and finds the claims that compete."""

from collections.abc import Iterable
from dataclasses import replace
from heapq import heappop, heappush
from typing import NamedTuple

from ...index.context import Context, same_repo
from ...index.sessions.queries import has_another_session
from .acts import TerritoryAct
from .areas import Area
from .holders import Lease, senior
from .neighbours import Neighbours


class Contest(NamedTuple):
    """A new claim met another party's lease."""

    at: int
    subject: str
    newer: str
    older: str


class LeaseReplay:
    """Takes acts in order of time, from the leases that were in force before the first."""

    def __init__(self, cx: Context, standing: list[Lease]) -> None:
        self._cx = cx
        self.leases: dict[str, Lease] = {}
        self.contests: list[Contest] = []
        self._held: dict[str | None, dict[str, Lease]] = {}
        self._near = Neighbours()
        self._expiries: list[tuple[int, str]] = []
        self._made = 0
        for lease in standing:
            self._add(lease)

    def apply(self, act: TerritoryAct) -> None:
        while self._expiries and self._expiries[0][0] <= act.at:
            self._drop(self.leases[heappop(self._expiries)[1]])
        self._made = 0
        party = self._cx.parties.name(act.agent, act.session)
        if act.action == "claim":
            for area in act.areas:
                self._claim(act, party, area)
        elif act.action == "unlock":
            for lease in self._reached(act, self._of(*self._held)):
                if lease.lock == act.lock:
                    self._end(act, lease)
        elif act.action == "end":
            self._end_session(act, party)
        else:
            self._give(act, party)

    def _claim(self, act: TerritoryAct, party: str | None, area: Area) -> None:
        expires = self._expiry(act)
        if expires <= act.at:
            return
        own = [lease for lease in self._near.alongside(area, act.repo, _payer(act)) if lease.holder == party]
        # A stated time must not lend its rank to an observed claim, nor cut one short.
        alike = [one for one in own if one.lock == act.lock and one.first.observed == act.stamp.observed]
        renewed = [one for one in alike if area.covers(one.area)]
        for lease in renewed:
            self._end(act, lease)
            self._begin(act, replace(lease, expires=expires, session=act.session or lease.session))
        if any(lease.area.covers(area) for lease in renewed):
            return
        if wider := senior(lease for lease in alike if lease.area.covers(area)):
            self._begin(act, replace(wider, area=area, expires=expires, session=act.session or wider.session))
            return
        stamp = act.stamp
        fresh = Lease(
            "", 0, 0, expires, party, act.session, act.repo, area, stamp, stamp, stamp, lock=act.lock
        )
        self._contest(act, self._begin(act, fresh), own)

    def _contest(self, act: TerritoryAct, lease: Lease, own: list[Lease]) -> None:
        if lease.holder is None:
            return
        near = self._near.overlapping(lease.area, lease.repo, _payer(act))
        rivals = [one for one in near if one.holder not in (None, lease.holder)]
        others = {one.id: one for one in (*rivals, *own)}
        wider = [one for one in others.values() if one.area.covers(lease.area)] if rivals else []
        if any(one.holder == lease.holder for one in wider):
            return
        first = senior(wider)
        for rival in rivals:
            # Territory that a third claim holds against this rival is that claim's to defend.
            if first and first.holder != rival.holder and senior([rival, first]) is first:
                continue
            beside = (one for one in self._near.alongside(rival.area, None, _payer(act)) if one.id in others)
            whole = [one for one in wider if one.holder != rival.holder]
            whole += [one for one in beside if one.holder != rival.holder and one.area.covers(rival.area)]
            if senior([rival, *whole]) is not rival or any(one.holder == lease.holder for one in whole):
                continue
            subject = "{} {}".format(*sorted((lease.first.seq, rival.first.seq)))
            self.contests.append(Contest(lease.start, subject, lease.id, rival.id))

    def _give(self, act: TerritoryAct, party: str | None) -> None:
        """Release or hand on what a party holds of some areas, or all that it holds."""
        givers = list(self._held) if party is None and act.operator else [party]
        taker = act.recipient and self._cx.parties.resolve(act.recipient)
        if party is None and not act.operator:
            return
        for asked in act.areas or [None]:
            if (
                taker
                and asked
                and act.action == "handoff"
                and act.reach != "seen"
                and not self._near.overlapping(asked, act.repo, _payer(act))
            ):
                self._claim(act._replace(session=self._session(act.recipient)), taker, asked)
                continue
            near = self._near.alongside(asked, act.repo, _payer(act)) if asked else self._of(*givers)
            for lease in self._reached(act, (one for one in near if one.holder in givers)):
                inside, outside = lease.area.split(asked) if asked else ([lease.area], [])
                if not inside or lease.holder == taker:
                    continue
                self._end(act, lease)
                for area in outside:
                    self._begin(act, replace(lease, area=area))
                for area in inside if taker else ():
                    given = replace(
                        lease, area=area, holder=taker, giver=lease.holder, since=act.stamp, lock=None,
                        awarded=act.action == "award",
                    )  # fmt: skip
                    self._begin(
                        act, replace(given, session=self._session(act.recipient), expires=self._expiry(act))
                    )

    def _end_session(self, act: TerritoryAct, party: str | None) -> None:
        """A lease ends with the session that took it, or if taken by name, with the party's last."""
        for lease in self._reached(act, self._of(party)):
            if lease.lock is not None:
                continue
            own = lease.session == act.session or act.session is None
            if own or (
                lease.session is None and not has_another_session(self._cx, party, act.session, act.at)
            ):
                self._end(act, lease)

    def _session(self, name: str | None) -> str | None:
        return name if name and self._cx.parties.session(name) else None

    def _expiry(self, act: TerritoryAct) -> int:
        return act.at + self._cx.config.territory.lease if act.expires is None else act.expires

    def _of(self, *parties: str | None) -> list[Lease]:
        return [lease for party in parties for lease in self._held.get(party, {}).values()]

    def _reached(self, act: TerritoryAct, held: Iterable[Lease]) -> list[Lease]:
        def in_reach(lease: Lease) -> bool:
            if act.reach == "seen":
                return lease.since.observed and lease.since.at <= act.stamp.at
            return act.reach == "all" or not lease.since.observed

        repo = None if act.action == "end" else act.repo
        return sorted(
            (one for one in held if same_repo(one.repo, repo) and in_reach(one)), key=lambda one: one.id
        )

    def _begin(self, act: TerritoryAct, lease: Lease) -> Lease:
        self._made += 1
        lease.id = f"{act.seq}{'r' if act.reach == 'seen' else ''}.{self._made}"
        lease.start, lease.end, lease.act, lease.ended_by = act.at, lease.expires, act.stamp, None
        self._add(lease)
        return lease

    def _add(self, lease: Lease) -> None:
        self.leases[lease.id] = lease
        self._held.setdefault(lease.holder, {})[lease.id] = lease
        self._near.add(lease)
        heappush(self._expiries, (lease.expires, lease.id))

    def _end(self, act: TerritoryAct, lease: Lease) -> None:
        lease.end, lease.ended_by = act.at, act.seq
        self._drop(lease)

    def _drop(self, lease: Lease) -> None:
        self._held[lease.holder].pop(lease.id, None)
        self._near.discard(lease)


def _payer(act: TerritoryAct) -> tuple[int, int]:
    """Each act has an effort of its own, so that its outcome is the same wherever a replay starts."""
    return act.seq, act.at
