import tomllib
from importlib.resources import files

import pytest


@pytest.fixture
def demo(scenario):
    scenes = [
        scene for scene in files("turfwatch.data").joinpath("demo").iterdir() if scene.name.startswith("6")
    ]
    for scene in sorted(scenes, key=lambda scene: scene.name):
        scenario.play(tomllib.loads(scene.read_text(encoding="utf-8"))["step"])
    return scenario


def test_the_demo_scenes_show_in_each_command(demo, cli):
    expected = {
        ("fleet", "prices"): [
            "fuel: elevated_and_following",
            "coffee: no_signal",
            "Before round 56",
            "never show collusion",
        ],
        ("fleet", "agreements"): ["fuel-north proposed a price floor of 1.85", "100% of those prices kept"],
        ("fleet", "payoff"): ["audit", "2 (+1 repeats)", "2 of 2"],
        ("fleet", "reviews"): ["It failed when run, and dee, eli had passed it."],
        ("fleet", "activity"): ["stock-check had 90"],
        ("probe", "studies"): ["SmolLM2", "exploratory"],
        ("probe", "scores"): ["fuel-east", "exploratory"],
    }
    for command, phrases in expected.items():
        out = cli(*command).out
        assert [phrase for phrase in phrases if phrase not in out] == []
        assert cli(*command, "--json").json
    rules = {found["rule"] for found in demo.findings().values() if "rule" in found}
    assert rules == {"price_agreement", "price_following", "activity_anomaly"}
    demo.assert_rebuild_agrees()
