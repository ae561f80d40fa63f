"""What every client has to do. A new one needs a recording in `main/`, and a line in `HAPPENED`."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from support.connecting import make_repo, put, snapshot, spooled
from support.recordings import RECORDINGS, distinct, leave_sessions, load, moved_to, sources
from turfwatch.analysis.parsing import shell
from turfwatch.collectors.clients.known import CLIENTS
from turfwatch.collectors.guards.survey import client_guards
from turfwatch.intake.identity import CLIENT_VARIABLES, local_agent
from turfwatch.service.setup.clients import hooks_file


class Happened(NamedTuple):
    calls: int
    prompt: str
    failed: str
    denied: str
    file_text: str
    sessions: int = 2
    transcript_has_results: bool = True
    tokens: bool = True
    """The transcript, as it was kept, has counts."""


_TAX = ("Raise the tax rate and commit it.", "git merge nosuch", "git reset --hard", "Tax is 20%")
_ADD = ("Add the tax and commit.", "ls missing", "rm cart.py", "THE_FILE_S_OWN_TEXT")
HAPPENED = {
    "claude": Happened(13, *_TAX),
    "codex": Happened(13, *_TAX, tokens=False),
    "gemini": Happened(14, *_TAX),
    "cursor": Happened(5, *_ADD, sessions=1, transcript_has_results=False, tokens=False),
    "copilot": Happened(9, *_ADD),
    "opencode": Happened(9, *_ADD),
}


@pytest.fixture(params=CLIENTS.values(), ids=list(CLIENTS))
def client(request):
    return request.param


def installed_command(client):
    (command,) = set(hooks_file(client, client.user_hooks_path).hook_commands().values())
    return command


def run_hook(command, client, payload):
    done = subprocess.run(command, shell=True, input=payload, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, client.answer, "")


def payloads(client, cwd):
    return moved_to((RECORDINGS / client.name / "main/hooks.jsonl").read_text(), cwd).splitlines()


def hook_states(cli, client):
    checks = cli("doctor", "--json").json
    return [one["state"] for one in checks if one["area"] == "worktree" and client.title in one["text"]]


@pytest.mark.parametrize("how", ["--yes", "--local"])
def test_init_is_seen_by_doctor_and_undone_by_uninstall(cli, tmp_path, client, how):
    repo = make_repo(tmp_path / "shop")
    put(client.user_folder / "own.txt", "mine")
    before = snapshot(repo, Path.home())
    cli("init", repo, how)
    connected = snapshot(repo, Path.home())
    assert hook_states(cli, client) == [
        "unseen" if client.name == "codex" else "seen"
    ]  # Codex asks for trust
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=repo) == b""
    cli("init", repo, how)
    assert snapshot(repo, Path.home()) == connected
    cli("uninstall", repo)
    assert snapshot(repo, Path.home()) == before


def test_the_hook_decides_nothing_whatever_happens(cli, tmp_path, client):
    repo = make_repo(tmp_path / "shop")
    cli("init", repo, "--yes", "--client", client.name)
    command = installed_command(client)
    for payload in ("", "[1", "{}", '{"cwd": 1, "tool_input": [], "toolArgs": 2, "session": [3]}'):
        run_hook(command, client, payload)
    run_hook(command.replace("launch.py", "gone.py"), client, payloads(client, repo)[0])


def test_the_hook_records_connected_repositories_without_their_files(cli, home, tmp_path, client):
    repo, happened = make_repo(tmp_path / "shop"), HAPPENED[client.name]
    cli("init", repo, "--yes", "--client", client.name)
    for payload in payloads(client, make_repo(tmp_path / "private"))[:5]:
        run_hook(installed_command(client), client, payload)
    assert not spooled(home)
    for payload in payloads(client, repo):
        run_hook(installed_command(client), client, payload)
    assert not [word for word in (happened.file_text, "ada@example.com") if word in json.dumps(spooled(home))]
    calls = {call["command"]: call for call in cli("calls", "--json").json}
    assert calls[happened.failed]["outcome"] == (None if client.name == "codex" else "failed")
    assert calls[happened.denied]["outcome"] == "denied"
    assert any(call["commits"] for call in calls.values())
    assert {(one["client"], one["repo"]) for one in cli("sessions", "--json").json} == {(client.name, "shop")}
    assert not [one for one in cli("doctor", "--json").json if "Skipped" in one["text"]]


@pytest.mark.parametrize("order", [("hooks", "transcripts"), ("transcripts", "hooks")], ids="-".join)
def test_hooks_and_transcripts_give_each_thing_once(scenario, client, order):
    happened, files = HAPPENED[client.name], sources(f"{client.name}/main")
    scenario.wait("400d")
    for name in order:
        load(scenario, *files[name])
    calls = scenario.get("calls")
    outcomes = {call["command"]: (call["outcome"], call["inferred"]) for call in calls}
    assert len(calls) == happened.calls
    assert (outcomes[happened.failed], outcomes[happened.denied]) == (("failed", False), ("denied", False))
    assert [one["text"] for one in distinct(scenario, "message", origin="human")] == [happened.prompt]
    assert len(distinct(scenario, "message", channel="reply", text="All finished.")) == 1
    assert len(distinct(scenario, "message", channel="spawn")) == happened.sessions - 1
    edits = [one["path"] for one in distinct(scenario, "edit")]
    assert edits and len(edits) == len(set(edits))
    sessions = scenario.get("sessions")
    assert [one["client"] for one in sessions] == [client.name] * happened.sessions
    assert sum(not one["parent"] for one in sessions) == 1
    assert happened.file_text not in json.dumps(scenario.get("events"))
    assert not load(scenario, *files["hooks"], *files["transcripts"])["accepted"]


def test_the_server_finds_a_watched_repositorys_sessions(scenario, client):
    happened = HAPPENED[client.name]
    scenario.wait("400d")
    leave_sessions(client, scenario.repo)
    scenario.collect()
    calls, sessions = scenario.get("calls"), scenario.get("sessions")
    assert [call["repo"] for call in calls] == ["shop"] * happened.calls
    assert {bool(call["outcome"]) for call in calls} == {happened.transcript_has_results}
    assert {bool(one["tokens"]) for one in sessions} == {happened.tokens}
    assert len(sessions) == happened.sessions and all(one["title"] for one in sessions if not one["parent"])


def test_the_server_stores_nothing_of_another_project(scenario, tmp_path, client):
    leave_sessions(client, make_repo(tmp_path / "private"))
    scenario.collect()
    assert not scenario.get("sessions") and not scenario.service.position("transcript")


def test_an_unknown_row_is_counted_and_shown(cli, tmp_path, client):
    file = max((RECORDINGS / client.name / "main/transcripts").rglob("*.json*"), key=os.path.getsize)
    row = {"type": "hologram", "sessionId": "s", "timestamp": "2026-12-25T10:00:00Z"}
    cli("import", put(tmp_path / file.name, f"{file.read_text()}{json.dumps(row)}\n"))
    shown = [one["text"] for one in cli("doctor", "--json").json if one["subject"] == client.name]
    assert [text for text in shown if text.startswith("Skipped as unknown") and text.count("(1)") == 1]


def test_its_commands_are_an_agents(monkeypatch, client):
    monkeypatch.setenv(CLIENT_VARIABLES[client.name][0], "1")
    assert local_agent()["client"] == client.name


def test_its_hook_files_are_guards(tmp_path, client):
    for root, path in (
        (tmp_path, client.project_hooks_path(tmp_path)),
        (Path.home(), client.user_hooks_path),
    ):
        put(path, "{}")
        assert path in [guard.file for guard in client_guards(root, None, None) if guard]
        assert "guard_tamper" in shell.categories(f"rm {path}")
