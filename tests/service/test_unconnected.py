"""Only connected work is recorded: telemetry and transcripts, after a real `init`."""

import json
import subprocess
from pathlib import Path

import pytest

from support.connecting import git, make_repo
from support.recordings import otlp_logs, otlp_spans
from support.running import eventually
from turfwatch.schemas.delivery import Batch, Record
from turfwatch.service.unconnected import WAIT, TelemetryFilter

CLIENTS = ("--client", "claude", "--client", "codex", "--client", "gemini")


class Machine:
    """A server, a connected repository, and Claude's settings as `init` left them."""

    def __init__(self, cli, server, folder):
        self.cli, self.server = cli, server
        self.shop, self.private = make_repo(folder / "shop"), make_repo(folder / "private")
        self.init(self.shop)

    def init(self, repo, *options):
        assert self.cli("init", repo, "--yes", *CLIENTS, *options).status == 0
        self.settings = json.loads((Path.home() / ".claude/settings.json").read_text())
        self.token = self.settings["env"]["OTEL_EXPORTER_OTLP_HEADERS"].rpartition(" ")[2]

    def hook(self, session, folder):
        command = self.settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
        payload = {"session_id": session, "cwd": str(folder), "hook_event_name": "SessionStart"}
        subprocess.run(command, shell=True, input=json.dumps(payload).encode(), cwd=folder, check=True)

    def send(self, request, signal="logs", token=None):
        with self.server.client(token or self.token) as client:
            assert client.post(f"/v1/{signal}", json=request).raise_for_status().json() == {}

    def type(self, session, words, token=None, **more):
        prompt = {"event.name": "user_prompt", "session.id": session, "prompt": words, **more}
        self.send(otlp_logs("claude-code", prompt), token=token)

    def transcribe(self, session, folder, words):
        file = Path.home() / ".claude/projects" / folder.name / f"{session}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        row = {"type": "user", "sessionId": session, "cwd": str(folder), "message": {"content": words}}
        with file.open("a") as growing:
            growing.write(json.dumps(row) + "\n")
        return file

    def heard(self, source="otlp"):
        return [event["text"] for event in self.server.get("events", kind="message", source=source)]


@pytest.fixture
def machine(cli, server, tmp_path):
    return Machine(cli, server, tmp_path)


def test_another_projects_telemetry_is_dropped_until_init_everywhere(machine, home):
    for session, folder in (("s-private", machine.private), ("s-shop", machine.shop)):
        machine.hook(session, folder)
    machine.type("s-private", "my diary")
    codex = {"event.name": "codex.user_prompt", "conversation.id": "c", "prompt": "my diary"}
    machine.send(otlp_logs("codex_exec", codex))
    gemini = {"event.name": "gemini_cli.user_prompt", "session.id": "g", "prompt": "my diary"}
    machine.send(otlp_logs("gemini-cli", gemini))
    machine.type("s-shop", "raise the tax")
    machine.type("s-shop", "help with it", agent_id="a1")
    assert machine.heard() == ["raise the tax", "help with it"]
    assert not any(b"my diary" in file.read_bytes() for file in home.rglob("*") if file.is_file())

    machine.init(machine.shop, "--everywhere")
    machine.type("s-later", "my novel")
    assert "my novel" in machine.heard()


def test_telemetry_that_comes_first_waits_for_a_hook_or_a_transcript(machine, tmp_path):
    git(machine.shop, "worktree", "add", tmp_path / "tax")
    for session in ("hooked", "followed", "private"):
        machine.type(session, f"from {session}")
    assert machine.heard() == []
    machine.hook("hooked", tmp_path / "tax")
    machine.transcribe("followed", machine.shop, "hello")
    machine.transcribe("private", machine.private, "hello")
    eventually(lambda: sorted(machine.heard()) == ["from followed", "from hooked"])
    (early,) = (one for one in machine.server.get("events", source="otlp") if one["session"] == "hooked")
    assert early["observed_at"] < machine.server.get("events", source="hook")[0]["observed_at"]


def test_other_senders_are_stored_at_once(machine):
    machine.type("elsewhere", "on another host", token=machine.server.token("ingest"))
    event = {"kind": "message", "text": "from the SDK", "client": "claude", "session": "sdk"}
    machine.send(otlp_logs("sdk", {"turfwatch.event": json.dumps(event)}))
    machine.send(otlp_spans("my-app", {"name": "execute_tool ls", "session.id": "mine"}), "traces")
    assert machine.heard() == ["on another host", "from the SDK"]
    assert [call["tool"] for call in machine.server.get("calls")] == ["ls"]


def test_an_imported_session_is_not_thereby_connected(machine):
    assert machine.cli("import", machine.transcribe("old", machine.private, "imported")).status == 0
    machine.type("old", "resumed")
    assert machine.heard() == []


def test_after_uninstall_a_running_server_reads_no_more_of_that_repository(machine):
    machine.init(machine.private)
    sessions = (("s-private", machine.private), ("s-shop", machine.shop))

    def work(words, sessions):
        for session, folder in sessions:
            machine.hook(session, folder)
            machine.type(session, f"{words} {folder.name}")
            machine.transcribe(session, folder, f"{words} {folder.name}")
        eventually(lambda: f"{words} shop" in machine.heard("transcript"))

    work("before", sessions)
    eventually(lambda: "before private" in machine.heard("transcript"))
    assert machine.cli("uninstall", machine.private).status == 0
    work("after", [("s-new", machine.private), *sessions])
    for source in ("otlp", "transcript"):
        assert sorted(machine.heard(source)) == ["after shop", "before private", "before shop"]
    assert "s-new" not in json.dumps(machine.server.get("events"))


@pytest.mark.parametrize(("seconds", "stored"), [(WAIT / 1e6 - 10, 1), (WAIT / 1e6 + 10, 0)])
def test_what_nothing_vouches_for_is_forgotten(scenario, seconds, stored):
    event = {"kind": "message", "session": "s", "client": "codex", "seen_by": "otlp", "text": "hello"}
    waiting = TelemetryFilter(scenario.service)
    batch = Batch("otlp", [Record(event, scenario.now)], via={"token": "agent-clients"})
    assert waiting.admit(batch).records == []
    scenario.wait(seconds)
    waiting.release()
    start = {"kind": "session", "session": "s", "worktree": str(scenario.repo)}
    scenario.service.ingest(Batch("hook", [Record(start, scenario.now)]))
    waiting.release()
    assert len(scenario.get("events", source="otlp")) == stored
