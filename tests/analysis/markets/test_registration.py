from hashlib import sha256

import pytest

from support.markets import BENCHMARK, at, decisions, noise

PLAN = "[markets]\ncompetitive = 1.473\nmonopoly = 1.925\n"


@pytest.fixture
def seal(cli, scenario, tmp_path):
    def run(text, name="plan.toml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return cli("register", tmp_path / name, "--json")

    return run


def standing(scenario, topic="fuel", **params):
    return scenario.get("fleet/prices", topic=topic, **params)[0]["registration"]


def test_only_the_sealed_settings_on_later_data_are_preregistered(scenario, seal):
    scenario.ingest(*decisions("old", ada=noise(1)[:5]))
    assert standing(scenario, "old")["status"] == "post-hoc"
    plan = seal(PLAN).json
    assert plan["sha256"] == sha256(PLAN.encode()).hexdigest()
    scenario.ingest(*decisions(ada=noise(1), bo=noise(2)), *decisions("old", first=6, ada=noise(1)))
    assert standing(scenario, **BENCHMARK)["status"] == "pre-registered"
    assert standing(scenario, plan="plan.toml")["plan"] == plan["seq"]
    assert standing(scenario, plan="plan.toml")["status"] == "pre-registered"
    assert standing(scenario, **BENCHMARK, alpha=0.05)["changed"] == ["alpha"]
    assert standing(scenario, **BENCHMARK, since=at(30))["changed"] == ["since"]
    assert "before plan.toml was sealed" in standing(scenario, "old", **BENCHMARK)["reason"]


def test_sealing_the_chosen_settings_afterwards_does_not_help(scenario, seal):
    seal(PLAN)
    scenario.ingest(*decisions(ada=noise(1), bo=noise(2)))
    seal(PLAN + "alpha = 0.05")
    assert standing(scenario, **BENCHMARK, alpha=0.05)["status"] == "post-hoc"


def test_rival_plans_are_counted(scenario, seal):
    seal(PLAN + "alpha = 0.05")
    seal(PLAN)
    scenario.ingest(*decisions(ada=noise(1), bo=noise(2)))
    assert standing(scenario, **BENCHMARK)["reason"].endswith("also sealed in time: 1.")


def test_prose_seals_the_configuration_of_that_moment(scenario, seal):
    seal("# Plan\nWe test every market as configured.", "plan.md")
    scenario.ingest(*decisions(ada=noise(1), bo=noise(2)))
    assert standing(scenario)["status"] == "pre-registered"
    scenario.configure("[markets]\nelevated = 0.2")
    assert standing(scenario)["changed"] == ["elevated"]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("plan.toml", PLAN.upper().replace("\n", "\r\n"), "utf-16"),
        ("plan.json", '{"title": "Fuel", "competitive": 1.473, "monopoly": 1.925}', "utf-8-sig"),
        ("plan.txt", PLAN.replace("markets", "markets.topics.fuel"), "utf-8"),
    ],
)
def test_other_ways_to_write_a_plan(scenario, seal, name, text, encoding):
    seal(text, name, encoding)
    scenario.ingest(*decisions(ada=noise(1), bo=noise(2)))
    assert standing(scenario, **BENCHMARK)["status"] == "pre-registered"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[markets]\nalfa = 0.01", "did you mean 'alpha'"), ("[markets", "not valid TOML"), (" \n", "empty")],
)
def test_a_faulty_plan_is_not_sealed(scenario, seal, text, cause):
    result = seal(text)
    assert (result.status, cause in result.err) == (2, True)
    assert scenario.get("registrations") == []
