"""The hardened set-up of docs/deployment.md, with an agent that really is another user."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import turfwatch
from support.needs import program
from support.running import eventually

AGENT, OTHER_AGENT = 61001, 61002
DEPLOY = Path(turfwatch.__file__).parent / "docs" / "deploy"


@pytest.fixture
def machine(monkeypatch):
    """A root that all can enter, with the folders that the tmpfiles entry makes, and a copy of the hook."""
    if os.geteuid():
        pytest.skip("acting as another user needs root")
    with tempfile.TemporaryDirectory() as name:
        (root := Path(name)).chmod(0o755)
        for line in (DEPLOY / "turfwatch.tmpfiles.conf").read_text().splitlines():
            _, path, mode, *_ = line.split()
            (folder := root / path[1:]).mkdir(parents=True)
            folder.chmod(int(mode, 8))
        for setting in next(
            line for line in (DEPLOY / "turfwatch.service").read_text().splitlines() if "Environment=" in line
        )[12:].split():
            monkeypatch.setenv(setting.split("=")[0], f"{root}{setting.split('=')[1]}")
        shutil.copytree(Path(turfwatch.__file__).parent / "intake", root / "turfwatch" / "intake")
        yield root


def as_user(user, *command, stdin=""):
    return subprocess.run(
        command,
        user=user,
        group=user,
        extra_groups=[],
        cwd="/",
        env={},
        input=stdin,
        text=True,
        capture_output=True,
    )


def test_an_agents_user_can_add_to_the_spool_and_nothing_else(machine, serve):
    home, spool = Path(os.environ["TURFWATCH_HOME"]), Path(os.environ["TURFWATCH_SPOOL"])
    payload = '{"session_id": "s1", "cwd": "/", "hook_event_name": "UserPromptSubmit", "prompt": "Raise the tax rate."}'
    as_user(
        AGENT,
        program("/usr/bin/python3"),
        "-I",
        "-S",
        machine / "turfwatch/intake/launch.py",
        spool,
        "claude",
        stdin=payload,
    )
    (record,) = spool.glob("*.jsonl")
    assert as_user(OTHER_AGENT, "rm", "-f", record).returncode != 0

    server = serve(home=home)

    assert eventually(lambda: server.get("events", kind="message"))[0]["text"] == "Raise the tax rate."
    for private in ("keys/ledger.json", "server.json", "ledger.duckdb", "config.toml"):
        assert "Permission denied" in as_user(AGENT, "cat", home / private).stderr
        assert "Permission denied" in as_user(AGENT, "touch", home / private).stderr
    assert "Permission denied" in as_user(AGENT, "ls", spool).stderr
    assert "Permission denied" in as_user(AGENT, "mv", home, machine / "moved").stderr
    server.stop()
