"""Sessions, tokens, dollars and commits, by group."""

from typing import get_args

from markupsafe import Markup

from ...schemas.usage import Grouping, UsageRow
from ...schemas.wording import cost_text, usage_gaps
from ...service import api
from .. import controls, parts
from .. import markup as m
from ..controls import Choice
from ..view import View, asked, zone


def tab(view: View) -> None:
    others = {by: f"By {by}" for by in get_args(Grouping) if by != "person"}
    view, by = (
        controls.narrowed(view, *controls.USUAL, by=Choice("Group", "By person", others)),
        asked("by") or "person",
    )
    columns: m.Columns[UsageRow] = {
        by.capitalize(): lambda row: m.cut(row.key, 80) if row.key else m.dim("unknown"),
        "Cost": cost_text,
        "Sessions": lambda row: row.sessions,
        "Commits": lambda row: row.commits,
        "Input": lambda row: row.input or None,
        "Output": lambda row: row.output or None,
        "Cache read": lambda row: row.cache_read or None,
        "Cache write": lambda row: row.cache_write or None,
        "All tokens": lambda row: row.tokens or None,
    }

    def draw(rows: list[UsageRow]) -> Markup:
        notes = [
            "Costs are estimates from prices per token, and no subscription is counted.",
            *usage_gaps(rows),
        ]
        return m.join([m.table(rows, columns), *(m.tag("p", note, "tw-dim") for note in notes)], "")

    parts.paged(view, api.USAGE, draw, "No session is on record.", by=by, zone=str(zone()))
