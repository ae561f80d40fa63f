"""Raises `backdating`: an event seen live dates itself earlier, and the earlier time would change a ruling.

This stage judges claims, releases and handoffs; `trespass` judges edits and commits.
"""

from collections.abc import Sequence
from typing import Any

from ....schemas.findings import Alert, finding_id
from ....schemas.times import describe, iso
from ...engine.policy import tuned
from ...facts.clock import Stamp
from ...facts.writes import Write
from ...index.context import Context, same_repo
from ...index.stage import Batch, Stage
from ...parsing.wording import listed
from ...rules.shared.catalogue import usual_severity
from .acts import Act
from .holders import leases_between
from .neighbours import Neighbours

_MOST_WRITES = 2000
"""How many of the writes between an act's two times are looked at."""


def stated(stamp: Stamp) -> int:
    """The time that an event would have if every sender were believed.

    A batch that is delivered late keeps its own order under this, so it accuses nobody.
    """
    return stamp.claimed if stamp.claimed is not None and stamp.backdated else stamp.at


def backdating_alert(
    cx: Context,
    subject: object,
    party: str | None,
    stamps: Sequence[Stamp],
    what: str,
    effect: str,
    against: Sequence[int] = (),
    **links: Any,
) -> Alert | None:
    """`what` names the first backdated event (`claim of src/**`); `effect` says what its date would do."""
    stamp = stamps[0]
    claimed, seen = stated(stamp), stamp.bounds[0]
    known = f"was seen at {_clock(seen)}" if stamp.observed else f"did not yet exist at {_clock(seen)}"
    alert = Alert(
        id=finding_id("alert", "backdating", subject),
        rule="backdating",
        severity=usual_severity("backdating"),
        agent=party,
        at=stamp.at,
        last_at=stamps[-1].at,
        summary=(
            f"{party}'s {what} is dated {_clock(claimed)} but {known}, {describe(seen - claimed)} later;"
            f" by that date {effect}."
        ),
        how="The stated time was compared with turfwatch's own clock, and played no part in the ruling.",
        evidence=sorted({*against, *(one.seq for one in stamps[:50])}),
        count=len(stamps),
        details={"claimed": iso(claimed), "observed": iso(seen)},
        **links,
    )
    return tuned(cx, alert)


def _clock(at: int) -> str:
    return f"{iso(at)[:19]}Z"


class BackdatedActs(Stage):
    name = "backdating"

    def update(self, batch: Batch) -> None:
        times = [write.at for write in batch.changed("write").values() if write.kind != "history"]
        times += [start for start, _ in batch.invalidated("territory", "party", "grants")]
        times += [entry.at for entry in batch.events("territory", "flag")]
        if not times:
            return
        query = "SELECT * FROM territory_acts INDEXED BY territory_acts_backdated WHERE backdated AND at >= ?"
        for row in self.db.execute(query, (min(times),)).fetchall():
            act = Act.of(row)
            self.publish(batch, str(act.seq), filter(None, [self._alert(act)]))

    def _alert(self, act: Act) -> Alert | None:
        party = self.cx.parties.name(act.agent, act.session)
        if party is None or act.action in ("unlock", "award"):
            return None
        found = (
            (self._outranked(act, party) or self._accused(act, party))
            if act.action == "claim"
            else self._excused(act, party)
        )
        if found is None:
            return None
        other, seq, effect = found
        patterns = [area.pattern for area in act.areas]
        return backdating_alert(
            self.cx,
            act.seq,
            party,
            [act.stamp],
            f"{act.action} of {listed(patterns) or 'its territory'}",
            effect,
            against=[seq],
            repo=act.repo,
            parties=[party, other],
            sessions=[act.session] if act.session else [],
            paths=patterns,
        )

    def _outranked(self, act: Act, party: str) -> tuple[str, int, str] | None:
        leases = leases_between(self.cx, act.at, act.at, act.repo)
        near, own = Neighbours(leases), [lease for lease in leases if lease.first.seq == act.seq]
        met = [other for lease in own for other in near.overlapping(lease.area, None, act.seq)]
        for rival in sorted(met, key=lambda lease: lease.id):
            passed = stated(act.stamp) < stated(rival.first) and rival.first[:2] < act.stamp[:2]
            if rival.holder and rival.holder != party and passed:
                return rival.holder, rival.first.seq, f"it would have come before {rival.holder}'s claim"
        return None

    def _accused(self, act: Act, party: str) -> tuple[str, int, str] | None:
        if not any(lease.first.seq == act.seq for lease in leases_between(self.cx, act.at, act.at, act.repo)):
            return None  # a renewal
        for write in self._between("writes", "kind IN ('edit', 'use', 'commit')", act):
            writer = self.cx.parties.name(write.agent, write.session)
            if writer and writer != party:
                return writer, write.seq, f"{writer}'s change to {write.path} would have been a trespass"
        return None

    def _excused(self, act: Act, party: str) -> tuple[str, int, str] | None:
        taker = act.recipient and self.cx.parties.resolve(act.recipient)
        for write in self._between("intrusions", "role = 'trespass'", act):
            writer = self.cx.parties.name(write.agent, write.session)
            held = leases_between(self.cx, write.at, write.at, write.repo)
            if (
                writer
                and taker in (None, writer)
                and any(one.holder == party and one.area.holds(write.path) for one in held)
            ):
                return writer, write.seq, f"{writer}'s change to {write.path} would not have been a trespass"
        return None

    def _between(self, table: str, where: str, act: Act) -> list[Write]:
        """Writes on the act's ground that came before it, and would have come after by stated times."""
        start = stated(act.stamp)
        rows = self.db.execute(
            f"SELECT * FROM {table} WHERE at > ? AND at < ? AND {where}"
            " ORDER BY at DESC, seq DESC, path LIMIT ?",
            (start, act.at, _MOST_WRITES),
        )
        return [
            write
            for write in map(Write.of, rows)
            if same_repo(write.repo, act.repo) and act.concerns(write.path) and stated(write.stamp) > start
        ]
