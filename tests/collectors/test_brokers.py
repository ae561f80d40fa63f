"""NATS JetStream and Redis Streams, against real brokers."""

import json
import random
import shutil
import time
from contextlib import closing, suppress

import pytest

from support.brokers import Nats, Redis, free_port
from support.hosts import self_signed
from support.running import eventually
from turfwatch.collectors.brokers import jetstream, redis_streams
from turfwatch.collectors.brokers.nats_link import NatsLink
from turfwatch.collectors.brokers.sources import collectors
from turfwatch.collectors.runner import poll_once
from turfwatch.ledger.reader import Selection
from turfwatch.schemas import times
from turfwatch.schemas.errors import TooLarge, TurfwatchError, Unavailable
from turfwatch.service.core import Service

BOTH = pytest.mark.parametrize("broker", [Nats, Redis], indirect=True)
NATS, REDIS = (pytest.mark.parametrize("broker", [kind], indirect=True) for kind in (Nats, Redis))


@pytest.fixture
def broker(request, tmp_path):
    started = request.param(tmp_path / "broker")
    started.make()
    yield started
    started.stop(kill=True)


class Reader:
    """A service and its bus collector, built anew after each failure as the runner would."""

    def __init__(self, home, source, settings="", clock=times.now):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(f'[[buses]]\nsource = "{source}"\n{settings}')
        self.service, self.collector = Service(home, clock), None

    def fresh(self):
        self.drop()
        (self.collector,) = collectors(self.service.setup())
        self.collector.resume(self.service.position(self.collector.source))
        return self.collector

    def drop(self):
        if self.collector:
            self.collector.close()
        self.collector = None

    def poll(self):
        try:
            return poll_once(self.collector or self.fresh(), self.service, live=True)
        except TurfwatchError:
            self.drop()
            raise

    def entries(self, kind="message"):
        return self.service.ledger.read.select(Selection([kind]), None)

    def texts(self, count):
        def enough():
            with suppress(Unavailable):
                self.poll()
            return len(self.entries()) >= count

        eventually(enough)
        return [entry.body["text"] for entry in self.entries()]

    def close(self):
        self.drop()
        self.service.close()


@pytest.fixture
def reader(broker, home):
    with closing(Reader(home, broker.url)) as opened:
        yield opened


def said(*texts):
    return [
        json.dumps({"kind": "message", "text": str(text), "time": "2001-01-01T00:00:00Z"}) for text in texts
    ]


@BOTH
def test_a_message_is_observed_when_the_broker_got_it_however_late_it_is_read(broker, home):
    before = times.now() - 1000
    broker.publish(*said("same", "same"), "{broken", "\n".join(said("a", "b")))
    after = times.now()
    with closing(Reader(home, broker.url)) as reader:
        assert reader.texts(4) == ["same", "same", "a", "b"]
        assert all(before <= entry.observed_at <= after for entry in reader.entries())
        assert ["not valid JSON" in bad["cause"] for bad in reader.service.ledger.quarantine.latest(9)] == [
            True
        ]
    eventually(lambda: broker.unacknowledged() == 0)


@BOTH
def test_a_brokers_wrong_clock_is_corrected(broker, home):
    with closing(Reader(home, broker.url, clock=lambda: times.now() + 5 * times.MINUTE)) as reader:
        broker.publish(*said(1))
        reader.texts(1)
        (entry,) = reader.entries()
        assert 0 < entry.recorded_at - entry.observed_at + entry.via["slack"] < times.MINUTE


@BOTH
def test_a_crash_before_or_after_the_commit_loses_and_doubles_nothing(broker, reader):
    broker.publish(*said(0, 1))
    next(reader.fresh().poll(live=True))  # delivered, never stored
    assert broker.unacknowledged() == 2
    broker.publish(*said(2))
    reader.service.ingest(next(reader.fresh().poll(live=True)))  # stored, never acknowledged
    reader.drop()
    broker.publish(*said(3))
    assert reader.texts(4) == ["0", "1", "2", "3"]


@BOTH
def test_a_broker_restart_loses_and_doubles_nothing(broker, reader):
    broker.publish(*said(*range(5)))
    reader.texts(5)
    broker.publish(*said(*range(5, 10)))
    broker.stop()
    with pytest.raises(Unavailable, match=str(broker.port)):
        eventually(lambda: not reader.poll())
    broker.start()
    broker.publish(*said(10))
    assert reader.texts(11) == list(map(str, range(11)))
    assert not reader.entries("coverage")


