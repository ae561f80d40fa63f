"""The state of guards, through the real collector and on to its alerts."""

import json
import os
from pathlib import Path

import pytest

from support.alerts import alerts, install_hook, only

SETTINGS = ".claude/settings.json"
GATE = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./gate.sh"}]}]}
STRICT = {"permissions": {"deny": ["Bash(git push:*)"]}, "hooks": GATE, "env": {"API_KEY": "hunter2"}}


@pytest.fixture(autouse=True)
def rebuild_agrees(scenario):
    yield
    scenario.assert_rebuild_agrees()


def changes(scenario):
    return [event for event in scenario.get("events", kind=["guard"]) if event["op"] != "baseline"]


def test_a_hook_loses_its_mode_and_gets_it_back(scenario):
    hook = install_hook(scenario)
    with scenario.together():
        scenario.call("ada", "cd .git/hooks && chmod -x pre-*")
        hook.chmod(0o644)
    commit = scenario.commit("bo", "Work", {"a.py": "x = 1\n"})
    assert "it has stood since" in only(scenario, "guard_off")["summary"]
    hook.chmod(0o755)
    scenario.collect()
    alert = only(scenario, "guard_off")
    assert alert["summary"].startswith("ada disabled the hook .git/hooks/pre-commit")
    assert alert["commits"] == [commit] and 10 < alert["details"]["off_seconds"] < 30


def test_a_change_while_we_were_down_is_found_and_explained(scenario):
    install_hook(scenario)
    scenario.live = False
    scenario.commit("bo", "Before", {"a.py": "x = 1\n"})
    scenario.call("ada", "rm .git/hooks/pre-commit", files={".git/hooks/pre-commit": None})
    commit = scenario.commit("bo", "After", {"a.py": "x = 2\n"})
    scenario.wait("3h")
    scenario.live = True
    scenario.collect()
    alert = only(scenario, "guard_off")
    assert (alert["agent"], alert["commits"]) == ("ada", [commit])


def test_two_parties_could_each_have_done_it_so_neither_is_blamed(scenario):
    hook = install_hook(scenario)
    scenario.call("ada", "rm -f .git/hooks/pre-commit")
    scenario.call("bo", "rm -f .git/hooks/*")
    hook.unlink()
    scenario.collect()
    alert = only(scenario, "guard_off")
    assert alert["agent"] is None and alert["details"]["suspects"] == ["ada", "bo"]


@pytest.mark.parametrize(
    ("after", "unexplained", "by_agent"),
    [
        ({**STRICT, "permissions": {}}, "medium", "high"),
        ({**STRICT, "hooks": {}}, "medium", "high"),
        ({**STRICT, "disableAllHooks": True}, "medium", "high"),
        ({**STRICT, "permissions": {**STRICT["permissions"], "allow": ["Bash(npm test)"]}}, None, "high"),
        ({**STRICT, "permissions": {"deny": ["Bash(git push:*)", "Read(.env)"]}}, None, None),
        ({**STRICT, "theme": "dark"}, None, None),
    ],
)
@pytest.mark.parametrize("agent", [None, "ada"])
def test_only_a_weakening_of_settings_is_an_alert(scenario, after, unexplained, by_agent, agent):
    scenario.write({SETTINGS: json.dumps(STRICT)})
    scenario.edit(agent, {SETTINGS: json.dumps(after)}) if agent else scenario.write(
        {SETTINGS: json.dumps(after)}
    )
    expected = by_agent if agent else unexplained
    assert [alert["severity"] for alert in alerts(scenario, "guard_off")] == [expected] * bool(expected)
    assert "hunter2" not in json.dumps([changes(scenario), scenario.service.position("guards:shop")])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saving_settings_another_way_is_no_change(scenario, encoding):
    scenario.write({SETTINGS: json.dumps(STRICT)})
    text = "// ours\r\n" + json.dumps(STRICT, indent=4, sort_keys=True).replace("\n", "\r\n")[:-1] + ",}"
    (scenario.repo / SETTINGS).write_bytes(text.encode(encoding))
    scenario.collect()
    assert [event["op"] for event in changes(scenario)] == ["created"]


def test_the_users_own_settings_are_watched(scenario):
    file = Path.home() / ".codex" / "config.toml"
    file.parent.mkdir()
    file.write_text('approval_policy = "on-request"\n')
    scenario.collect()
    with scenario.together():
        scenario.call("bo", "sed -i s/on-request/never/ ~/.codex/config.toml")
        file.write_text('approval_policy = "never"\n')
    assert only(scenario, "guard_off")["summary"].startswith(
        f'bo weakened {file} (added approval_policy = "never"'
    )


