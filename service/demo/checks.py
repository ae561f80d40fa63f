"""Scenario steps for reviews and runs, which must name a commit that exists only once the scene is played."""

from collections.abc import Mapping, Sequence

from .scenario import Scenario


def on_head(
    scenario: Scenario, reviews: Mapping[str, Sequence[str]], ran: str, error: str | None = None
) -> None:
    """Each reviewer passes the latest commit, with its remarks. Then the commit runs."""
    commit = scenario.git(None, "rev-parse HEAD").strip()
    with scenario.together():
        for reviewer, remarks in reviews.items():
            scenario.event("check", reviewer, what="review", commit=commit, outcome="pass", findings=remarks)
        scenario.trusted(
            "check", what="runtime", commit=commit, outcome=ran, findings=[error] if error else []
        )
