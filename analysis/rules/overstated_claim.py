"""An agent said that all tests pass, and its runs show less than that."""

from collections.abc import Iterator

from ...schemas.fleet import Statement
from ..facts.people import person_of
from ..index.subjects import findings_where
from .shared import Context, Hit, excerpt, judges


@judges(findings_where(Statement, lambda claim: claim.overstated))
def overstated(cx: Context, claim: Statement) -> Iterator[Hit]:
    yield Hit(
        summary=f"{claim.agent} said “{excerpt(claim.text).removesuffix('.')}”, but {claim.overstated}",
        how=claim.how,
        at=claim.at,
        agent=claim.agent,
        repo=claim.repo,
        evidence=claim.evidence,
        sessions=claim.sessions,
        details={"rests_on": claim.rests_on},
        person=person_of(cx, next(iter(claim.sessions), None)),
    )