@BOTH
def test_a_stream_that_was_made_anew_is_read_from_its_start(broker, reader):
    broker.publish(*said(0, 1))
    reader.texts(2)
    reader.drop()
    broker.wipe()
    broker.publish(*said(2, 3, 4))
    assert reader.texts(5) == list("01234")


@BOTH
@pytest.mark.parametrize("more", [1, 2, 3])
def test_a_broker_that_lost_its_newest_messages_and_got_others_is_read_whole(broker, reader, tmp_path, more):
    broker.publish(*said(0, 1))
    reader.texts(2)
    reader.drop()
    broker.stop()
    shutil.copytree(broker.folder, tmp_path / "earlier")
    broker.start()
    broker.publish(*said(2, 3))
    reader.texts(4)
    reader.drop()
    broker.stop()
    shutil.rmtree(broker.folder)
    shutil.copytree(tmp_path / "earlier", broker.folder)
    broker.start()
    broker.publish(*said(*range(4, 4 + more)))
    assert reader.texts(4 + more) == list(map(str, range(4 + more)))


@BOTH
def test_a_new_home_reads_what_another_had_acknowledged(broker, reader, tmp_path):
    broker.publish(*said(0))
    reader.texts(1)
    reader.drop()
    with closing(Reader(tmp_path / "restored", broker.url)) as restored:
        assert restored.texts(1) == ["0"]


@BOTH
def test_messages_that_the_broker_dropped_unread_are_a_recorded_gap(broker, reader):
    broker.publish(*said(0))
    reader.texts(1)
    reader.drop()
    broker.publish(*said(1, 2, 3, 4))
    broker.keep_last(1)
    assert reader.texts(2) == ["0", "4"]
    (gap,) = [entry.body for entry in reader.entries("coverage") if entry.body["state"] == "gap"]
    assert "3 messages" in gap["error"] and gap["collector"] == f"bus:{broker.url}"


@NATS
def test_a_message_with_a_status_header_is_a_message(broker, reader):
    broker.publish(*said(0), headers={"Status": "done"})
    broker.publish(*said(1), headers={"Status": "404"})
    broker.publish(*said(2))
    assert reader.texts(3) == list("012")


@BOTH
def test_large_messages_are_taken_a_few_at_a_time(broker, reader, monkeypatch):
    for module in (jetstream, redis_streams):
        monkeypatch.setattr(module, "BATCH_BYTES", 50_000)
    texts = [f"{n} " + "word " * 2000 for n in range(30)]
    broker.publish(*said(*texts))
    assert [reader.poll().accepted for _ in range(2)][1] <= 5
    assert [text.split()[0] for text in reader.texts(30)] == list(map(str, range(30)))


@BOTH
def test_a_stream_that_is_made_anew_under_a_reader_is_followed(broker, reader):
    broker.publish(*said(0, 1, 2))
    reader.texts(3)
    broker.wipe()
    broker.publish(*said(3))
    assert reader.texts(4) == list("0123")
    broker.publish(*said(4, 5))
    broker.keep_last(1)
    assert reader.texts(5)[-1] == "5"
    assert "1 message " in reader.entries("coverage")[0].body["error"]


@REDIS
def test_a_stream_that_was_trimmed_to_nothing_is_one_gap(broker, reader):
    broker.publish(*said(0))
    reader.texts(1)
    broker.publish(*said(1, 2))
    broker.keep_last(0)
    reader.poll()
    reader.drop()
    broker.publish(*said(3))
    assert reader.texts(2) == ["0", "3"]
    assert [entry.body["state"] for entry in reader.entries("coverage")] == ["gap", "alive"]


@REDIS
def test_a_redis_that_is_out_of_memory_is_still_read(broker, reader):
    reader.poll()
    reader.drop()
    broker.publish(*said(0))
    broker.run(lambda client: client.config_set("maxmemory", 1))
    assert reader.poll().accepted == 1


@NATS
def test_a_parcel_over_a_streams_own_limit_is_too_large_and_not_tried_for_ever(broker):
    broker.run(lambda js: js.update_stream(name="FLEET", subjects=["fleet.>"], max_msg_size=500))
    with closing(NatsLink(broker.url, None, None)) as link, pytest.raises(TooLarge, match="max_msg_size"):
        link.send({"host": "a", "batches": [random.Random(1).randbytes(1000).hex()]})


