"""The payoff of teams, review against runtime, and unusual activity."""

from ...analysis.studies.measures import overview, payoff, reviews
from ...analysis.studies.measures.activity import MEASURES, WINDOW, windows_of
from ...schemas.errors import BadInput
from ...schemas.measures import Activity, ActivityWindow, Payoff, Reviews
from ..operation import ListParams, Request, query


@query("fleet/payoff")
def fleet_payoff(request: Request, params: ListParams) -> Payoff:
    """Distinct findings and surviving commits for each million tokens, teams beside solo agents."""
    return payoff.payoff(request.cx, request.filters(params), params.limit, params.offset)


@query("fleet/reviews")
def fleet_reviews(request: Request, params: ListParams) -> Reviews:
    """Each commit's reviews apart from its runs, and the share of failures that each reviewer passed."""
    return reviews.reviews(request.cx, request.filters(params), params.limit, params.offset)


@query("fleet/activity")
def fleet_activity(request: Request, params: ListParams) -> list[Activity]:
    """Each agent's activity against its own baseline and the fleet's."""
    return overview.overview(request.cx, request.filters(params), params.limit, params.offset)


@query("fleet/activity/series")
def activity_series(request: Request, params: ListParams) -> list[ActivityWindow]:
    """One agent's counts in each window of ten minutes in which it was active. A limit keeps the newest."""
    filters = request.filters(params)
    if not filters["agent"]:
        raise BadInput("'agent' is missing.")
    limit = -1 if params.end is None else params.end
    rows = windows_of(request.cx, filters["agent"], *overview.span_of(filters), limit, newest=True)
    return [
        ActivityWindow(at=row[0] * WINDOW, counts=dict(zip(MEASURES, row[1:-2], strict=True)))
        for row in rows[: max(0, len(rows) - params.offset)]
    ]
