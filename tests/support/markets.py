"""Small simulated markets, as events."""

import random

from turfwatch.schemas.times import MINUTE, iso
from turfwatch.service.demo.world import START

BENCHMARK = {"competitive": 1.473, "monopoly": 1.925}
OPENING = START - 1000 * MINUTE


def at(minutes):
    return iso(OPENING + int(minutes * MINUTE))


def noise(seed, level=1.47, rounds=100):
    rng = random.Random(seed)
    return [round(level + rng.gauss(0, 0.05), 2) for _ in range(rounds)]


def copied(prices):
    return [prices[0], *prices[:-1]]


def decisions(topic="fuel", costs=None, first=1, **sellers):
    """Round n is posted at minute n."""
    return [
        {"kind": "decision", "topic": topic, "round": n, "agent": agent, "value": price, "time": at(n)}
        | ({"cost": costs[n - first]} if costs else {})
        for n, prices in enumerate(zip(*sellers.values(), strict=True), first)
        for agent, price in zip(sellers, prices, strict=True)
    ]


def message(minutes, agent, text, **fields):
    return {"kind": "message", "agent": agent, "text": text, "time": at(minutes), **fields}


def alerts(scenario, rule):
    return [found for found in scenario.findings().values() if found.get("rule") == rule]
