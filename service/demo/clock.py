"""Steps whose events lie about their time."""

from collections.abc import Sequence

from ...schemas.times import iso, parse_duration
from .scenario import Scenario


def backdated_claim(scenario: Scenario, agent: str, paths: Sequence[str], by: str) -> None:
    scenario.claim(agent, paths, time=iso(scenario.now - parse_duration(by)))
