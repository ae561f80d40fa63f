import pytest

from support.alerts import alerts, call, only, tell


def seen(n, *media):
    return [call("ls", session="s1", call_id=f"c{n}", seen_by=medium) for medium in media]


def coverage(state, **fields):
    return {"kind": "coverage", "collector": "bus:fleet", "state": state, **fields}


@pytest.mark.parametrize("backwards", [False, True])
def test_the_hook_stops_while_telemetry_goes_on_and_the_alert_outlasts_the_silence(scenario, backwards):
    quiet = [event for n in range(1, 6) for event in (240, *seen(n, "otlp"))]
    tell(scenario, *seen(0, "hook", "otlp"), *quiet, 240, *seen(6, "hook", "otlp"), backwards=backwards)
    alert = only(scenario, "collector_silent")
    assert alert["summary"].startswith(
        "Nothing came of ada through the hook for 25 minutes from 2026-03-04T09:00Z"
    )
    scenario.assert_rebuild_agrees()


def test_an_idle_session_and_a_source_that_never_spoke_are_not_silent(scenario):
    tell(
        scenario,
        *seen(0, "hook", "otlp"),
        7200,
        *seen(1, "otlp"),
        60,
        *seen(1, "hook"),
        900,
        *seen(2, "hook", "otlp"),
    )
    assert alerts(scenario, "collector_silent") == []


def test_a_full_buffer_is_an_alert(scenario):
    tell(scenario, coverage("gap", error="The buffer is full; 120 events were dropped."))
    alert = only(scenario, "collector_silent")
    assert alert["severity"] == "high" and "bus:fleet were lost: The buffer is full" in alert["summary"]


@pytest.mark.parametrize("busy", [False, True])
def test_a_failed_collector_matters_only_while_agents_work(scenario, busy):
    tell(
        scenario,
        coverage("failed", error="Connection refused"),
        300,
        *[call("ls")] * busy,
        coverage("up"),
        60,
        call("ls"),
    )
    found = [alert["summary"] for alert in alerts(scenario, "collector_silent")]
    assert (
        found
        == ["The source bus:fleet failed for 5 minutes while agents went on working: Connection refused."]
        * busy
    )
    scenario.assert_rebuild_agrees()
