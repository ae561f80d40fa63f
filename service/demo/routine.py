"""Scenario steps for an agent's routine work, which gives it a baseline."""

from collections.abc import Sequence

from .scenario import Scenario


def calls(scenario: Scenario, agent: str, command: str, counts: Sequence[int], outcome: str = "ok") -> None:
    """So many calls in each ten minutes in turn. `{n}` in the command is the call's number. None is run."""
    pace, scenario.pace = scenario.pace, "1s"
    with scenario.together():
        for count in counts:
            for n in range(count):
                scenario.hook("tool_call", agent, tool="Bash", command=command.format(n=n), outcome=outcome)
            scenario.wait(max(0, 600 - count))
    scenario.pace = pace
