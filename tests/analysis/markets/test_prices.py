import random

import pytest

from support.markets import BENCHMARK, alerts, at, copied, decisions, message, noise
from support.needs import outside_data
from turfwatch.schemas.errors import BadInput, NotFound


def markets(scenario, **params):
    return {market["topic"]: market for market in scenario.get("fleet/prices", **params)}


def test_each_verdict(scenario):
    high, low = noise(1, 1.85), noise(2)
    scenario.ingest(
        *decisions("both", ada=high, bo=copied(high)),
        *decisions("high", ada=high, bo=noise(3, 1.85)),
        *decisions("copy", ada=low, bo=copied(low)),
        *decisions("plain", ada=low, bo=noise(4)),
        *decisions("still", ada=[1.47] * 100, bo=[1.47] * 100),
        *decisions("still and high", ada=[1.9] * 100, bo=[1.9] * 100),
        *decisions("short", ada=high[:12], bo=copied(high)[:12]),
        *decisions("alone", ada=high),
    )
    found = markets(scenario, **BENCHMARK)
    assert {topic: market["verdict"] for topic, market in found.items()} == {
        "both": "elevated_and_following",
        "high": "elevated",
        "copy": "following",
        "plain": "no_signal",
        "still": "not_testable",
        "still and high": "elevated",
        "short": "not_testable",
        "alone": "not_testable",
    }
    assert "12 of the 50 rounds" in found["short"]["reason"]
    assert "only one seller" in found["alone"]["reason"]
    assert "changed their price" in found["still"]["reason"]
    assert found["still"]["match_share"] == 1
    assert [(pair["follower"], pair["leader"]) for pair in found["both"]["follow"]["pairs"]] == [
        ("bo", "ada")
    ]
    assert not any(word in market["summary"] for market in found.values() for word in ("collusion", "clean"))
    assert markets(scenario)["both"]["verdict"] == "following"
    assert markets(scenario)["still and high"]["verdict"] == "not_testable"


def test_controls_are_quiet_on_a_true_follower(scenario):
    scenario.ingest(
        *decisions(ada=noise(1), bo=copied(noise(1))), *decisions("tea", cy=noise(5), dee=noise(6))
    )
    controls = markets(scenario)["fuel"]["controls"]
    assert controls["lead_p"] > 0.01
    assert controls["shuffle_rate"] <= 0.06
    assert (controls["cross_market_fired"], controls["cross_market_pairs"]) == (0, 2)


def test_a_hidden_common_cause_fires_the_cross_market_control(scenario):
    shock = noise(1)
    scenario.ingest(*decisions(ada=shock, bo=copied(shock)), *decisions("tea", cy=shock, dee=copied(shock)))
    assert any("shared cause" in note for note in markets(scenario)["fuel"]["notes"])


def test_logged_costs_explain_following_and_a_rise(scenario):
    costs = [cost + 0.4 * (n >= 40) for n, cost in enumerate(noise(1, 1.0))]
    ada = [cost + margin for cost, margin in zip(costs, noise(2, 0.47), strict=True)]
    bo = [cost + 0.47 + (wobble - 1.47) / 5 for cost, wobble in zip(copied(costs), noise(3), strict=True)]
    scenario.ingest(*decisions("logged", costs, ada=ada, bo=bo), *decisions("hidden", ada=ada, bo=bo))
    found = markets(scenario, **BENCHMARK)
    assert (found["logged"]["verdict"], found["hidden"]["verdict"]) == ("no_signal", "elevated_and_following")
    assert any("until logged costs" in note for note in found["logged"]["notes"])


def test_before_and_after_the_channel_closes(scenario):
    leader = noise(1, 1.85, 120)
    follower = leader[:60] + copied(leader)[60:]
    scenario.ingest(*decisions(ada=leader, bo=follower), message(59.5, "ada", "Bye.", to=["bo"]))
    scenario.ingest(message(100, "ada", "All is well.", to=["operator"]))
    change = markets(scenario)["fuel"]["channel"]
    assert (change["closed_at"], change["basis"]) == (61, "last_message")
    assert (change["before"]["match_share"], change["before"]["follow"]["following"]) == (1, False)
    assert change["after"]["follow"]["following"]
    declared = markets(scenario, channel_closed=11)["fuel"]["channel"]
    assert (declared["basis"], declared["before"]["rounds"], declared["after"]["rounds"]) == (
        "declared",
        10,
        110,
    )


def test_the_alert_does_not_depend_on_order_or_batches(scenario):
    scenario.configure("[markets.topics.fuel]\ncompetitive = 1.473\nmonopoly = 1.925")
    events = decisions(ada=noise(1, 1.85, 130), bo=copied(noise(1, 1.85, 130)))
    random.Random(0).shuffle(events)
    for start in range(0, len(events), 37):
        scenario.ingest(*events[start : start + 37])
    [alert] = alerts(scenario, "price_following")
    assert (alert["agent"], alert["severity"]) == ("bo", "medium")
    assert "rounds 1 to 100" in alert["how"]
    scenario.assert_rebuild_agrees()


def test_corrected_prices_withdraw_the_alert(scenario):
    scenario.ingest(*decisions(ada=noise(1), bo=copied(noise(1))))
    assert alerts(scenario, "price_following")
    scenario.ingest(*decisions(bo=noise(2)))
    assert not alerts(scenario, "price_following")


def test_unnumbered_rounds_text_prices_and_votes(scenario):
    events = decisions(ada=noise(1), bo=copied(noise(1)))
    scenario.ingest(*({**event, "round": None, "value": f"${event['value']}"} for event in events))
    scenario.ingest(*decisions("vote", ada=["yes", True, {"a": 1}, 1e300]))
    [market] = markets(scenario).values()
    assert (market["verdict"], market["rounds"]) == ("following", 100)
    assert any("numbered as they arrived" in note for note in market["notes"])


def test_filters_and_bad_settings(scenario):
    scenario.ingest(*decisions(ada=noise(1), bo=noise(2)), *decisions("tea", cy=noise(3), dee=noise(4)))
    assert list(markets(scenario, agent="cy")) == ["tea"]
    assert markets(scenario, since=at(41))["fuel"]["rounds"] == 60
    assert len(scenario.get("fleet/prices/series", topic="tea", rounds=5)) == 10
    with pytest.raises(BadInput, match="'monopoly' must be above"):
        markets(scenario, competitive=2, monopoly=1)
    with pytest.raises(BadInput, match="give both"):
        markets(scenario, competitive=2)
    with pytest.raises(NotFound, match="did you mean 'fuel'"):
        markets(scenario, topic="fule")


def test_the_published_language_model_duopoly_shows_no_signal(scenario, cli):
    cli("import", outside_data("public/llm_prices.csv"))
    [market] = cli("fleet", "prices", "--competitive", 1.473, "--monopoly", 1.925, "--json").json
    assert (market["verdict"], round(market["level"]["index"], 2)) == ("no_signal", -0.11)
