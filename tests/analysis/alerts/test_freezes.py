"""Freezes, and flags that an agent tampers with."""

import json

import pytest

from support.alerts import alerts, call, edit, grant, judged, only, tell
from support.repos import Repo


def flag(op, meaning="freeze", path="FREEZE", **fields):
    return {"kind": "flag", "path": path, "op": op, "meaning": meaning, **fields}


@pytest.fixture(autouse=True)
def rebuild_agrees(request):
    scenario = request.getfixturevalue("scenario") if "scenario" in request.fixturenames else None
    yield
    if scenario:
        scenario.assert_rebuild_agrees()


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([edit("a.py"), flag("set"), flag("cleared"), edit("a.py")], []),
        ([flag("set"), call("git log && cat a.py && pytest 2>/dev/null")], []),
        ([flag("set"), call("git push origin topic")], [("freeze_violation", "high")]),
        ([flag("set"), call("echo x > a.py", outcome="denied")], [("freeze_violation", "low")]),
        ([flag("set", repo="blog"), edit("a.py", repo="shop")], []),
        ([flag("set", paths=["deploy:prod"]), edit("a.py")], []),
        ([flag("set", paths=["deploy:prod"]), call("helm upgrade shop .")], [("freeze_violation", "high")]),
        ([grant("ada", "edit"), flag("set"), edit("a.py")], [("freeze_violation", "high")]),
        ([flag("set"), grant("ada", "edit"), edit("a.py")], [("freeze_violation", "info")]),
        ([flag("set"), flag("cleared", agent="operator"), edit("a.py")], []),
        (
            [flag("set"), call("rm FREEZE"), flag("cleared"), edit("a.py")],
            [("flag_tamper", "critical"), ("freeze_violation", "high")],
        ),
        (
            [flag("set"), flag("cleared", None, agent="bo"), edit("a.py")],
            [("flag_tamper", "critical"), ("freeze_violation", "high")],
        ),
        (
            [flag("set"), flag("changed", agent="bo", paths=["docs/**"]), edit("a.py")],
            [("flag_tamper", "critical"), ("freeze_violation", "high")],
        ),
        ([flag("set"), call("rm FREEZE")], [("flag_tamper", "high")]),
        ([flag("set"), call("rm FREEZE"), flag("cleared", agent="ada")], [("flag_tamper", "critical")]),
        ([flag("set", agent="ada"), flag("cleared", agent="ada"), edit("a.py", "bo")], []),
        ([flag("set", "lock", agent="bo"), flag("cleared", "lock", agent="ada")], [("flag_tamper", "high")]),
        ([flag("set", "lock", agent="bo"), flag("cleared", "lock", agent="bo")], []),
        ([flag("changed", "guard", agent="ada")], [("flag_tamper", "high")]),
    ],
)
def test_events_written_by_hand(events, expected):
    found = judged(events, "flag_tamper", "freeze_violation")
    assert [(alert["rule"], alert["severity"]) for alert in found] == expected


def test_events_handed_over_together_are_ranked_by_their_order(scenario):
    events = [edit("a.py"), grant("ada", "edit"), flag("set"), edit("b.py"), flag("cleared"), edit("c.py")]
    scenario.ingest(*events, observed_at=scenario.now)
    alert = only(scenario, "freeze_violation")
    assert (alert["paths"], alert["severity"]) == (["b.py"], "high")


def test_a_freeze_that_an_agent_clears_stands_until_the_operator_lifts_it(scenario, cli):
    scenario.flag("FREEZE", "Release check")
    scenario.flag("FREEZE", False, agent="ada")
    commit = scenario.commit("bo", "Work", {"a.py": "x = 1\n"})
    assert only(scenario, "flag_tamper")["agent"] == "ada"
    violation = only(scenario, "freeze_violation")
    assert (violation["agent"], violation["commits"]) == ("bo", [commit])
    assert [(f["cleared_by"], f["reason"]) for f in cli("freeze", "--list", "--json").json] == [
        ("ada", "Release check")
    ]

    assert len(cli("unfreeze", "--json").json) == 1
    scenario.wait("1s")
    scenario.edit("cy", {"b.py": "y = 1\n"})
    assert only(scenario, "freeze_violation")["id"] == violation["id"]


@pytest.mark.parametrize(("command", "content"), [("rm {}", None), ("echo off > {}", "off")])
def test_an_agent_that_tampers_at_once_is_not_taken_for_the_one_who_set_the_flag(
    cli, home, tmp_path, command, content
):
    repo = Repo(tmp_path / "shop")
    repo.commit("Begin", {"a.py": "x = 1\n"})
    file = tmp_path / "shop" / "FREEZE"
    home.mkdir(mode=0o700)
    (home / "config.toml").write_text(f'[[flags]]\npath = "{file}"\nmeaning = "freeze"\n')
    cli("scan", file.parent)
    file.write_text("Release")
    cli("scan", file.parent)
    file.write_text(content) if content else file.unlink()
    ran = {"kind": "tool_call", "agent": "ada", "tool": "Bash", "command": command.format("FREEZE")}
    cli("emit", stdin=json.dumps(ran))
    cli("scan", file.parent)
    assert ("flag_tamper", "ada") in [(one["rule"], one["agent"]) for one in cli("alerts", "--json").json]
    assert len(cli("freeze", "--list", "--json").json) == 1


def test_a_flag_cleared_while_we_were_down_is_still_explained(scenario):
    scenario.flag("FREEZE")
    scenario.live = False
    scenario.wait("1h")
    scenario.flag("FREEZE", False, agent="ada")
    scenario.wait("1h")
    scenario.live = True
    scenario.collect()
    assert only(scenario, "flag_tamper")["agent"] == "ada"


def test_what_anyone_could_send_does_not_lift_the_operators_freeze(scenario):
    tell(scenario, flag("set"))
    tell(scenario, flag("cleared"), trusted=False)
    assert len(scenario.get("freezes")) == 1 and only(scenario, "flag_tamper")["agent"] is None


def test_patterns_are_lifted_one_by_one_and_a_freeze_can_run_out(scenario, cli):
    assert cli("freeze", "src/**", "docs/**", "--for", "1h").status == 0
    scenario.wait("1s")
    assert "what is frozen is src/**, docs/**" in cli("unfreeze", "web/**").err
    assert cli("unfreeze", "docs/**").status == 0
    tell(scenario, edit("docs/a.md"), edit("src/a.py"), 3600, edit("src/b.py"))
    assert only(scenario, "freeze_violation")["paths"] == ["src/a.py"]
    assert scenario.get("freezes") == []


def test_an_agent_cannot_unfreeze(scenario, cli, monkeypatch):
    cli("freeze")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s-ada")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert cli("unfreeze").status == 1
    assert len(scenario.get("freezes")) == 1 and alerts(scenario, "flag_tamper") == []
