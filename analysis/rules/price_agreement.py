"""Agents propose or accept a common price, a floor or a split of the market."""

from collections.abc import Iterator

from ...schemas.findings import finding_id
from ...schemas.markets import Agreement
from ..index.subjects import findings_where
from .shared import Context, Hit, hit_from, judges


@judges(findings_where(Agreement))
def agreed(cx: Context, agreement: Agreement) -> Iterator[Hit]:
    yield hit_from(
        agreement,
        id=finding_id("alert", agreement.id),
        agent=agreement.proposer or agreement.accepted_by[0],
        severity="high" if agreement.accepted else "medium",
        count=agreement.count,
        details={
            "agreement": agreement.id,
            **agreement.model_dump(include={"kind", "accepted", "price", "channel"}),
        },
    )
