"""No all-clear for a time or a place that was not watched, and `status`, `doctor` and reports agree on it."""

import json
import signal
from contextlib import closing

import pytest

from support.alerts import call
from support.connecting import make_repo
from support.running import eventually
from turfwatch.collectors.runner import Runner
from turfwatch.schemas import times
from turfwatch.schemas.times import parse_time
from turfwatch.service.caller import Caller
from turfwatch.service.core import Service
from turfwatch.service.sources import all_collectors


@pytest.fixture
def watching(home):
    """Real collectors in this process, on a clock that a test can move on."""
    ahead = [0]
    with closing(Service(home, clock=lambda: times.now() + ahead[0])) as service:

        def setup():
            service.refresh_config()
            return service.setup()

        def get(name, **params):
            return service.call(Caller("operator", "dev", timeout=20), "GET", name, params)

        service.analyst.follow()
        service.runner = Runner(setup, all_collectors, service, 10 * times.MINUTE)
        service.runner.start()
        service.get, service.ahead = get, ahead
        eventually(lambda: states(service).get("hook") == "live")
        yield service
        service.runner.stop()


def states(service):
    return {one.source: one.state for one in service.get("health").sources}


def follow(home, bus):
    (home / "config.toml").write_text(f'[[buses]]\nsource = "{bus}"\n')


def test_a_week_that_was_watched_for_a_minute_with_no_hook_is_no_all_clear(cli, serve, tmp_path):
    old = call("git commit --no-verify") | {"time": times.iso(times.now() - 20 * times.DAY)}
    (file := tmp_path / "old.jsonl").write_text(json.dumps(old))
    serve(repo := make_repo(tmp_path / "shop"))
    eventually(lambda: "git" in cli("status", "--json").json["health"]["summary"])
    report = cli("report", "--since", "7d", "--format", "json").json
    assert (report["watched"], report["headline"]) == (
        0,
        "No all-clear: agents were watched for none of this period.",
    )
    assert "hook" not in report["coverage"]["summary"]
    assert report["coverage"]["blind"][0]["start"] == report["since"]
    for said in (cli("status").out, cli("doctor").out, cli("report", "--format", "md").out):
        assert "not started yet" in said and "It is not connected" in said

    cli("init", repo, "--local", "--client", "claude")
    assert 0 < cli("report", "--since", "1h", "--format", "json").json["watched"] < 0.1
    cli("import", file)
    (decision,) = cli("report", "--since", "7d", "--format", "json").json["decisions"]
    assert (decision["label"], decision["severity"]) == ("hook_bypass", "high")


def test_sleep_is_a_blind_period_and_what_happened_in_it_was_not_seen_live(watching, home, tmp_path):
    (bus := tmp_path / "bus.jsonl").touch()
    follow(home, bus)
    eventually(lambda: states(watching).get(f"bus:{bus}") == "live")
    began = watching.clock()
    watching.ahead[0] += 3 * times.MINUTE
    bus.write_text('{"kind": "message", "agent": "ada", "text": "in the night"}\n')
    (message,) = eventually(lambda: watching.get("events", kind=["message"]))
    assert message["observed_at"] is None
    eventually(lambda: set(states(watching).values()) == {"live"})

    def once_all_ended():
        health = watching.get("health", since=times.iso(began))
        return all(one.end for one in health.blind if one.cause == "asleep or suspended") and health

    health = eventually(once_all_ended)  # a source is live a moment before that is stored
    # Sources wake one by one, and those that woke far apart are listed apart.
    (period,) = [one for one in health.blind if f"bus:{bus}" in one.sources]
    assert period.cause == "asleep or suspended" and period.end - period.start >= 3 * times.MINUTE
    assert health.watched < 0.5


def test_a_bus_is_blind_while_its_file_is_missing_and_not_once_it_is_taken_out(watching, home, tmp_path):
    follow(home, bus := tmp_path / "bus.jsonl")
    (problem,) = eventually(lambda: watching.get("health").problems)
    assert f"There is no file {bus}" in problem
    assert problem in [check.text for check in watching.get("doctor") if check.state == "broken"]
    bus.write_text('{"kind": "message", "agent": "ada", "text": "first"}\n')
    assert eventually(lambda: watching.get("events", kind=["message"]))[0]["observed_at"]
    eventually(lambda: not watching.get("health").problems)
    bus.unlink()
    eventually(lambda: states(watching)[f"bus:{bus}"] == "failed")

    (home / "config.toml").write_text("# no bus\n")
    eventually(
        lambda: states(watching)[f"bus:{bus}"] == "received" and not watching.runner.worker(f"bus:{bus}")
    )
    watching.ahead[0] += 10 * times.SECOND
    health = watching.get("health")
    assert not health.problems and all(period.end for period in health.blind)


def test_a_suspended_or_killed_server_is_named_at_once(cli, server):
    eventually(lambda: any(one["state"] == "live" for one in server.get("health")["sources"]))
    server.process.send_signal(signal.SIGSTOP)
    stopped = cli("status")
    assert stopped.status and "The server is suspended" in stopped.err
    server.kill()
    assert cli("status", "--json").json["health"]["blind"][-1]["end"] is None


def test_the_time_that_a_restore_takes_out_of_the_log_is_blind(scenario, cli, tmp_path):
    cli("backup", tmp_path / "old.tar")
    scenario.wait("3h")
    cli("restore", tmp_path / "old.tar")
    (period,) = cli("status", "--json").json["health"]["blind"]
    assert period["summary"] == "the log: not watched for 3 hours (a backup was restored)."


def test_after_a_crash_the_blind_period_starts_at_the_crash(serve, cli):
    server = serve()
    (pulse,) = eventually(lambda: list(server.home.glob("watching-*.json")))
    began = pulse.stat().st_mtime
    eventually(lambda: pulse.stat().st_mtime > began + 2)
    server.kill()
    killed = pulse.stat().st_mtime_ns // 1000
    gaps = eventually(
        lambda: [one for one in cli("status", "--json").json["health"]["blind"] if not one["end"]]
    )
    assert {parse_time(one["start"]) for one in gaps} == {killed}
