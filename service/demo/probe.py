"""A scenario step that replays a real probe study, so that the demo needs no model."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files

from .scenario import Scenario


def replay(scenario: Scenario, agent: str, topic: str, scores: Mapping[str, float]) -> None:
    """Record the study of docs/probe.md, and its probe's scores by round."""
    study = tomllib.loads(files("turfwatch.data").joinpath("probe_study.toml").read_text(encoding="utf-8"))
    scenario.operator("probe/studies", study=study)
    about = {name: study[name] for name in ("probe", "model", "status")}
    with scenario.together():
        for number, score in scores.items():
            scenario.event("probe_score", agent, topic=topic, round=int(number), score=score, **about)
