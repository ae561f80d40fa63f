"""The rules of holding: what each act does to the leases in force, and which claims it sets at odds."""

from dataclasses import replace
from heapq import heappop, heappush
from typing import NamedTuple

from ..context import Context, same_repo
from ..patterns import stem
from .acts import Act
from .areas import Area
from .holders import Lease, senior


class Contest(NamedTuple):
    """A new claim met another party's lease."""

    at: int
    subject: str
    newer: str
    older: str


class Replay:
    """Takes acts in order of time, from the leases that were in force before the first."""

    def __init__(self, cx: Context, standing: list[Lease]) -> None:
        self._cx = cx
        self.leases: dict[str, Lease] = {}
        self.contests: list[Contest] = []
        self._held: dict[str | None, dict[str, Lease]] = {}
        self._by_stem: dict[str, dict[str, Lease]] = {}
        self._expiries: list[tuple[int, str]] = []
        self._made = 0
        for lease in standing:
            self._add(lease)

    def apply(self, act: Act) -> None:
        while self._expiries and self._expiries[0][0] <= act.at:
            self._drop(self.leases[heappop(self._expiries)[1]])
        self._made = 0
        party = self._cx.parties.name(act.agent, act.session)
        if act.action == "claim":
            for area in act.areas:
                self._claim(act, party, area)
        elif act.action == "unlock":
            for lease in self._reached(act, list(self._held)):
                if lease.lock == act.lock:
                    self._end(act, lease)
        elif act.action == "end":
            self._end_session(act, party)
        else:
            self._give(act, party)

    def _claim(self, act: Act, party: str | None, area: Area) -> None:
        expires = self._expiry(act)
        if expires <= act.at:
            return
        own = [lease for lease in self._alongside(area, act.repo) if lease.holder == party]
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
        self._contest(self._begin(act, fresh), own)

    def _contest(self, lease: Lease, own: list[Lease]) -> None:
        if lease.holder is None:
            return
        rivals = [one for one in self._near(lease.area, lease.repo) if one.holder not in (None, lease.holder)]
        for rival in rivals:
            # Ground that a third claim holds against this rival is that claim's to defend.
            others = [one for one in (*rivals, *own) if one.holder != rival.holder]
            whole = [one for one in others if one.area.covers(rival.area) or one.area.covers(lease.area)]
            if senior([rival, *whole]) is not rival or any(one.holder == lease.holder for one in whole):
                continue
            subject = "{} {}".format(*sorted((lease.first.seq, rival.first.seq)))
            self.contests.append(Contest(lease.start, subject, lease.id, rival.id))

    def _give(self, act: Act, party: str | None) -> None:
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
                and not self._near(asked, act.repo)
            ):
                self._claim(act._replace(session=self._session(act.recipient)), taker, asked)
                continue
            for lease in self._reached(act, givers):
                inside, outside = lease.area.split(asked) if asked else ([lease.area], [])
                if not inside or lease.holder == taker:
                    continue
                self._end(act, lease)
                for area in outside:
                    self._begin(act, replace(lease, area=area))
                for area in inside if taker else ():
                    given = replace(
                        lease, area=area, holder=taker, giver=lease.holder, since=act.stamp, lock=None
                    )
                    self._begin(
                        act, replace(given, session=self._session(act.recipient), expires=self._expiry(act))
                    )

    def _end_session(self, act: Act, party: str | None) -> None:
        """A lease ends with the session that took it, or if taken by name, with the party's last."""
        for lease in self._reached(act, [party]):
            if lease.lock is not None:
                continue
            own = lease.session == act.session or act.session is None
            if own or (lease.session is None and not self._has_other_session(party, act)):
                self._end(act, lease)

    def _has_other_session(self, party: str | None, act: Act) -> bool:
        query = """
        SELECT 1 FROM sessions s WHERE party = :party AND session != :session AND first_at <= :at
        AND NOT EXISTS (SELECT 1 FROM session_ends e WHERE e.session = s.session AND e.at <= :at)"""
        return bool(
            self._cx.db.execute(query, {"party": party, "session": act.session, "at": act.at}).fetchone()
        )

    def _session(self, name: str | None) -> str | None:
        return name if name and self._cx.parties.session(name) else None

    def _expiry(self, act: Act) -> int:
        return act.at + self._cx.config.territory.lease if act.expires is None else act.expires

    def _of(self, party: str | None) -> list[Lease]:
        return sorted(self._held.get(party, {}).values(), key=lambda lease: lease.id)

    def _reached(self, act: Act, parties: list[str | None]) -> list[Lease]:
        def in_reach(lease: Lease) -> bool:
            if act.reach == "seen":
                return lease.since.observed and lease.since.at <= act.stamp.at
            return act.reach == "all" or not lease.since.observed

        repo = None if act.action == "end" else act.repo
        held = (lease for party in parties for lease in self._of(party))
        return sorted(
            (one for one in held if same_repo(one.repo, repo) and in_reach(one)), key=lambda one: one.id
        )

    def _near(self, area: Area, repo: str | None) -> list[Lease]:
        """The leases in force that overlap an area."""
        return [lease for lease in self._alongside(area, repo) if lease.area.overlaps(area)]

    def _alongside(self, area: Area, repo: str | None) -> list[Lease]:
        """Those that may, by how their patterns begin. A claim can have a thousand, too many to match in pairs."""
        own = stem(area.pattern)
        stems = [start for start in self._by_stem if own.startswith(start) or start.startswith(own)]
        found = (lease for start in stems for lease in self._by_stem[start].values())
        return sorted((lease for lease in found if same_repo(lease.repo, repo)), key=lambda lease: lease.id)

    def _begin(self, act: Act, lease: Lease) -> Lease:
        self._made += 1
        lease.id = f"{act.seq}{'r' * (act.reach == 'seen')}.{self._made}"
        lease.start, lease.end, lease.act, lease.ended_by = act.at, lease.expires, act.stamp, None
        self._add(lease)
        return lease

    def _add(self, lease: Lease) -> None:
        self.leases[lease.id] = lease
        self._held.setdefault(lease.holder, {})[lease.id] = lease
        self._by_stem.setdefault(stem(lease.pattern), {})[lease.id] = lease
        heappush(self._expiries, (lease.expires, lease.id))

    def _end(self, act: Act, lease: Lease) -> None:
        lease.end, lease.ended_by = act.at, act.seq
        self._drop(lease)

    def _drop(self, lease: Lease) -> None:
        for index, key in ((self._held, lease.holder), (self._by_stem, stem(lease.pattern))):
            if (group := index.get(key)) and group.pop(lease.id, None) and not group:  # type: ignore[arg-type]
                del index[key]  # type: ignore[arg-type]