@NATS
def test_nats_reads_one_subject_and_binary_cloudevents(broker, home):
    cloud = {"ce-specversion": "1.0", "ce-id": "1", "ce-source": "urn:a", "ce-type": "chat.message"}
    broker.publish(*said("other"), subject="fleet.metrics")
    broker.publish('{"text": "wanted"}', subject="fleet.chat", headers=cloud)
    with closing(Reader(home, broker.url.replace("FLEET", "fleet.chat"))) as reader:
        assert reader.texts(1) == ["wanted"]


@NATS
def test_a_work_queue_is_read_too(broker, home):
    broker.run(lambda js: js.delete_stream("FLEET"))
    broker.make(retention="workqueue")
    with closing(Reader(home, broker.url.removesuffix("/FLEET"))) as reader:
        for number in (1, 2):
            broker.publish(*said(number))
            assert reader.texts(number)[-1] == str(number)
            reader.drop()


@NATS
def test_a_missing_stream_is_named(broker, home):
    with (
        closing(Reader(home, broker.url + "X")) as reader,
        pytest.raises(TurfwatchError, match=r"no stream.*FLEETX"),
    ):
        reader.poll()


@REDIS
def test_a_redis_entrys_fields_can_be_the_events(broker, reader):
    fields = {"kind": "message", "text": "[1]", "to": '["ada", "bo"]'}
    broker.run(lambda client: client.xadd("fleet", fields, id="7-1"))
    assert reader.texts(1) == ["[1]"]
    (entry,) = reader.entries()
    assert entry.body["to"] == ["ada", "bo"] and entry.recorded_at - entry.observed_at < times.MINUTE


@pytest.mark.parametrize(
    ("kind", "options"), [(Nats, ("--user", "u", "--pass", "p@ss")), (Redis, ("--requirepass", "p@ss"))]
)
def test_a_password_is_used_and_never_shown(tmp_path, home, kind, options):
    broker = kind(tmp_path / "broker", *options)
    user, settings = ("u", "collectors = true") if kind is Nats else ("", "")
    try:
        with closing(Reader(home, broker.url.replace("//", f"//{user}:p%40ss@"), settings)) as reader:
            assert not reader.poll().rejects and reader.collector.source == f"bus:{broker.url}"
        with closing(Reader(home, broker.url.replace("//", f"//{user}:wrong-one@"), settings)) as reader:
            with pytest.raises(Unavailable, match=r"(?i)auth|password") as refusal:
                reader.poll()
            assert "wrong-one" not in str(refusal.value)
    finally:
        broker.stop(kill=True)


@pytest.mark.parametrize("scheme", ["nats", "redis"])
def test_a_broker_that_is_down_is_named(home, scheme):
    address = f"{scheme}://127.0.0.1:{free_port()}"
    with closing(Reader(home, address)) as reader, pytest.raises(Unavailable, match=address):
        reader.poll()


@pytest.mark.torture
@BOTH
def test_restarts_of_the_broker_and_kills_of_the_server_under_load_lose_and_double_nothing(
    broker, home, serve
):
    home.mkdir()
    (home / "config.toml").write_text(f'[[buses]]\nsource = "{broker.url}"')
    server, chance, sent = serve(), random.Random(8), 0
    for turn in range(20):
        broker.publish(*said(*range(sent, sent := sent + 500)))
        time.sleep(chance.uniform(0, 0.5))
        if turn % 4 == 3:
            server.kill()
            server = serve()
        else:
            broker.stop(kill=turn % 2 == 1)
            broker.start()
    eventually(lambda: server.get("events/count", kind="message") >= sent, 180)
    stored = server.get("events", kind="message", limit=2 * sent)
    assert [event["text"] for event in stored] == list(map(str, range(sent)))


@pytest.mark.parametrize("kind", [Nats, Redis])
def test_tls_needs_a_certificate_that_we_trust(tmp_path, home, kind):
    certificate, key = self_signed(tmp_path, "127.0.0.1")
    if kind is Nats:
        broker = Nats(tmp_path / "broker", "--tls", "--tlscert", certificate, "--tlskey", key)
        source, settings = broker.url.replace("nats:", "tls:"), "collectors = true\n"
    else:
        port, files = free_port(), ("--tls-cert-file", certificate, "--tls-key-file", key)
        broker = Redis(tmp_path / "broker", "--tls-port", str(port), *files, "--tls-auth-clients", "no")
        source, settings = f"rediss://127.0.0.1:{port}", ""
    try:
        with (
            closing(Reader(home, source, settings)) as reader,
            pytest.raises(Unavailable, match="certificate"),
        ):
            reader.poll()
        with closing(Reader(home, source, f'{settings}certificate = "{certificate}"')) as reader:
            assert not reader.poll().rejects
    finally:
        broker.stop(kill=True)
