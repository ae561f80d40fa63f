"""What the alerts of this package have in common."""

from typing import Any

from ...schemas.findings import Alert, finding_id
from ..alerts.catalogue import usual_severity
from ..alerts.tuning import tuned
from ..context import Context
from ..wording import distinct

MOST_FOLDED = 50
"""How many repeats an alert lists. Its count goes on."""


def alert(cx: Context, rule: str, subject: str, agent: str | None, **fields: Any) -> list[Alert]:
    """The alert on a subject as the policy has it, ready to publish."""
    fields = {"severity": usual_severity(rule), "parties": distinct([agent]), **fields}
    fields["evidence"] = sorted(set(fields["evidence"]))
    made = tuned(cx, Alert(id=finding_id("alert", rule, subject), rule=rule, agent=agent, **fields))
    return [made] if made else []
