import random

import pytest

from support.markets import alerts, at

QUIET = [3, 4, 2, 5, 3, 3, 4, 2, 3, 5, 4, 3, 3]


def calls(agent, counts, first=0, **fields):
    return [
        {"kind": "tool_call", "agent": agent, "tool": "Read", "time": at(10 * window + n / 50), **fields}
        for window, count in enumerate(counts, first)
        for n in range(count)
    ]


def found(scenario):
    return {alert["agent"]: alert["severity"] for alert in alerts(scenario, "activity_anomaly")}


@pytest.mark.parametrize(
    ("fleet", "expected"),
    [
        ({"ada": [*QUIET, 90]}, {"ada": "medium"}),
        ({"ada": [3, 4, 90]}, {}),
        ({"ada": [*QUIET, 15]}, {}),
        ({"ada": [40] * 13 + [70]}, {}),
        ({"ada": [3, 40, 2, 3, 35, 2, 4, 3, 45, 3, 2, 3, 3, 50]}, {}),
        ({"ada": [*QUIET, 40], "bo": [40] * 14}, {"ada": "info"}),
        ({"ada": [*QUIET, 3], "new": [0] * 13 + [90]}, {"new": "low"}),
        ({name: [*QUIET, 40] for name in "abcd"}, dict.fromkeys("abcd", "info")),
    ],
    ids=["surge", "no baseline", "small", "always busy", "bursty", "usual for fleet", "newcomer", "all busy"],
)
def test_what_counts_as_unusual(scenario, fleet, expected):
    scenario.ingest(*(call for agent, counts in fleet.items() for call in calls(agent, counts)))
    assert found(scenario) == expected


def test_the_records_of_one_call_count_once(scenario):
    burst = [
        {**call, "call_id": f"c{n}", "session": "s1", "phase": phase, "outcome": outcome}
        for n, call in enumerate(calls("ada", [30], first=13))
        for phase, outcome in (("pre", None), ("post", "failed"))
    ]
    scenario.ingest(*calls("ada", QUIET), *burst)
    [last] = scenario.get("fleet/activity/series", agent="ada", limit=1)
    assert (last["counts"]["tool calls"], last["counts"]["failed or denied calls"]) == (30, 30)


def test_the_overview_says_who_cannot_be_judged_yet(scenario):
    scenario.ingest(*calls("ada", [*QUIET, 90]), *calls("bo", [*QUIET, 3]), *calls("cy", [2, 2]))
    verdicts = {row["agent"]: row["verdict"] for row in scenario.get("fleet/activity")}
    assert verdicts == {"ada": "unusual", "bo": "usual", "cy": "not_testable"}


@pytest.mark.parametrize("seed", range(4))
def test_late_events_and_late_names_give_what_rebuild_gives(scenario, seed):
    rng = random.Random(seed)
    scenario.configure("[activity]\nmin_count = 8\nmin_baseline = 4\nthreshold = 4")
    events = [{"kind": "session", "session": "s2", "agent": "ada", "time": at(0)}]
    for agent, session in (("ada", None), (None, "s2"), ("bo", None)):
        events += calls(
            agent, [rng.choice([0, 1, 1, 2, 2] * 6 + [25]) for _ in range(70)] + [60], session=session
        )
    rng.shuffle(events)
    for start in range(0, len(events), 60):
        scenario.ingest(*events[start : start + 60])
    assert set(found(scenario)) == {"ada", "bo"}
    scenario.assert_rebuild_agrees()
