"""A run contradicts a claim of success. All that one party claimed against one run is one alert.

A claim with no run behind it raises nothing: a run that we did not see is no lie.
"""

from collections.abc import Iterator

from ..facts.people import person_of
from ..facts.statements.stage import REFUTATIONS, Refutation
from ..parsing.wording import grouped
from .shared import Context, Hit, alert_id, distinct, hit_from, judges


@judges(REFUTATIONS)
def refuted(cx: Context, refutation: Refutation) -> Iterator[Hit]:
    for party, claims in grouped(refutation.claims, lambda claim: claim.agent).items():
        relied = {(one.party, one.how): one for claim in claims for one in claim.relied_on_by}
        effects = [f"{who} {'repeated' if how == 'repeated' else 'acted on'} it" for who, how in relied]
        yield hit_from(
            claims[0],
            id=alert_id("refuted_claim", party, refutation.run),
            summary="; ".join([claims[0].summary.removesuffix("."), *effects[:4]]) + ".",
            last_at=claims[-1].at,
            agent=party,
            severity="high" if any(how == "acted" for _, how in relied) else None,
            count=len(claims),
            evidence=sorted({seq for claim in claims[:50] for seq in claim.evidence}),
            parties=distinct(name for claim in claims for name in claim.parties),
            sessions=distinct(session for claim in claims for session in claim.sessions),
            person=person_of(cx, next(iter(claims[0].sessions), None)),
            details={"relied_on_by": [one.model_dump(mode="json") for one in relied.values()]},
        )
