"""What the alerts of this package have in common."""

from collections.abc import Iterable
from typing import Any

from ...schemas.findings import Alert, finding_id
from ..alerts.catalogue import usual_severity
from ..alerts.tuning import tuned
from ..context import Context

MOST_FOLDED = 50
"""How many repeats an alert lists. Its count goes on."""


def alert(cx: Context, rule: str, subject: str, agent: str | None, **fields: Any) -> list[Alert]:
    """The alert on a subject as the policy has it, ready to publish."""
    fields = {"severity": usual_severity(rule), "parties": distinct([agent]), **fields}
    fields["evidence"] = sorted(set(fields["evidence"]))
    made = tuned(cx, Alert(id=finding_id("alert", rule, subject), rule=rule, agent=agent, **fields))
    return [made] if made else []


def distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))


def listed(words: list[str], most: int = 3) -> str:
    shown = words if len(words) <= most else [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def excerpt(text: str, most: int = 160) -> str:
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
