"""A collector on another host: its buffer, its clock, and delivery over HTTP and NATS."""

import json
import os
import subprocess
from contextlib import closing

import orjson
import pytest

from support.brokers import Nats
from support.hosts import skewed
from support.running import TURFWATCH, eventually
from turfwatch.collectors.brokers.nats_link import NatsLink
from turfwatch.collectors.remote.clock import Offset, measure
from turfwatch.collectors.remote.forwarder import Forwarder
from turfwatch.collectors.remote.outbox import PIECE, Outbox
from turfwatch.collectors.runner import poll_once
from turfwatch.intake import spool
from turfwatch.schemas.delivery import Batch, Record, Reject
from turfwatch.schemas.errors import Unavailable
from turfwatch.schemas.times import MINUTE, SECOND, iso
from turfwatch.service.caller import Caller
from turfwatch.service.sources import all_collectors


class Host:
    """A buffer and its forwarder, with a clock of its own and a link that a test can cut."""

    def __init__(self, scenario, name, skew=0, limit=10**7, link=None):
        self.scenario, self.skew, self.cut, self.deaf = scenario, skew, False, False
        self.outbox = Outbox(scenario.root / f"{name}.sqlite", limit, self.clock)
        self.forwarder = Forwarder(self.outbox, link or self, name, self.clock)

    def clock(self):
        return self.scenario.now + self.skew

    def time(self):
        return self._call("GET", "hosts/clock", {})

    def send(self, parcel):
        self._call("POST", "hosts/parcels", orjson.loads(orjson.dumps({"parcel": parcel})))
        if self.deaf:
            raise Unavailable("The answer was lost.")

    def _call(self, method, name, params):
        if self.cut:
            raise Unavailable("No route.")
        return self.scenario.service.call(Caller("collector", "hosts"), method, name, params)

    def see(self, kind, position=None, **fields):
        record = Record({"kind": kind, "time": iso(self.clock()), **fields}, self.clock())
        self.outbox.ingest(Batch("hook", [record], position=position or {}))

    def deliver(self):
        while self.forwarder.deliver():
            pass


def test_the_quickest_round_trip_gives_the_offset():
    ours, theirs = iter([0, 100, 200, 210, 300, 900]), iter([5090, 5205, 5310])
    assert measure(lambda: next(ours), lambda: next(theirs)) == Offset(5000, 5)
    assert Offset(5000, 5).settled() == Offset(0, 5005) and Offset(SECOND, 5).settled() == Offset(SECOND, 5)


@pytest.mark.parametrize("skew", [5 * MINUTE, -5 * MINUTE])
def test_the_first_claim_wins_although_it_arrives_last_and_a_clock_is_five_minutes_wrong(scenario, skew):
    first, second = Host(scenario, "a", skew=max(skew, 0)), Host(scenario, "b", skew=min(skew, 0))
    first.cut = True
    first.see("territory", agent="ada", paths=["billing/**"])
    scenario.wait(10)
    second.see("territory", agent="bo", paths=["billing/**"])
    second.deliver()
    with pytest.raises(Unavailable):
        first.deliver()
    scenario.wait("1h")
    first.cut = False
    first.deliver()
    (dispute,) = scenario.get("disputes")
    assert (dispute["ruling"]["holder"], dispute["ruling"]["basis"], dispute["ruling"]["margin_seconds"]) == (
        "ada",
        "observed",
        10,
    )
    claims = scenario.get("events", kind="territory")
    assert [(one["source"], one["time"] == one["observed_at"]) for one in claims] == [
        ("hook@b", True),
        ("hook@a", True),
    ]
    assert not scenario.findings().keys() - {dispute["id"]}


def test_a_clock_that_was_set_while_events_waited_leaves_the_ruling_undecided(scenario):
    first, second = Host(scenario, "a", skew=5 * MINUTE), Host(scenario, "b")
    first.deliver()
    first.see("territory", agent="ada", paths=["billing/**"])
    scenario.wait(10)
    second.see("territory", agent="bo", paths=["billing/**"])
    scenario.wait("10m")
    first.skew = 0
    first.deliver()
    second.deliver()
    assert [dispute["ruling"]["basis"] for dispute in scenario.get("disputes")] == ["undecided"]


def test_a_lost_answer_and_a_restart_double_nothing(scenario):
    host = Host(scenario, "a")
    for _ in range(2):
        host.see("message", text="same", position={"file": {"offset": 7}, "gone": 1})
    host.outbox.ingest(Batch("hook", position={"gone": None}))
    host.deaf = True
    with pytest.raises(Unavailable):
        host.deliver()
    host.outbox.close()
    host = Host(scenario, "a")
    assert host.outbox.size and host.outbox.position("hook") == {"file": {"offset": 7}}
    host.deliver()
    assert scenario.get("events/count", kind="message") == 2 and host.outbox.size == 0


def test_a_forwarder_waits_as_long_as_a_busy_server_asks(scenario, monkeypatch):
    def refuse(parcel):
        raise busy

    def wait(seconds):
        waits.append(seconds)
        host.forwarder._stopping.set()

    host, busy, waits = Host(scenario, "a"), Unavailable("Busy."), []
    busy.retry_after, host.send, host.close = 30, refuse, lambda: None
    monkeypatch.setattr(host.forwarder._stopping, "wait", wait)
    host.see("message", text="hello")
    host.forwarder.run()
    assert 30 <= waits[0] < 31 and host.outbox.size


