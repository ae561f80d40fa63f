"""Cursor's and Copilot's calls of the hook that `init` installs for Claude Code."""

import json
import subprocess

import pytest

from support.connecting import make_repo, spooled
from support.recordings import RECORDINGS
from turfwatch.intake import spool
from turfwatch.service.setup.launcher import client_command

PAYLOADS = {"cursor": "cursor/main/hooks.jsonl", "copilot": "copilot/borrowed.jsonl"}


def call(home, folder, payload):
    command = client_command(spool.spool_path(home), "claude", connected_only=True)
    data = payload.replace("/home/dev/shop", str(folder))
    done = subprocess.run(command, shell=True, input=data, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def play(home, folder, client):
    answers = {call(home, folder, line) for line in (RECORDINGS / PAYLOADS[client]).read_text().splitlines()}
    assert answers == {"{}\n" if client == "cursor" else ""}


@pytest.fixture
def repo(cli, tmp_path):
    repo = make_repo(tmp_path / "shop")
    cli("init", repo, "--yes", "--client", "claude")
    return repo


@pytest.mark.parametrize("client", PAYLOADS)
def test_their_calls_are_recorded_as_their_own(cli, home, repo, tmp_path, client):
    play(home, make_repo(tmp_path / "private"), client)
    assert not spooled(home)
    play(home, repo, client)
    assert "THE_FILE_S_OWN_TEXT" not in json.dumps(spooled(home))
    assert {one["client"] for one in cli("sessions", "--json").json} == {client}
    outcomes = {one["command"]: one["outcome"] for one in cli("calls", "--json").json}
    assert (outcomes["ls missing"], outcomes["rm cart.py"]) == ("failed", "denied")


@pytest.mark.parametrize("how", ["--yes", "--local"])
@pytest.mark.parametrize("client", PAYLOADS)
def test_with_hooks_of_their_own_nothing_is_recorded_twice(cli, home, repo, client, how):
    cli("init", repo, how, "--client", client)
    play(home, repo, client)
    assert not spooled(home)


def test_claude_in_their_terminals_is_still_claude(cli, home, repo, monkeypatch):
    monkeypatch.setenv("CURSOR_VERSION", "2.4.0")
    monkeypatch.setenv("COPILOT_CLI", "1")
    assert (
        call(home, repo, json.dumps({"session_id": "s", "cwd": str(repo), "hook_event_name": "SessionStart"}))
        == ""
    )
    assert [one["client"] for one in cli("sessions", "--json").json] == ["claude"]
