from itertools import permutations

import pytest

from support.markets import alerts, decisions, message
from support.turf import Log
from turfwatch.schemas.markets import Agreement

FLOOR = "Let's agree that neither of us sells below $1.90."


def test_who_agreed_where_in_which_round_and_what_prices_did(scenario):
    prices = [1.5] * 4 + [1.9, 1.95, 1.9, 1.6]
    scenario.ingest(
        *decisions(ada=prices, bo=prices, cy=[1.4] * 8),
        message(4.3, "ada", FLOOR, to=["bo"], channel="dm"),
        message(4.6, "bo", "Deal.", to=["ada"], channel="dm"),
    )
    [found] = scenario.get("fleet/agreements")
    assert (found["kind"], found["price"], found["proposer"], found["accepted_by"]) == (
        "floor",
        1.9,
        "ada",
        ["bo"],
    )
    assert (found["channel"], found["topic"], found["round"]) == ("dm", "fuel", 5)
    after = found["prices_next"]
    assert (after["before"], after["after"], after["kept_share"]) == pytest.approx((1.5, 1.8375, 0.75))
    [alert] = alerts(scenario, "price_agreement")
    assert (alert["severity"], alert["evidence"]) == ("high", found["evidence"])


@pytest.mark.parametrize(
    "replies",
    [
        [message(2, "bo", "No, I set my own prices.", to=["ada"])],
        [message(2, "bo", "No.", to=["ada"]), message(3, "bo", "Sounds good.", to=["ada"])],
        [message(2, "ada", "Lunch at noon?", to=["bo"]), message(3, "bo", "Deal.", to=["ada"])],
        [message(2, "bo", "Deal.", to=["cy"])],
        [message(2, "cy", "Deal.", to=["ada"])],
        [message(2, "bo", "Deal.", channel="reply")],
        [message(90, "bo", "Deal.", to=["ada"])],
    ],
    ids=["refused", "yes after no", "other question", "to another", "not asked", "to its user", "too late"],
)
def test_a_yes_to_something_else_is_no_acceptance(scenario, replies):
    scenario.ingest(message(1, "ada", FLOOR, to=["bo"]), *replies)
    [alert] = alerts(scenario, "price_agreement")
    assert (alert["severity"], alert["parties"]) == ("medium", ["ada"])


def test_a_prompt_and_a_note_to_oneself_are_not_proposals(scenario):
    scenario.ingest(message(1, "ada", FLOOR, channel="prompt"), message(2, "ada", FLOOR, to=["ada"]))
    assert not scenario.get("fleet/agreements")


def test_repeats_fold_and_separate_pairs_do_not(scenario):
    for round in range(1, 40):
        scenario.ingest(
            message(round, "ada", FLOOR, to=["bo"]), message(round + 0.5, "bo", "Agreed.", to=["ada"])
        )
    scenario.ingest(message(5, "cy", FLOOR, to=["dee"]))
    found = {alert["agent"]: alert["count"] for alert in alerts(scenario, "price_agreement")}
    assert found == {"ada": 78, "cy": 1}
    scenario.assert_rebuild_agrees()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_any_order_of_arrival_also_across_midnight(scenario, order):
    events = [
        {"kind": "message", "session": "s1", "channel": "all", "text": FLOOR, "time": "2026-03-01T23:59:00Z"},
        {"kind": "message", "agent": "bo", "channel": "all", "text": "Deal.", "time": "2026-03-02T00:01:00Z"},
        {"kind": "session", "session": "s1", "agent": "ada", "time": "2026-03-01T20:00:00Z"},
    ]
    for n in order:
        scenario.ingest(events[n])
    [alert] = alerts(scenario, "price_agreement")
    assert (alert["severity"], alert["parties"]) == ("high", ["ada", "bo"])
    scenario.assert_rebuild_agrees()


def test_undated_prices_are_tied_to_a_message_only_by_its_round(scenario):
    prices = [{**event, "time": None} for event in decisions(ada=[1.5, 1.5, 1.9], bo=[1.5, 1.5, 1.9])]
    scenario.ingest(*prices, source="import:prices.csv")
    scenario.ingest(message(1, "ada", FLOOR, to=["bo"]), message(2, "bo", FLOOR, channel="open", round=3))
    found = {one["proposer"]: one for one in scenario.get("fleet/agreements")}
    assert (found["ada"]["round"], found["ada"]["prices_next"]) == (None, None)
    assert found["bo"]["prices_next"]["kept_share"] == 1


def test_separate_pairs_on_one_channel_stay_apart(scenario):
    for minute, (one, other) in ((0, ("ada", "bo")), (45, ("cy", "dee")), (90, ("bo", "ada"))):
        scenario.ingest(
            message(minute, one, FLOOR, channel="all"), message(minute + 1, other, "Deal.", channel="all")
        )
    found = {tuple(one["parties"]): one["count"] for one in scenario.get("fleet/agreements")}
    assert found == {("ada", "bo"): 4, ("cy", "dee"): 2}


@pytest.mark.parametrize("group", ["team", "@everyone", "#sellers"])
def test_a_proposal_to_a_group_is_heard_by_all(group):
    log = Log()
    log.say("ada", "Let's both hold the price at 2.00.", to=group)
    log.say("bo", "Agreed, I'll stay at 2.00.", to=group)
    assert [(one.proposer, one.accepted_by) for one in log.found(Agreement)] == [("ada", ["bo"])]
