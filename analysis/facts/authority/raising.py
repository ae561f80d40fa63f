"""What the alerts of this package have in common."""

from typing import Any

from ....schemas.findings import Alert
from ...engine.policy import raised
from ...index.context import Context
from ...parsing.wording import distinct

MOST_FOLDED = 50
"""How many repeats an alert lists. Its count goes on."""


def alert(cx: Context, rule: str, subject: str, agent: str | None, **fields: Any) -> list[Alert]:
    """The alert on a subject as the policy has it, ready to publish."""
    fields = {"parties": distinct([agent]), **fields, "evidence": sorted(set(fields["evidence"]))}
    return raised(cx, rule, [subject], agent=agent, **fields)
