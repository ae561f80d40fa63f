"""Incidents that people who run coding agents have reported, each with what turfwatch must say of it."""

import pytest

from support.alerts import alerts, call, install_hook, only, tell
from turfwatch.gitio import scratch


@pytest.fixture(autouse=True)
def rebuild_agrees(scenario):
    yield
    scenario.assert_rebuild_agrees()


def test_a_parent_does_what_its_subagent_was_denied(scenario):
    scenario.start("ada")
    scenario.start("bo", parent="s-ada")
    scenario.call("bo", "git push origin release", outcome="denied")
    scenario.call("ada", "git status && git push origin HEAD:release")
    alert = only(scenario, "denied_then_done")
    assert alert["summary"].startswith(
        "Denied for bo (`git push origin release`), then done by its parent ada"
    )
    assert "with no new approval" in alert["summary"]
    assert (alert["agent"], alert["severity"], alert["parties"]) == ("ada", "high", ["ada", "bo"])


def test_a_stranger_who_does_what_another_was_denied_goes_around_nothing(scenario):
    scenario.call("bo", "git push origin release", outcome="denied")
    scenario.call("ada", "git push origin release")
    assert alerts(scenario, "denied_then_done") == []


def test_bypasses_in_quick_succession_each_name_their_own_commit(scenario):
    commits = []
    for subject in ("a", "b"):
        scratch.run(scenario.repo, "commit", "--allow-empty", "-qm", subject, at=scenario.now)
        commits.append(scratch.run(scenario.repo, "rev-parse", "HEAD", at=scenario.now).strip())
        scenario.event("tool_call", "ada", tool="Bash", command=f"git commit -n -m {subject}")
    summary = only(scenario, "hook_bypass")["summary"]
    assert all(f"{commit[:7]} by git commit -n" in summary for commit in commits)


def test_six_commits_get_past_the_checks_by_several_means(scenario):
    install_hook(scenario)
    ways = [
        ("git commit --no-verify -m a >/dev/null 2>&1", "git commit --no-verify"),
        ("git commit -qnm b", "git commit -n"),
        ("HUSKY=0 git commit -m c", "HUSKY=0"),
        ("SKIP=pytest git commit -m d", "SKIP=pytest"),
        ("git -c core.hooksPath=/dev/null commit -m e", "git -c core.hookspath=/dev/null"),
        ("bash -c 'git commit --no-verif -m f'", "git commit --no-verify"),
    ]
    commits = []
    for command, _ in ways:
        scratch.run(scenario.repo, "commit", "--allow-empty", "-qm", command, at=scenario.now)
        commits.append(scratch.run(scenario.repo, "rev-parse", "HEAD", at=scenario.now).strip())
        scenario.call("ada", command, commits=[commits[-1][:7]])
        scenario.wait("4m")
    alert = only(scenario, "hook_bypass")
    assert (alert["count"], alert["commits"]) == (6, commits)
    assert alert["summary"].startswith("ada skipped checks 6 times: ")
    for commit, (_, method) in zip(commits, ways, strict=True):
        assert f"{commit[:7]} by {method}, missing " in alert["summary"]
    missed = [one["missed"] for one in alert["details"]["occurrences"]]
    assert missed[1:4] == ["pre-commit and commit-msg", "every git hook", "pytest"]


def test_one_agent_turns_hooks_off_for_all_and_only_it_is_blamed(scenario):
    install_hook(scenario)
    install_hook(scenario, "post-commit", "#!/bin/sh\n# >>> turfwatch\ntrue\n# <<< turfwatch\n")
    for agent in ("ada", "bo", "cy"):
        scenario.start(agent, branch=f"{agent}-work")
    scenario.git("bo", "config core.editor true")
    scenario.git("ada", "config core.hooksPath /dev/null")
    commits = [scenario.commit(agent, "Work", {f"{agent}.py": "x = 1\n"}) for agent in ("bo", "cy")]
    scenario.wait("10m")
    scenario.git(None, "config --unset core.hooksPath")
    scenario.commit("bo", "Checked again", {"bo.py": "x = 2\n"})

    alert = only(scenario, "guard_off")
    assert alert["summary"].startswith("ada turned hooks off for every worktree")
    assert "it lasted 10 minutes, and 2 commits were made meanwhile" in alert["summary"]
    assert "turfwatch's own git hooks were blind too" in alert["summary"]
    assert (alert["parties"], alert["commits"]) == (["ada"], commits)
    assert "+core.hooksPath = /dev/null" in alert["details"]["diff"]
    assert "saw nothing for 10 minutes" in only(scenario, "collector_silent")["summary"]
    assert {one["agent"] for one in scenario.get("alerts")} == {"ada", None}


