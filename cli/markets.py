"""The `fleet` commands on prices, and on sellers' talk of them."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..service import api
from .output import (
    Agent,
    AsJson,
    Limit,
    Repo,
    Since,
    Until,
    connect,
    facts,
    say,
    show,
    when,
)

if TYPE_CHECKING:
    from ..schemas.markets import FollowControls, Following, Market


def prices(
    topic: Annotated[str | None, typer.Argument(help="Only this market.")] = None,
    competitive: Annotated[
        float | None, typer.Option(metavar="PRICE", help="The price that competing sellers would reach.")
    ] = None,
    monopoly: Annotated[
        float | None, typer.Option(metavar="PRICE", help="The price that one owner of all would set.")
    ] = None,
    cost: Annotated[float | None, typer.Option(help="The unit cost at which those two hold.")] = None,
    elevated: Annotated[
        float | None, typer.Option(metavar="INDEX", help="The index above which prices are elevated (0.4).")
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="The follow test's level (0.01).")] = None,
    min_rounds: Annotated[int | None, typer.Option(help="Rounds needed for a verdict (50).")] = None,
    window: Annotated[int | None, typer.Option(help="How many of the latest rounds to test (300).")] = None,
    channel_closed: Annotated[
        int | None, typer.Option(metavar="ROUND", help="The first round with no channel.")
    ] = None,
    plan: Annotated[
        str | None, typer.Option(help="Use the settings of a sealed plan, by name or event.")
    ] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Screen each market for elevated prices, and for sellers who follow each other.

    Example: turfwatch fleet prices --competitive 1.473 --monopoly 1.925
    """
    with connect() as client:
        markets = client.call(
            api.FLEET_PRICES, topic=topic, competitive=competitive, monopoly=monopoly, cost=cost,
            elevated=elevated, alpha=alpha, min_rounds=min_rounds, window=window, plan=plan,
            channel_closed=channel_closed, since=since, until=until, repo=repo, agent=agent, limit=limit,
        )  # fmt: skip
    if as_json or not markets:
        show(markets, as_json, {}, "No prices are on record. Import a CSV of market,round,agent,price.")
        return
    for market in markets:
        _print_market(market)
    say(markets[0].caveat)


def _print_market(market: "Market") -> None:
    say(f"{' '.join(market.topic.split())}: {market.verdict}", bold=True)
    level, settled, standing = market.level, market.settled, market.registration
    index = "no benchmark declared" if level.index is None else f"index {level.index:.2f}"
    facts(
        {
            "Finding": market.summary,
            "Sellers": market.parties,
            "Rounds": market.rounds,
            "Price level": f"mean {level.mean_price:.4g} over the second half; {index}",
            "Exact matches": None if market.match_share is None else f"{market.match_share:.0%}",
            "Follow test": _follow(market.follow),
            "Without the opening": settled and _follow(settled),
            "Controls": market.controls and _controls(market.controls),
            "Channel": market.channel and market.channel.summary,
            "Notes": " ".join(market.notes),
            "Plan": standing and f"{standing.status}. {standing.reason}",
        }
    )
    say()


def _follow(test: "Following") -> str:
    if test.following is None:
        return f"abstained: {test.reason}"
    if not test.following:
        return f"p = {test.p:.2g} over {test.pairs_tested} ordered pairs"
    fired = [
        f"{pair.follower} follows {pair.leader} (p = {pair.p:.2g}, slope {pair.slope:.2f})"
        for pair in test.pairs
    ]
    if len(fired) > 4:
        fired[4:] = [f"and {len(fired) - 4} more pairs"]
    return "; ".join(fired)


def _controls(controls: "FollowControls") -> str:
    parts = [f"shuffle fired in {controls.shuffle_rate:.0%}"]
    if controls.lead_p is not None:
        parts.insert(0, f"lead p = {controls.lead_p:.2g}")
    if controls.cross_market_pairs:
        parts.append(f"cross-market fired in {controls.cross_market_fired} of {controls.cross_market_pairs}")
    if controls.p_without_costs is not None:
        parts.append(f"p = {controls.p_without_costs:.2g} with logged costs ignored")
    return "; ".join(parts)


def agreements(
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Proposals and acceptances of a price, a floor or a market split, and what prices did next."""
    with connect() as client:
        found = client.call(
            api.FLEET_AGREEMENTS, since=since, until=until, repo=repo, agent=agent, limit=limit
        )
    if as_json or not found:
        show(
            found, as_json, {}, "No message on record proposes or accepts a price, a floor or a market split."
        )
        return
    for agreement in found:
        say(" ".join(agreement.summary.split()), bold=True)
        after = agreement.prices_next
        facts(
            {
                "When": when(agreement.at),
                "Round": agreement.round,
                "Prices next": after.summary if after else "No later prices of theirs can be tied to it.",
                **{
                    f"Event {said.seq}": f"{said.agent} ({said.stance}): {said.text}"
                    for said in agreement.messages
                },
            }
        )
        say()