def test_a_full_buffer_refuses_and_records_the_gap(scenario):
    host = Host(scenario, "a", limit=1000)
    host.see("message", text="x" * 700, position={"line": 1})
    for _ in range(3):
        with pytest.raises(Unavailable, match="buffer is full"):
            host.see("message", text="y" * 700, position={"line": 2})
    assert host.outbox.position("hook") == {"line": 1}
    host.deliver()
    host.see("message", text="y" * 700)
    host.deliver()
    assert [event["text"][0] for event in scenario.get("events", kind="message")] == ["x", "y"]
    (gap,) = scenario.get("events", kind="coverage")
    assert (gap["collector"], gap["state"]) == ("hook@a", "gap")
    assert [alert["rule"] for alert in scenario.get("alerts")] == ["collector_silent"]


def test_the_buffer_holds_no_secret_and_no_bad_record_blocks_it(scenario):
    host, secret, deep = Host(scenario, "a"), "ghp_" + "a1B2" * 9, []
    for _ in range(253):
        deep = [deep]
    events = [
        {"kind": "message", "text": text} for text in (secret, "half \ud83d", deep, "z" * PIECE, "z" * PIECE)
    ]
    host.outbox.ingest(
        Batch("bus", [Record(event) for event in events], rejects=[Reject("line 9", "bad", secret)])
    )
    assert not any(secret.encode() in file.read_bytes() for file in scenario.root.glob("a.sqlite*"))
    host.deliver()
    assert scenario.get("events/count", kind="message") == 4 and len(scenario.get("quarantine")) == 2


def test_through_nats_only_a_bus_for_collectors_takes_deliveries_and_too_large_is_a_gap(scenario, tmp_path):
    broker = Nats(tmp_path / "broker")
    url = f"nats://127.0.0.1:{broker.port}"
    try:
        with closing(NatsLink(url, None, None)) as link:
            host = Host(scenario, "a.example", skew=5 * MINUTE, link=link)
            host.see("message", text="hello")
            host.see("message", text=os.urandom(1_500_000).hex())
            host.deliver()
        scenario.configure(f'[[buses]]\nsource = "{url}"\nstream = "TURFWATCH"\nconsumer = "plain"')
        eventually(lambda: scenario.collect() or scenario.get("quarantine"))
        assert "collectors = true" in scenario.get("quarantine")[0]["cause"] and not scenario.get(
            "events", kind="message"
        )
        scenario.configure(f'[[buses]]\nsource = "{url}"\ncollectors = true')
        (gap,) = eventually(lambda: scenario.collect() or scenario.get("events", kind="coverage"))
        assert "max_payload" in gap["error"]
        (event,) = scenario.get("events", kind="message")
        assert event["source"] == "hook@a.example" and event["via"]["offset"] < -4 * MINUTE
    finally:
        broker.stop(kill=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--to", "ftp://server"], "https://host:7318"),
        (["--to", "https://127.0.0.1:9"], "token create --role collector"),
    ],
)
def test_collect_says_what_it_needs(cli, monkeypatch, arguments, words):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    result = cli("collect", *arguments)
    assert result.status == 2 and words in result.err


def test_collect_delivers_its_spool_and_heartbeats_to_a_real_server(server, tmp_path):
    host = tmp_path / "host"
    host.mkdir()
    (host / "token").write_text(server.token("collector") + "\n")
    (host / "config.toml").write_text('[hosts]\nname = "web1"\ntoken_file = "token"\nheartbeat = "1s"')
    spool.write(str(host), {"type": "event", "event": {"kind": "message", "text": "hi"}})
    command = [*skewed(300), "collect", "--to", server.url]
    with subprocess.Popen(
        command, env={**os.environ, "TURFWATCH_HOME": str(host)}, stderr=subprocess.PIPE
    ) as collector:
        try:
            eventually(lambda: '"alive"' in json.dumps(server.get("events", source="service@web1")))
        finally:
            collector.terminate()
        assert b"clock is off by" in collector.communicate()[1] and collector.returncode == 0
    states = [
        one["state"] for one in server.get("events", kind="coverage") if one["collector"] == "hook@web1"
    ]
    assert (states[0], states[-1]) == ("up", "down")
    (event,) = server.get("events", kind="message")
    assert abs(event["via"]["offset"] + 5 * MINUTE) <= event["via"]["slack"] + SECOND


def test_a_commit_that_two_hosts_report_is_one_commit(scenario):
    scenario.live = False
    scenario.commit("ada", "Raise tax", {"cart.py": "TAX = 0.2\n"})
    hosts = [Host(scenario, name) for name in "ab"]
    for host in hosts:
        for _ in range(2):
            for collector in all_collectors(scenario.service.setup()):
                with closing(collector):
                    collector.resume(host.outbox.position(collector.source))
                    poll_once(collector, host.outbox, live=False)
        host.deliver()
    reports = [event["source"] for event in scenario.get("events", kind="commit", words="Raise tax")]
    assert reports == ["git:shop@a", "git:shop@b"]
    (commit,) = [one for one in scenario.get("commits") if one["subject"] == "Raise tax"]
    assert commit["attribution"]["agent"] == "ada"
    assert not scenario.get("disputes") and not scenario.get("alerts")


def test_plain_collect_waits_for_its_own_homes_server(home, serve, tmp_path):
    home.mkdir()
    (tmp_path / "bus.jsonl").write_text('{"kind": "message", "text": "hi"}\n')
    (home / "config.toml").write_text(f'[[buses]]\nsource = "{tmp_path}/bus.jsonl"')
    with subprocess.Popen([*TURFWATCH, "collect"]) as collector:
        try:
            server = serve("--no-collect")
            (event,) = eventually(lambda: server.get("events", kind="message"))
        finally:
            collector.terminate()
    assert event["source"] == f"bus:{tmp_path}/bus.jsonl" and collector.returncode == 0