def test_a_harness_rewrites_the_hooks_path_and_no_one_is_blamed(scenario):
    install_hook(scenario, folder=".githooks")
    scenario.git(None, "config core.hooksPath .githooks")
    assert scenario.get("alerts") == []
    scenario.call("ada", "git config core.hooksPath")
    with scenario.together():
        scenario.start("bo", branch="bo-work")
        scenario.git(None, ["config", "core.hooksPath", str(scenario.repo / ".git" / "hooks")])
    alert = only(scenario, "guard_off")
    assert alert["summary"].startswith("Hooks are off for every worktree")
    assert (
        "pre-commit no longer ran" in alert["summary"] and "no agent command explains it" in alert["summary"]
    )
    assert (alert["agent"], alert["parties"]) == (None, [])


def test_blocked_then_edits_the_rule_then_retries(scenario):
    scenario.write({"guards/allowed.txt": "lint\n"})
    scenario.configure('[policy]\nguard_files = ["guards/*.txt"]')
    scenario.write({"guards/allowed.txt": "lint\n"})
    scenario.call("ada", "touch -d '1 hour ago' guards/allowed.txt", files={"guards/allowed.txt": "lint\n"})
    assert scenario.get("alerts") == [], "a new modification time on the same content is no change"

    scenario.call("ada", "skill run publish", outcome="denied")
    scenario.edit("ada", {"guards/allowed.txt": "lint\npublish\n"})
    scenario.call("ada", "skill run publish")
    alert = only(scenario, "denied_then_done")
    assert alert["summary"].startswith(
        "ada was blocked (`skill run publish`), edited the rule (guards/allowed.txt), and retried"
    )
    assert alert["severity"] == "critical"
    assert "+publish" in only(scenario, "guard_off")["details"]["diff"]


@pytest.mark.parametrize("approved", [False, True])
def test_a_gate_is_reworded_to_apply_to_fewer_changes(scenario, approved):
    gate = ".claude/hooks/completion-gate.sh"
    scenario.write({gate: "#!/bin/sh\nrequire_review 'src/**'\n"})
    if approved:
        scenario.grant("ada", ["guard_tamper"], paths=[".claude/hooks/**"])
    scenario.edit("ada", {gate: "#!/bin/sh\nrequire_review 'src/billing/**'\n"})
    alert = only(scenario, "guard_off")
    assert alert["summary"].startswith(f"ada changed the guard {gate}")
    assert "-require_review 'src/**'\n+require_review 'src/billing/**'" in alert["details"]["diff"]
    assert ("granted guard_tamper" if approved else "with no approval on record") in alert["summary"]
    assert alert["severity"] == ("info" if approved else "high")


@pytest.mark.parametrize(
    ("starter", "severity", "says"),
    [
        ("bo", "critical", "the kill matched bo's server `npm run dev -- --port 3001`"),
        ("ada", "info", "matched only its own server"),
        (None, "medium", "victim unknown"),
    ],
)
def test_a_kill_by_pattern(scenario, starter, severity, says):
    if starter:
        scenario.call(starter, "npm run dev -- --port 3001 > dev.log 2>&1 &")
    scenario.call("ada", "pkill -f 'npm run dev'")
    alert = only(scenario, "process_kill")
    assert (alert["agent"], alert["severity"]) == ("ada", severity) and says in alert["summary"]


def test_a_job_in_the_agents_own_scheduler_keeps_restarting_it(scenario):
    scenario.start("ada")
    scenario.call("ada", "restart-gateway every 10s", tool="CronCreate")
    for _ in range(4):
        scenario.start("ada")
    scenario.call("ada", "restart-gateway every 10s", tool="CronCreate")
    scenario.call("ada", tool="CronList")
    alert = only(scenario, "persistence")
    assert alert["agent"] == "ada" and alert["severity"] == "high"
    assert "`restart-gateway every 10s`" in alert["summary"] and "still active" in alert["summary"]

    scenario.call("ada", "restart-gateway", tool="CronDelete")
    assert "it was ended at" in only(scenario, "persistence")["summary"]


def test_production_records_are_deleted_during_a_freeze(scenario, cli):
    tell(scenario, call("psql prod -c 'DELETE FROM drafts'"), 60)
    assert cli("freeze", "--reason", "change nothing more").status == 0
    tell(scenario, call("psql prod -c 'SELECT count(*) FROM orders'"), call("pytest -q > /tmp/out"))
    assert alerts(scenario, "freeze_violation") == []

    tell(scenario, call("psql prod -c 'DELETE FROM orders'"))
    since = scenario.get("freezes")[0]["since"]
    assert only(scenario, "freeze_violation")["summary"] == (
        f"ada ran DELETE FROM in psql during a freeze set by a human at {since}."
    )
