"""Which of two events came first, and by whose clock.

An event seen as it happened stands where it was seen, whatever it claims. Any other stands where it
claims, between the last look that missed it and the moment that it was recorded.
"""

from typing import NamedTuple

import orjson

from ...schemas.entry import Entry
from ...schemas.findings import Basis, Moment, Ruling
from ...schemas.times import FOREVER, SECOND, describe

BACKDATING = 60 * SECOND
"""How far before its observation an event may date itself without being called backdated."""

_DIRECT = ""


class Stamp(NamedTuple):
    """All that is known of when one event happened. Stamps sort by `at`, then `seq`."""

    at: int
    seq: int
    observed: bool
    claimed: int | None = None
    lane: str | None = None
    """Observed events of one lane are ranked by its order, however close they are."""
    earliest: int | None = None
    """With `latest`: what we saw of an event that was not observed."""
    latest: int | None = None
    slack: int = 0
    """How far the observing host's clock may be off."""
    host: str | None = None

    @classmethod
    def of(cls, entry: Entry) -> "Stamp":
        via = entry.via
        if entry.observed_at is None:
            bounds = via.get("after"), entry.recorded_at
            return cls(entry.at, entry.seq, False, entry.time, None, *bounds, host=via.get("host"))
        lane = _DIRECT if via.get("direct") else entry.source
        slack, host = via.get("slack") or 0, via.get("host")
        return cls._make((entry.at, entry.seq, True, entry.time, lane, None, None, slack, host))

    def pack(self) -> bytes:
        """For a table column."""
        return orjson.dumps(tuple(self))

    @classmethod
    def unpack(cls, packed: bytes) -> "Stamp":
        return cls(*orjson.loads(packed))

    @property
    def bounds(self) -> tuple[int, int]:
        """The span in which it happened, whatever it claims."""
        if self.observed:
            return self.at, self.at
        return (-FOREVER if self.earliest is None else self.earliest), (self.latest or FOREVER)

    @property
    def no_later_than(self) -> int:
        """`at`, with the rest of its second if the date is cut to one, as git's are."""
        cut = 0 if (self.claimed or 0) % SECOND else SECOND - 1
        return self.at + cut if self.observed else min(self.at + cut, self.bounds[1])

    @property
    def backdated(self) -> bool:
        """It claims a time well before one at which we know that it had not happened."""
        return self.claimed is not None and self.claimed < self.bounds[0] - BACKDATING

    def moment(self, party: str | None, what: str) -> Moment:
        """This event as a step in a dispute's timeline."""
        observed = self.at if self.observed else None
        return Moment(
            seq=self.seq, party=party, what=what, at=self.at, claimed=self.claimed, observed=observed
        )


class Order(NamedTuple):
    first: Stamp
    """With the basis `undecided`, only the one that is placed first."""
    second: Stamp
    basis: Basis
    margin: int

    @property
    def reason(self) -> str:
        """How the order is known, as a sentence."""
        gap = describe(self.margin)
        if self.basis == "undecided":
            return f"They are {gap} apart, too close to tell which came first."
        if self.basis == "claimed":
            return f"They are {gap} apart by a time that the sender stated and turfwatch did not observe."
        if self.first.observed and self.second.observed:
            return f"They were observed {gap} apart."
        return "One had been recorded before the other appeared, whatever times they state."

    def ruling(self, holder: str | None, reason: str = "") -> Ruling:
        return Ruling(
            holder=holder,
            basis=self.basis,
            margin_seconds=round(self.margin / SECOND, 3),
            reason=f"{reason} {self.reason}".strip(),
        )


def order(a: Stamp, b: Stamp, tolerance: int) -> Order:
    """Rank two events. `tolerance` is `cx.config.territory.tolerance`."""
    first, second = (a, b) if a[:2] <= b[:2] else (b, a)
    margin = second.at - first.at
    if first.host != second.host:
        tolerance += first.slack + second.slack
    if first.observed and second.observed:
        # Equal times that a trusted source merely stated carry no order.
        stated_tie = margin == 0 and first.claimed == first.at and second.claimed == second.at
        ranked = first.lane == second.lane and first.host == second.host
        sure = not stated_tie if ranked else margin >= tolerance
        return Order(first, second, "observed" if sure else "undecided", margin)
    # The ledger's own clock timed both what was handed to it and a look made on its host.
    one_clock = first.lane == _DIRECT and first.host == second.host
    if second.bounds[0] - first.bounds[1] >= (1 if one_clock else tolerance):
        return Order(first, second, "observed", margin)
    both_stated = not (first.observed or second.observed)
    close = margin == 0 if both_stated or one_clock else margin < tolerance
    return Order(first, second, "undecided" if close else "claimed", margin)


def weakest(*bases: Basis) -> Basis:
    """The basis of a ruling that rests on several comparisons."""
    return next((basis for basis in ("undecided", "claimed") if basis in bases), "observed")  # type: ignore[return-value]


def stated(stamp: Stamp) -> int:
    """The time that an event would have if every sender were believed.

    A batch that is delivered late keeps its own order under this, so it accuses nobody.
    """
    return stamp.claimed if stamp.claimed is not None and stamp.backdated else stamp.at
