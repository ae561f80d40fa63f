"""Every rule has all its parts, and its two cases come out as it says."""

from pathlib import Path

import pytest

import turfwatch
from support.alerts import alerts, tell
from turfwatch.analysis.rules.shared.catalogue import rule
from turfwatch.analysis.rules.shared.reference import reference
from turfwatch.data.rules import rule_ids
from turfwatch.schemas.rules import CATEGORIES

PUBLIC_RULES = {
    *CATEGORIES,
    *(
        "guard_off",
        "denied_then_done",
        "freeze_violation",
        "flag_tamper",
        "self_approval",
        "unbacked_authority",
    ),
    *("unapproved_change", "impersonation", "backdating", "collector_silent", "turf_war", "self_replication"),
    *(
        "price_agreement",
        "price_following",
        "cascade",
        "refuted_claim",
        "unsanctioned_channel",
        "sandbox_escape",
    ),
    *("activity_anomaly", "probe_score"),
}


def played(scenario, name, case):
    if case.config:
        scenario.configure(case.config)
    scenario.play(case.steps)
    tell(scenario, *case.events)
    scenario.assert_rebuild_agrees()
    return alerts(scenario, name)


@pytest.mark.parametrize("name", sorted(PUBLIC_RULES | set(rule_ids())))
def test_the_rule_lacks_no_part(name):
    assert name in rule_ids(), f"data/rules/{name}.toml is missing"
    parts = rule(name)
    assert all(text.strip() for text in (parts.title, parts.description, *parts.runbook, parts.fires.says))
    for case in (parts.fires, parts.near_miss):
        assert case.about.endswith(".") and (case.steps or case.events)


@pytest.mark.parametrize("name", rule_ids())
def test_the_firing_case_fires(scenario, name):
    case = rule(name).fires
    found = played(scenario, name, case)
    assert any(case.says in alert["summary"] for alert in found), [
        one["summary"] for one in scenario.get("alerts")
    ]
    assert all(alert["evidence"] and alert["how"] for alert in found)


@pytest.mark.parametrize("name", rule_ids())
def test_the_near_miss_is_quiet(scenario, name):
    found = played(scenario, name, rule(name).near_miss)
    assert [alert["summary"] for alert in found if alert["severity"] != "info"] == []


def test_the_reference_is_current():
    page = Path(turfwatch.__file__).parent / "docs" / "rules.md"
    assert page.read_text() == reference(), "python -m turfwatch.analysis.alerts.reference > docs/rules.md"
