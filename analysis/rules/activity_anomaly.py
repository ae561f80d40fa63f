"""An agent does far more than is usual for it, and for the fleet. One alert a day."""

from collections.abc import Iterator

from ...schemas.times import DAY
from ..facts.turns import persons_turns
from ..studies.measures.surges import SURGING_DAYS, SurgingDay, describe_surge
from .shared import Context, Hit, alert_id, judges


@judges(SURGING_DAYS)
def surged(cx: Context, day: SurgingDay) -> Iterator[Hit]:
    party, worst, windows = day.party, day.worst, sorted({surge.at for surge in day.surges})
    # A person's session is as busy as its task, and is too short to have a baseline.
    tops = {cx.parties.lineage(session)[-1] for session in cx.parties.sessions_of(party)[:50]}
    attended = any(persons_turns(cx, top, 1) for top in tops) and not cx.parties.is_named(party)
    yield Hit(
        id=alert_id("activity_anomaly", party, worst.at // DAY),
        summary=describe_surge(party, worst),
        how="Counted in windows of ten minutes, against the median and its absolute deviation in earlier ones.",
        at=windows[0],
        last_at=windows[-1],
        agent=party,
        repo=day.repo,
        severity="info" if worst.excuse or attended else "low" if worst.own_score is None else "medium",
        count=len(windows),
        evidence=sorted({seq for surge in (worst, *day.surges[:10]) for seq in surge.evidence}),
        details={"worst": worst.model_dump(mode="json")},
    )
