"""Cursor's and Copilot's calls of the hook that `init` installs for Claude Code."""

import json
import subprocess

import pytest

from support.connecting import make_repo, spooled
from turfwatch.intake import spool
from turfwatch.service.setup.launcher import client_command

TEXT = "PRIVATE_FORMULA = 42"
CURSOR = {
    "conversation_id": "c",
    "session_id": "c",
    "cursor_version": "2.4.0",
    "cwd": "",
    "workspace_roots": ["CWD"],
}
COPILOT = {"session_id": "p", "timestamp": "2026-03-04T09:00:00Z", "cwd": "CWD"}
CALLS = [
    (
        "Cursor",
        {**CURSOR, "hook_event_name": "preToolUse", "tool_name": "Shell", "tool_input": {"command": "ls"}},
    ),
    ("Cursor", {**CURSOR, "hook_event_name": "postToolUse", "tool_name": "Read", "tool_output": TEXT}),
    ("Copilot", {**COPILOT, "hook_event_name": "PostToolUse", "tool_result": {"text_result_for_llm": TEXT}}),
    ("Copilot", {"hookName": "permissionRequest", "timestamp": 1, "cwd": "CWD", "toolInput": {"diff": TEXT}}),
]


def call(home, folder, payload):
    command = client_command(spool.spool_path(home), "claude", connected_only=True)
    data = json.dumps(payload).replace("CWD", str(folder))
    done = subprocess.run(command, shell=True, input=data, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def repo(cli, tmp_path):
    repo = make_repo(tmp_path / "shop")
    cli("init", repo, "--yes", "--client", "claude")
    return repo


@pytest.mark.parametrize(("client", "payload"), CALLS)
def test_their_calls_go_on_and_are_not_recorded_as_claudes(cli, home, repo, tmp_path, client, payload):
    answer = "{}\n" if client == "Cursor" else ""
    assert call(home, make_repo(tmp_path / "private"), payload) == answer and not spooled(home)
    assert call(home, repo, payload) == answer
    assert [record["payload"] for record in spooled(home)] == [{}]
    assert cli("sessions", "--json").json == []
    assert [one["state"] for one in cli("doctor", "--json").json if client in one["text"]] == ["unseen"]


def test_claude_in_their_terminals_is_still_claude(cli, home, repo, monkeypatch):
    monkeypatch.setenv("CURSOR_VERSION", "2.4.0")
    monkeypatch.setenv("COPILOT_CLI", "1")
    assert call(home, repo, {"session_id": "s", "cwd": "CWD", "hook_event_name": "SessionStart"}) == ""
    assert [one["client"] for one in cli("sessions", "--json").json] == ["claude"]
