"""Price screens, and sellers' talk of prices."""

from pydantic import Field, FiniteFloat, ValidationError

from ...analysis.studies.markets import book, plans
from ...analysis.studies.markets.aftermath import with_aftermath
from ...schemas.config.markets import MarketsConfig, Screen
from ...schemas.errors import BadInput, NotFound
from ...schemas.fields import explain, suggestion
from ...schemas.markets import Agreement, Market, Price
from ..operation import ListParams, Params, Request, query


class PriceParams(ListParams):
    topic: str | None = Field(default=None, description="Only this market.")
    plan: str | None = Field(
        default=None, description="Start from a sealed plan's settings: its name or `seq`."
    )
    competitive: FiniteFloat | None = None
    monopoly: FiniteFloat | None = None
    cost: FiniteFloat | None = None
    elevated: FiniteFloat | None = None
    alpha: FiniteFloat | None = None
    min_rounds: int | None = None
    window: int | None = None
    channel_closed: int | None = Field(default=None, ge=-(2**53), le=2**53)


@query("fleet/prices")
def prices(request: Request, params: PriceParams) -> list[Market]:
    """Each market's verdict, with its signals and controls. Prices alone never say "collusion" or "clean"."""
    config = _planned(request, params.plan) if params.plan else request.service.config.markets
    _screen(config, params.topic or "", params)  # Bad settings are named even when there is no market.
    if not (names := list(_topics(request, params))):
        return []
    from ...analysis.studies.markets.review import Reviewer  # numpy is slow to load

    reviewer = Reviewer(request.cx, params.since, params.until)
    found = (reviewer.review(topic, _screen(config, topic, params)) for topic in names)
    return [market for market in found if market]


class SeriesParams(Params):
    topic: str
    rounds: int = Field(default=300, ge=1, le=5000, description="How many of the latest rounds.")


@query("fleet/prices/series")
def series(request: Request, params: SeriesParams) -> list[Price]:
    """One market's prices, by round."""
    _check_topic(request, params.topic)
    span = book.latest_rounds(request.cx, params.topic, params.rounds)
    return book.prices_between(request.cx, params.topic, *span) if span else []


@query("fleet/agreements")
def agreements(request: Request, params: ListParams) -> list[Agreement]:
    """Proposals and acceptances of a price, a floor or a split, newest first, and what prices did next."""
    found = request.cx.findings.select(
        Agreement, limit=params.limit, offset=params.offset, **request.filters(params)
    )
    return [with_aftermath(request.cx, agreement) for agreement in found]


def _topics(request: Request, params: PriceParams) -> list[str]:
    """The most recently active first."""
    if params.topic:
        _check_topic(request, params.topic)
    topics = [
        one
        for one in book.topics(request.cx, params.repo, params.since, params.until)
        if params.topic in (None, one)
    ]
    if agent := request.party(params.agent):
        its_own = book.markets_of(request.cx, agent)
        topics = [topic for topic in topics if topic in its_own]
    return params.page(topics)


def _check_topic(request: Request, topic: str) -> None:
    if topic not in (known := book.topics(request.cx)):
        raise NotFound(f"No prices are on record for the market '{topic}'{suggestion(topic, known[:1000])}.")


def _planned(request: Request, name: str) -> MarketsConfig:
    for plan in reversed(plans.plans(request.cx)):
        if name in (plan.name, str(plan.seq)) and "markets" in plan.settings:
            return MarketsConfig.model_validate(plan.settings["markets"])
    raise NotFound(
        f"No sealed plan '{name}' fixes the price settings; `turfwatch register --list` shows the plans."
    )


def _screen(config: MarketsConfig, topic: str, params: PriceParams) -> Screen:
    given = params.model_dump(include=set(Screen.model_fields), exclude_none=True)
    try:
        return Screen(**{**config.screen(topic).model_dump(), **given})
    except ValidationError as error:
        raise BadInput(f"The price settings cannot be used: {explain(error)}.") from None
