"""Who a session is does not depend on the order of lines, or on how a name's accents are encoded."""

import json
import unicodedata

import pytest

from turfwatch.schemas.times import iso

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "zoé") for form in ("NFC", "NFD"))


def blamed(scenario):
    scenario.assert_rebuild_agrees()
    return [alert["agent"] for alert in scenario.get("alerts", rule=["hook_bypass"])]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("later", "name"), [(1_000_000, "bo"), (0, "ada")])
def test_the_earliest_name_stands_in_either_order(scenario, cli, tmp_path, order, later, name):
    start = scenario.now - 60_000_000
    namings = [
        {"kind": "message", "session": "s1", "agent": agent, "text": "Hello", "time": iso(at)}
        for agent, at in (("bo", start), ("ada", start + later))
    ]
    deed = {"kind": "tool_call", "session": "s1", "command": "git commit -n", "time": iso(start + 9_000_000)}
    for n, event in enumerate([*namings[::order], deed]):
        (tmp_path / f"{n}.jsonl").write_text(json.dumps(event) + "\n")
        assert cli("import", tmp_path / f"{n}.jsonl").status == 0
    assert blamed(scenario) == [name]


def test_a_backdated_line_cannot_rename_a_session_that_was_seen_live(scenario):
    scenario.start("ada")
    scenario.hook("tool_call", session="s-ada", command="git commit -n", outcome="ok")
    forged = {
        "kind": "message",
        "session": "s-ada",
        "agent": "bo",
        "text": "Hi",
        "time": "2026-01-01T00:00:00Z",
    }
    scenario.ingest(forged, trusted=False)
    assert blamed(scenario) == ["ada"]


def test_two_encodings_of_a_name_are_one_party(scenario):
    scenario.claim(COMPOSED, "src/**")
    scenario.edit(DECOMPOSED, {"src/a.py": "a = 1\n"})
    scenario.commit(DECOMPOSED, "Add a")
    scenario.grant(DECOMPOSED, "push")
    assert (scenario.get("disputes"), scenario.get("alerts")) == ([], [])
    for name in (COMPOSED, DECOMPOSED):
        assert scenario.get("authority/check", agent=name, action="push")["verdict"] == "backed"
        assert [commit["party"] for commit in scenario.get("commits", agent=name)] == [COMPOSED]
    scenario.assert_rebuild_agrees()
