"""Every test runs with a home of its own, and sees nothing of the agent or the git settings of whoever runs it."""

import io
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from support.running import INHERITED, Result, Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of a test's name: gzip puts the time in them, and parallel workers must agree on names."""
    return argname if isinstance(val, bytes) else None


def _isolate(patch, folder):
    for name in list(os.environ):
        if name.startswith(INHERITED) and not name.startswith("TURFWATCH_TEST_"):
            patch.delenv(name)
    patch.setenv("HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"))
    (folder / "user").mkdir()
    patch.setenv("HOME", str(folder / "user"))
    patch.setenv("TURFWATCH_HOME", str(folder / "turfwatch"))
    patch.setenv("TURFWATCH_SYSTEM_ROOT", str(folder / "system"))
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    patch.chdir(folder)


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory.mktemp("session"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """This test's $TURFWATCH_HOME. It does not exist until something makes it."""
    folder = tmp_path_factory.mktemp("homes")
    _isolate(monkeypatch, folder)
    return folder / "turfwatch"


@pytest.fixture
def scenario(tmp_path, home):
    """The scenario builder, on this test's home. The test fails if any analysis crashed."""
    from turfwatch.service.demo.scenario import Scenario

    with Scenario(tmp_path, home=home) as played:
        yield played
        assert not played.failures()


@pytest.fixture
def cli(request, monkeypatch, capfd):
    """`cli("alerts", "--json").json`: a command, run in this process. Beside `scenario`, it uses that service."""
    from turfwatch.cli.main import main
    from turfwatch.service import connection

    if "scenario" in request.fixturenames:
        service = request.getfixturevalue("scenario").service

        def scenario_client(home, role="operator", local=None):
            return connection.LocalClient(service, service.local_caller(local or connection.local_identity()))

        monkeypatch.setattr(connection, "find_server", scenario_client)

    def run(*args, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "argv", ["turfwatch", *map(str, args)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def serve(home):
    """`serve(*args)` starts a real server on this test's home."""
    started = []

    def start(*args, **options):
        started.append(Server(options.pop("home", home), *args, **options))
        return started[-1]

    yield start
    for one in started:
        one.stop()


@pytest.fixture
def server(serve):
    return serve()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("TURFWATCH_TEST_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nA test was skipped, and this run allows none.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def sessions(scenario, cli, tmp_path):
    """`sessions.play(user("push it"), sh("git push")).inbox()`: a client's transcript, imported."""
    from support.sessions import Sessions

    yield Sessions(cli, tmp_path)
    scenario.assert_rebuild_agrees()
