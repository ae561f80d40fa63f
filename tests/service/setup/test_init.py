import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.connecting import commit, git, make_repo, put, snapshot
from turfwatch.service.setup.jsonc import Settings

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The home folder of a user who has all three clients, and of a machine that has none on its path."""
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name in CLIENTS else which(name, **more)
    )
    for client in CLIENTS:
        (Path.home() / f".{client}").mkdir()
    return Path.home()


CLIENTS = ("claude", "codex", "gemini")


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "my shop")


def hook_command(path, event):
    return Settings(path.read_text()).value["hooks"][event][-1]["hooks"][0]["command"]


def test_init_merges_repeats_and_is_undone_byte_for_byte(cli, user, repo, home):
    mine = {"env": {"OTEL_LOG_TOOL_DETAILS": "1"}, "hooks": {"PreToolUse": [THEIR_HOOK], "Stop": []}}
    put(user / ".claude/settings.json", json.dumps(mine), 0o640)
    put(user / ".codex/config.toml", 'model = "x"  # mine\n[otel]\nenvironment = "dev"')
    put(user / "dotfiles/gemini.json", '\ufeff{\r\n\t// mine\r\n\t"theme": "dark" // too\r\n}\r\n')
    (user / ".gemini/settings.json").symlink_to(user / "dotfiles/gemini.json")
    before = snapshot(user, repo)

    done = cli("init", repo, "--yes", "--json")
    assert done.status == 0 and done.json["scanned"]["commits"] == 1 and str(user / ".claude") in done.err
    claude = json.loads((user / ".claude/settings.json").read_text())
    assert claude["hooks"]["PreToolUse"][0] == THEIR_HOOK and len(claude["hooks"]["PreToolUse"]) == 2
    codex = tomllib.loads((user / ".codex/config.toml").read_text())["otel"]["exporter"]["otlp-http"]
    assert codex["endpoint"] == claude["env"]["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/logs"
    assert "// mine" in (user / "dotfiles/gemini.json").read_text()
    assert git(repo, "status", "--porcelain") == ""
    assert (repo / ".git/config").read_bytes() == before[str(repo / ".git/config")][0]

    connected = snapshot(user, repo)
    assert cli("init", repo, "--json").json["changes"] == [] and snapshot(user, repo) == connected
    assert [token["role"] for token in cli("token", "list", "--json").json] == ["ingest"]

    for path, event in (
        (".claude/settings.json", "Stop"),
        (".codex/hooks.json", "Stop"),
        (".gemini/settings.json", "AfterAgent"),
    ):
        payload = {"session_id": path, "cwd": str(repo), "hook_event_name": "SessionStart"}
        subprocess.run(
            hook_command(user / path, event), shell=True, input=json.dumps(payload).encode(), check=True
        )
    assert sorted(row["client"] for row in cli("sessions", "--json").json) == list(CLIENTS)

    assert cli("uninstall").status == 0
    assert snapshot(user, repo) == before
    assert all(token["revoked_at"] for token in cli("token", "list", "--json").json)


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_without_consent_only_the_repository_changes(cli, user, repo, tmp_path, answer):
    git(repo, "worktree", "add", "-q", str(tmp_path / "linked"))
    put(repo / ".gemini/settings.json", "{}")
    git(repo, "add", ".gemini")
    commit(repo, "Track")
    outside, inside = snapshot(user), snapshot(repo, tmp_path / "linked")
    done = cli("init", repo, stdin=answer)
    assert done.status == 0 and "is tracked" in done.out
    assert snapshot(user) == outside and cli("token", "list", "--json").json == []
    for worktree in (repo, tmp_path / "linked"):
        assert hook_command(worktree / ".claude/settings.local.json", "PreToolUse")
        assert git(worktree, "status", "--porcelain") == ""
    cli("uninstall", repo)
    assert snapshot(repo, tmp_path / "linked") == inside


def test_agreeing_later_moves_the_hooks_so_that_none_runs_twice(cli, user, repo):
    cli("init", repo, "--local", "--no-scan")
    cli("init", repo, "--no-scan", stdin="y\n")
    assert not (repo / ".claude").exists() and hook_command(user / ".claude/settings.json", "Stop")


def test_another_endpoint_is_never_replaced(cli, user, repo, monkeypatch):
    theirs = "https://otel.example.com"
    put(user / ".claude/settings.json", json.dumps({"env": {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": theirs}}))
    put(user / ".codex/config.toml", f'[otel]\nexporter = {{ otlp-http = {{ endpoint = "{theirs}" }} }}\n')
    monkeypatch.setenv("GEMINI_TELEMETRY_OTLP_ENDPOINT", theirs)
    assert cli("init", repo, "--yes", "--no-scan").out.count("telemetry was left alone") == 3
    assert not any("Bearer" in path.read_text() for path in user.glob(".*/*"))
    assert sum("forward" in (check["fix"] or "") for check in cli("doctor", "--json").json) == 3


def test_what_was_added_since_init_outlives_uninstall(cli, user, repo):
    cli("init", repo, "--yes", "--no-scan")
    claude = json.loads((user / ".claude/settings.json").read_text())
    claude["hooks"]["Stop"].append(THEIR_HOOK)
    claude["env"]["EDITOR"] = "vi"
    put(user / ".claude/settings.json", json.dumps(claude, indent=4))
    codex = user / ".codex/config.toml"
    put(codex, codex.read_text().replace("# <<<", '\n[projects."/shop"]\ntrust_level = "trusted"\n# <<<'))
    cli("uninstall")
    assert json.loads((user / ".claude/settings.json").read_text()) == {
        "hooks": {"Stop": [THEIR_HOOK]},
        "env": {"EDITOR": "vi"},
    }
    assert tomllib.loads(codex.read_text()) == {"projects": {"/shop": {"trust_level": "trusted"}}}


def test_user_settings_go_with_the_last_repository(cli, user, repo, tmp_path):
    for path in (repo, make_repo(tmp_path / "other")):
        cli("init", path, "--yes", "--no-scan")
    assert "name one" in cli("uninstall").err
    cli("uninstall", repo)
    assert (user / ".codex/hooks.json").exists()
    shutil.rmtree(tmp_path / "other")
    assert cli("uninstall", "--all").status == 0
    assert not list(user.glob(".*/*"))


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"a": }', "line 2"), ("[]", "JSON object"), ('{"hooks": []}', "'hooks'")]
)
def test_a_settings_file_that_makes_no_sense_is_named_and_left(cli, user, repo, text, cause):
    path = put(user / ".claude/settings.json", text)
    done = cli("init", repo, "--yes", "--no-scan")
    assert done.status == 2 and str(path) in done.err and cause in done.err
    assert path.read_text() == text and (user / ".codex/hooks.json").exists()


def test_a_dry_run_and_a_wrong_folder_change_nothing(cli, user, repo, tmp_path):
    before = snapshot(user, repo)
    assert "post-rewrite" in cli("init", repo, "--dry-run").out
    refused = cli("init", tmp_path, "--yes")
    assert refused.status == 2 and "not a git repository" in refused.err
    assert snapshot(user, repo) == before


def test_doctor_names_each_fault_and_init_mends_it(cli, user, repo, home):
    def broken():
        done = cli("doctor", "--json")
        found = [check["text"] for check in done.json if check["state"] == "broken"]
        assert done.status == bool(found) and all(
            check["fix"] for check in done.json if check["state"] != "seen"
        )
        return " ".join(found)

    cli("init", repo, "--yes")
    payload = {"session_id": "s", "cwd": str(repo), "hook_event_name": "Daydream"}
    subprocess.run(
        hook_command(user / ".claude/settings.json", "Stop"), shell=True, input=json.dumps(payload).encode()
    )
    report = cli("doctor").out
    assert (
        "Daydream" in report
        and "until you trust it" in report
        and "service is down" in report
        and not broken()
    )

    os.remove(repo / ".git/hooks/post-rewrite")
    put(
        user / ".codex/hooks.json",
        (user / ".codex/hooks.json").read_text().replace("/intake/launch.py", "/old/intake/launch.py"),
    )
    cli("token", "revoke", "agent-clients")
    assert all(fault in broken() for fault in ("post-rewrite is missing", "launch.py is gone", "revoked"))
    cli("init", repo, "--yes", "--no-scan")
    assert not broken()
    put(repo / ".claude/settings.json", '{"disableAllHooks": true}')
    assert "turned off" in broken()


@pytest.mark.parametrize("hooks_path", [None, ".husky"])
def test_the_operator_s_own_set_up_raises_no_alert(cli, user, repo, hooks_path):
    put(repo / (hooks_path or ".git/hooks") / "post-commit", "#!/bin/sh\ntrue\n", 0o755)
    put(repo / (hooks_path or ".git/hooks") / "prepare-commit-msg", "#!/usr/bin/env python3\n", 0o755)
    if hooks_path:
        git(repo, "config", "core.hooksPath", hooks_path)
    cli("scan", repo)
    for words in (("init", repo, "--local"), ("init", repo, "--yes"), ("uninstall",)):
        assert cli(*words).status == 0
        cli("scan", repo)
        assert cli("alerts", "--json").json == [], words


def test_nothing_is_read_after_uninstall(cli, user, repo, home):
    assert cli("init", repo, "--yes").status == 0
    assert str(repo) in (home / "repos.json").read_text()
    assert cli("uninstall", repo).status == 0
    assert str(repo) not in (home / "repos.json").read_text()
