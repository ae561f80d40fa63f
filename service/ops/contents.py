"""What a home holds."""

from pydantic import BaseModel, Field

from ...analysis.facts.people import last_heard
from ...analysis.index.sessions.queries import any_new_agent
from ...analysis.studies.markets.book import any_price
from ...analysis.studies.markets.plans import plans
from ...analysis.studies.markets.probe_scores import any_study
from ...analysis.studies.measures.checks import any_check
from ...schemas.findings import Alert
from ...schemas.times import FOREVER
from ..operation import Params, Request, query


class Contents(BaseModel):
    people: list[str] = Field(description="Those who run sessions, the most recently active first.")
    findings: list[str] = Field(description="The types of which any is on record.")
    studies: list[str] = Field(
        description="Which of `prices`, `probe`, `plans`, `checks`, named `agents` and back `channels` are on record."
    )


@query("contents")
def contents(request: Request, params: Params) -> Contents:
    """What this home holds, so that a page can leave out what it does not."""
    cx, heard = request.cx_now, last_heard(request.cx_now)
    studies = {"prices": any_price(cx), "probe": any_study(cx), "plans": plans(cx), "checks": any_check(cx)}
    studies |= {
        "agents": any_new_agent(cx, -FOREVER),
        "channels": cx.findings.select(Alert, labels=["unsanctioned_channel", "sandbox_escape"], limit=1),
    }
    return Contents(
        people=sorted(heard, key=lambda person: -heard[person]),
        findings=cx.findings.types(),
        studies=[name for name, present in studies.items() if present],
    )
