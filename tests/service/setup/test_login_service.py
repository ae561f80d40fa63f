"""`service`, against stand-ins for systemctl and launchctl that note what they are asked."""

import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.running import eventually

_MANAGER = """#!/bin/sh
echo "$*" >> "$0.log"
case "$*" in
    *restart*|bootstrap*) touch "$0.on" ;;
    *disable*|bootout*) rm -f "$0.on" ;;
    *is-active*|print*) test -e "$0.on" ;;
esac
"""


@pytest.fixture
def managers(tmp_path, monkeypatch):
    for name in ("systemctl", "launchctl"):
        (tmp_path / name).write_text(_MANAGER)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return tmp_path


def test_the_unit_starts_a_server_on_this_home(cli, managers, monkeypatch):
    home = managers / 'a "home" 100%'
    monkeypatch.setenv("TURFWATCH_HOME", str(home))
    state = cli("service", "install", "--json").json
    assert (state["installed"], state["active"]) == (True, True)
    assert Path(state["file"]) == Path.home() / ".config/systemd/user/turfwatch.service"
    assert "--user enable turfwatch.service" in (managers / "systemctl.log").read_text()

    lines = [line.replace("%%", "%").partition("=") for line in Path(state["file"]).read_text().splitlines()]
    (command,) = (shlex.split(value) for key, _, value in lines if key == "ExecStart")
    variables = dict(shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment")
    (home / "config.toml").write_text("[server]\nport = 0\n")
    with subprocess.Popen(
        command, env=variables | {"HOME": os.environ["HOME"]}, cwd="/", stdout=subprocess.DEVNULL
    ) as server:
        try:
            assert eventually(lambda: cli("service", "status", "--json").json["url"]).startswith(
                "http://127.0.0.1:"
            )
        finally:
            server.terminate()

    assert "not installed" in cli("service", "uninstall").out
    assert not Path(state["file"]).exists() and not (managers / "systemctl.on").exists()


def test_launchd(cli, managers, monkeypatch, home):
    from turfwatch.cli import service
    from turfwatch.service.setup.login_service import Launchd

    monkeypatch.setattr(service, "manager", Launchd)
    agent = plistlib.loads(Path(cli("service", "install", "--json").json["file"]).read_bytes())
    assert agent["ProgramArguments"][0] == sys.executable and agent["EnvironmentVariables"][
        "TURFWATCH_HOME"
    ] == str(home)
    assert cli("service", "uninstall", "--json").json["installed"] is False


def test_a_manager_that_refuses_is_named(cli, managers):
    (managers / "systemctl").write_text("#!/bin/sh\necho 'Failed to connect to bus' >&2; exit 1")
    result = cli("service", "install")
    assert result.status == 1 and "Failed to connect to bus" in result.err


def test_a_unit_of_the_users_own_is_left_alone(cli, managers):
    unit = Path.home() / ".config/systemd/user/turfwatch.service"
    unit.parent.mkdir(parents=True)
    unit.write_text("[Service]\n")
    assert "move it away" in cli("service", "install").err
    cli("service", "uninstall")
    assert unit.read_text() == "[Service]\n"


def test_an_agent_cannot_remove_it(cli, managers, monkeypatch):
    file = Path(cli("service", "install", "--json").json["file"])
    monkeypatch.setenv("TURFWATCH_AGENT", "bo")
    assert cli("service", "uninstall").status == 1 and file.exists()
