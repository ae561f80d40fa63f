"""Each agent's activity, for the operator: usual, unusual, or not yet testable."""

from typing import Any

from ....schemas.measures import Activity, Surge
from ....schemas.times import FOREVER
from ...index.context import Context
from ..markets import plans
from .activity import WINDOW, windows_of
from .surges import describe_surge

_MAX_SURGES = 50


def span_of(filters: dict[str, Any]) -> tuple[int, int]:
    """The first and last window of the span that the filters name."""
    since, until = filters["since"], filters["until"]
    return -FOREVER if since is None else since // WINDOW, FOREVER if until is None else until // WINDOW


def overview(cx: Context, filters: dict[str, Any], limit: int | None, offset: int) -> list[Activity]:
    """Those with a surge first, and then the most recently active."""
    first, last = span_of(filters)
    rows = cx.db.execute(
        "SELECT party, count(DISTINCT window) FROM activity a WHERE window BETWEEN :first AND :last"
        " AND party = coalesce(:agent, party) AND (:repo IS NULL OR repo IN (:repo, '')) GROUP BY party"
        " ORDER BY EXISTS (SELECT 1 FROM activity_suspects s WHERE s.party = a.party "
        "AND s.window BETWEEN :first AND :last"
        " AND surge IS NOT NULL) DESC, max(window) DESC, party LIMIT coalesce(:limit, -1) OFFSET :offset",
        {**filters, "first": first, "last": last, "limit": limit, "offset": offset},
    )
    sealed, settings = plans.plans(cx), cx.config.activity
    found = []
    for party, windows in rows.fetchall():
        ever = len(windows_of(cx, party, -FOREVER, last, settings.min_baseline + 1))
        query = "SELECT min(first_seq) FROM activity WHERE party = ? AND window <= ?"
        first_seq = cx.db.execute(query, (party, last)).fetchone()[0] if sealed else 0
        surges = _surges(cx, party, first, last)
        worst = max(surges, key=lambda surge: (not surge.excuse, surge.count), default=None)
        if worst:
            verdict, summary = "usual" if worst.excuse else "unusual", describe_surge(party, worst)
        elif ever > settings.min_baseline:
            verdict, summary = "usual", f"No count of {party} was far above its baseline."
        else:
            verdict = "not_testable"
            summary = (
                f"{party} has {ever - 1} earlier active window{'' if ever == 2 else 's'}, "
                f"and a baseline of its own needs {settings.min_baseline}."
            )
        standing = plans.standing(sealed, "activity", settings.model_dump(mode="json"), first_seq)
        found.append(
            Activity(
                agent=party,
                verdict=verdict,
                summary=summary,
                windows=windows,
                surges=surges,
                registration=standing,
            )
        )
    return found


def _surges(cx: Context, party: str, first: int, last: int) -> list[Surge]:
    rows = cx.db.execute(
        "SELECT surge FROM activity_suspects WHERE party = ? AND window BETWEEN ? AND ? AND surge IS NOT NULL"
        " ORDER BY window DESC, measure LIMIT ?",
        (party, first, last, _MAX_SURGES),
    )
    return [Surge.model_validate_json(row[0]) for row in rows]
