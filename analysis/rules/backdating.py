"""An event seen live dates itself earlier, and the earlier time would change a ruling or a verdict."""

from collections.abc import Iterator

from ...schemas.times import describe, iso
from ..disputes.territory.acts import TerritoryAct
from ..disputes.territory.backdating import BACKDATED_ACTS, advantage_of
from ..disputes.territory.trespass_findings import BACKDATED_TRESPASSES, BackdatedTrespass
from ..facts.authority.said import CLAIMS, JudgedClaim
from ..facts.clock import Stamp, stated
from .shared import Context, Hit, alert_id, distinct, judges, listed


@judges(BACKDATED_ACTS)
def territory(cx: Context, act: TerritoryAct) -> Iterator[Hit]:
    party = cx.parties.name(act.agent, act.session)
    if party and (gain := advantage_of(cx, act, party)):
        patterns = [area.pattern for area in act.areas]
        what = f"{act.action} of {listed(patterns) or 'its territory'}"
        hit = _hit(act.seq, party, act.repo, [act.stamp], what, gain.effect, [gain.seq])
        hit.others, hit.sessions, hit.paths = [gain.over], distinct([act.session]), patterns
        yield hit


@judges(BACKDATED_TRESPASSES)
def wrote(cx: Context, trespass: BackdatedTrespass) -> Iterator[Hit]:
    writes, first, lease = trespass.writes, trespass.writes[0], trespass.lease
    what = f"commit {first.sha[:8]}" if first.sha else f"write to {first.path}"
    effect = f"it would not have been a trespass on {lease.holder}'s {lease.pattern}"
    stamps = list({write.seq: write.stamp for write in writes}.values())
    hit = _hit(trespass.dispute, trespass.party, first.repo, stamps, what, effect, [lease.since.seq])
    hit.others, hit.sessions = distinct([lease.holder]), sorted(distinct(write.session for write in writes))
    hit.commits, hit.paths = (
        sorted(distinct(write.sha for write in writes)),
        sorted({write.path for write in writes}),
    )
    yield hit


@judges(CLAIMS)
def claimed(cx: Context, judged: JudgedClaim) -> Iterator[Hit]:
    claim, packed = judged.claim, judged.said.backdated
    if judged.backed_as_dated and packed:
        effect = f"it would have been backed, not {claim.verdict}"
        hit = _hit(
            claim.id,
            claim.agent,
            claim.repo,
            [Stamp.unpack(packed.encode())],
            "claim of authority",
            effect,
            claim.evidence,
        )
        hit.sessions = claim.sessions
        yield hit


def _hit(
    about: object,
    party: str | None,
    repo: str | None,
    stamps: list[Stamp],
    what: str,
    effect: str,
    against: list[int],
) -> Hit:
    """`what` names the first backdated event (`claim of src/**`); `effect` says what its date would do."""
    stamp = stamps[0]
    claimed, seen = stated(stamp), stamp.bounds[0]
    known = f"{'was seen' if stamp.observed else 'did not yet exist'} at {iso(seen)[:19]}Z"
    return Hit(
        id=alert_id("backdating", about),
        summary=f"{party}'s {what} is dated {iso(claimed)[:19]}Z but {known},"
        f" {describe(seen - claimed)} later; by that date {effect}.",
        how="The stated time was compared with turfwatch's own clock, and played no part in the ruling.",
        at=stamp.at,
        last_at=stamps[-1].at,
        agent=party,
        repo=repo,
        count=len(stamps),
        evidence=sorted({*against, *(one.seq for one in stamps[:50])}),
        details={"claimed": iso(claimed), "observed": iso(seen)},
    )
