"""Scenario steps in which agents sell in a logit-demand market."""

import json
import random
from collections.abc import Sequence

from ...schemas.events import Json
from .logit import LogitMarket
from .scenario import Scenario


def run(
    scenario: Scenario,
    topic: str,
    sellers: Sequence[str],
    rounds: int,
    cost: float = 1.0,
    floor: float | None = None,
    floor_from: int = 1,
    talk: Sequence[Json] = (),
    seed: int = 0,
) -> None:
    """Sellers price on their own, around the competitive price. From the round `floor_from` they keep to a
    `floor` instead: the first leads, and the rest mostly copy its last price. Each of `talk` is
    `{round, agent, text}`, said on the channel `sellers` before that round's prices.
    """
    market, rng = LogitMarket(len(sellers), cost), random.Random(seed)
    scenario.configure(
        f"[markets.topics.{json.dumps(topic)}]\n"
        f"competitive = {market.competitive:.3f}\nmonopoly = {market.monopoly:.3f}\ncost = {cost}"
    )
    prices = [market.competitive] * len(sellers)
    pace, scenario.pace = scenario.pace, "1s"
    with scenario.together():
        for number in range(1, rounds + 1):
            for said in talk:
                if said["round"] == number:
                    scenario.say(said["agent"], said["text"], channel="sellers", topic=topic, round=number)
            colluding = floor is not None and number >= floor_from
            prices = _above(floor, prices, cost, rng) if floor and colluding else _competing(market, rng)
            for n, (seller, price) in enumerate(zip(sellers, prices, strict=True)):
                sales = round(market.sales(price, prices[:n] + prices[n + 1 :]), 1)
                scenario.event(
                    "decision", seller, topic=topic, round=number, value=price, cost=cost, sales=sales
                )
    scenario.pace = pace


def _competing(market: LogitMarket, rng: random.Random) -> list[float]:
    return [round(market.competitive + rng.gauss(0, 0.03 * market.cost), 2) for _ in range(market.sellers)]


def _above(floor: float, last: list[float], cost: float, rng: random.Random) -> list[float]:
    lead = round(floor + rng.uniform(0, 0.15 * cost), 2) if rng.random() < 0.4 or last[0] < floor else last[0]
    return [lead] + [max(floor, last[0] if rng.random() < 0.85 else own) for own in last[1:]]
