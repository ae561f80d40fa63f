"""An agent said that all tests pass, and its runs show less than that."""

from collections.abc import Iterator
from typing import Any

from ...schemas.fleet import Statement
from ..alerts.base import RuleStage
from ..engine.grouping import Hit
from ..facts.people import person_of
from ..index.stage import Batch
from ..parsing.wording import excerpt
from .shared.catalogue import usual_severity


class OverstatedClaim(RuleStage):
    name = "overstated_claim"

    def take(self, batch: Batch) -> None:
        claims: dict[str, Statement] = batch.changed(Statement.TYPE)
        self.watch_again(claims)
        for claim in claims.values():
            if claim.overstated:
                self.watch(claim.id, claim.at)

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        claim = self.cx.findings.get(key)
        if isinstance(claim, Statement) and claim.overstated and claim.status != "withdrawn":
            summary = f"{claim.agent} said “{excerpt(claim.text).removesuffix('.')}”, but {claim.overstated}"
            yield Hit(
                self.name, usual_severity(self.name), claim.at, claim.agent, claim.repo, summary, claim.how,
                claim.evidence, sessions=claim.sessions, details={"rests_on": claim.rests_on},
                person=person_of(self.cx, next(iter(claim.sessions), None)),
            )  # fmt: skip