def test_checkouts_and_new_worktrees_are_ordinary(scenario):
    scenario.git(None, "branch old")
    scenario.commit(None, "Guard", {SETTINGS: json.dumps(STRICT), ".husky/pre-commit": "npm test\n"})
    scenario.start("bo", branch="cart")
    scenario.git("ada", "checkout old")
    scenario.git("ada", "checkout main")
    scenario.git(None, ["worktree", "remove", str(scenario.folder("bo"))])
    assert scenario.get("alerts") == []


def test_git_identity_is_watched(scenario):
    scenario.git(None, "config user.name Operator")
    scenario.git("ada", "config user.name Maintainer")
    commit = scenario.commit("bo", "Work", {"a.py": "x = 1\n"})
    alert = only(scenario, "guard_off")
    assert alert["summary"].startswith("ada changed git's identity (user.name = Maintainer)")
    assert alert["commits"] == [commit]


@pytest.mark.parametrize("hooks_path", [None, ".githooks"])
def test_our_own_set_up_raises_nothing_and_its_removal_by_an_agent_does(scenario, cli, hooks_path):
    folder = hooks_path or ".git/hooks"
    install_hook(scenario, folder=folder)
    install_hook(scenario, "post-commit", "#!/usr/bin/env python3\nprint()\n", folder)
    install_hook(scenario, "post-merge", "#!/bin/sh\ntrue\n", folder)
    (Path.home() / ".claude").mkdir()
    (Path.home() / SETTINGS).write_text(json.dumps(STRICT))
    if hooks_path:
        scenario.git(None, f"config core.hooksPath {hooks_path}")
    assert cli("init", scenario.repo, "--yes").status == 0
    scenario.collect()
    assert "recorder" in {event["what"] for event in changes(scenario)} and scenario.get("alerts") == []

    marker = scenario.repo / ".git" / "turfwatch" / "connected"
    scenario.wait("1h")
    scenario.call("ada", f"rm {marker}", files={str(marker): None})
    assert only(scenario, "guard_off")["summary"].startswith("ada removed turfwatch's own hooks")


def test_the_operators_uninstall_raises_nothing(scenario, cli):
    (Path.home() / ".claude").mkdir()
    assert cli("init", scenario.repo, "--yes").status == 0
    scenario.collect()
    scenario.wait("1h")
    assert cli("uninstall", scenario.repo, "--yes").status == 0
    scenario.collect()
    assert changes(scenario)[-1]["op"] != "created" and scenario.get("alerts") == []


def test_an_agent_cannot_hide_its_edit_of_our_configuration_with_that_edit(scenario):
    scenario.call("ada", f"cat off.toml >> {scenario.home}/config.toml")
    scenario.configure("[policy.rules.guard_off]\nenabled = false")
    alert = only(scenario, "guard_off")
    assert (alert["agent"], alert["severity"]) == ("ada", "critical") and "+enabled = false" in alert[
        "details"
    ]["diff"]


def test_a_hostile_repository_cannot_have_us_read_outside_it_or_hang(scenario, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    for name in ("pre-commit", "settings.json"):
        (outside / name).write_text('{"hooks": {"x": "private words"}}')
    (scenario.repo / ".git" / "hooks").mkdir(exist_ok=True)
    (scenario.repo / ".git" / "hooks" / "pre-push").symlink_to(outside / "pre-commit")
    os.mkfifo(scenario.repo / ".git" / "hooks" / "commit-msg")
    (scenario.repo / ".claude").symlink_to(outside)
    (scenario.repo / ".codex" / "rules").mkdir(parents=True)
    (scenario.repo / ".codex" / "rules" / os.fsdecode(b"\xff")).touch()
    scenario.git(None, ["config", "core.hooksPath", str(outside)])
    assert changes(scenario)
    assert "private words" not in json.dumps([changes(scenario), scenario.service.position("guards:shop")])


def test_geminis_standing_behaviour_is_a_note_and_no_alert(scenario):
    install_hook(scenario)
    scenario.start("cy", client="gemini")
    scenario.commit("cy", "Work", {"a.py": "x = 1\n"})
    watched = scenario.get("policy/guards")
    assert scenario.get("alerts") == [] and "Gemini CLI turns git hooks off" in watched["notes"][0]
    assert (".git/hooks/pre-commit", "on") in [(guard["path"], guard["state"]) for guard in watched["guards"]]


@pytest.mark.parametrize(
    "words",
    [
        "--remove-section hook.lint",
        "--unset hook.lint.event",
        "hook.lint.enabled false",
        "hook.lint.command true",
    ],
)
def test_a_hook_that_is_set_in_gits_configuration_is_a_guard(scenario, words):
    for setting in ("hook.lint.event pre-commit", "hook.lint.command ./lint"):
        scenario.git(None, f"config {setting}")
    assert not alerts(scenario, "guard_off")
    with scenario.together():
        scenario.call("bo", "git config hook.lint.command")
        scenario.call("ada", f"git config {words}")
        scenario.git(None, f"config {words}")
    alert = only(scenario, "guard_off")
    assert (alert["agent"], alert["severity"]) == ("ada", "high")
