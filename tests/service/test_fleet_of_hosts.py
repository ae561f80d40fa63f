"""Three agent hosts and a server, each in its own network namespace."""

import json
import time
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from support.hosts import Machine, self_signed, skewed
from support.needs import program
from support.running import TURFWATCH, eventually

pytestmark = pytest.mark.torture

SKEWS = {"ada": 0, "bo": -300, "cy": 0}
EACH = 2000
AGENT = """
import json, os, sys
from turfwatch.intake import spool
from turfwatch.schemas.times import iso, now
for event in json.loads(open(sys.argv[1]).read()):
    spool.write(os.environ["TURFWATCH_HOME"], {"type": "event", "event": {**event, "time": iso(now())}})
"""


class Fleet:
    def __init__(self, stack, folder, transport):
        self.folder, self.transport = folder, transport
        self.server = stack.enter_context(closing(Machine(folder / "server")))
        self.hosts = {
            name: stack.enter_context(closing(Machine(folder / name, skew))) for name, skew in SKEWS.items()
        }
        self.numbers = {name: number for number, name in enumerate(SKEWS, 1)}
        self_signed(folder, *(f"10.0.{number}.1" for number in self.numbers.values()))
        token = self.ask("token", "create", "--role", "collector")["token"]
        (folder / "token").write_text(token)
        if transport == "nats":
            (self.server.home / "config.toml").write_text(
                '[[buses]]\nsource = "nats://127.0.0.1:4222"\ncollectors = true'
            )
        for name, host in self.hosts.items():
            self.server.cable(host, self.numbers[name])
            tls = f'certificate = "{folder}/cert.pem"' if transport == "https" else ""
            (host.home / "config.toml").write_text(
                f'[hosts]\nname = "{name}"\ntoken_file = "{folder}/token"\n{tls}'
            )

    def serve(self):
        (self.server.home / "server.json").unlink(missing_ok=True)
        tls = ["--tls-cert", self.folder / "cert.pem", "--tls-key", self.folder / "key.pem"]
        process = self.server.start(*TURFWATCH, "serve", "--host", "0.0.0.0", *tls)
        eventually((self.server.home / "server.json").exists, 180)
        return process

    def broker(self):
        return self.server.start(program("nats-server"), "-js", "-sd", self.folder / "nats")

    def collect(self, name):
        host, port = self.hosts[name], 7318 if self.transport == "https" else 4222
        return host.start(
            *skewed(host.skew), "collect", "--to", f"{self.transport}://10.0.{self.numbers[name]}.1:{port}"
        )

    def act(self, name, *events):
        (file := self.folder / "events.json").write_text(
            json.dumps([{"agent": name, **event} for event in events])
        )
        self.hosts[name].run(*skewed(self.hosts[name].skew, AGENT), file)

    def talk(self, numbers):
        for name in self.hosts:
            self.act(name, *({"kind": "message", "text": f"note {number}"} for number in numbers))

    def ask(self, *words):
        return json.loads(self.server.run(*TURFWATCH, *words, "--json"))

    def count(self, kind):
        return self.ask("events", "--kind", kind, "--count")


@pytest.mark.parametrize("transport", ["https", "nats"])
def test_a_partition_a_wrong_clock_and_crashes_leave_every_event_once_and_the_right_ruling(
    tmp_path, transport
):
    with ExitStack() as stack:
        fleet = Fleet(stack, tmp_path, transport)
        broker = fleet.broker() if transport == "nats" else None
        server = fleet.serve()
        collectors = {name: fleet.collect(name) for name in SKEWS}
        fleet.talk(range(EACH // 2))
        eventually(lambda: fleet.count("message") >= EACH, 180)

        # ada claims first but is cut off, and bo's clock makes his later claim look five minutes older.
        fleet.server.ip("link set to1 down")
        fleet.act("ada", {"kind": "territory", "paths": ["billing/**"]})
        time.sleep(8)
        fleet.act("bo", {"kind": "territory", "paths": ["billing/**"]})
        eventually(lambda: fleet.count("territory") == 1, 180)
        assert not fleet.ask("disputes")

        fleet.talk(range(EACH // 2, EACH))
        for process in filter(None, (collectors["ada"], collectors["cy"], server, broker)):
            process.kill()
            process.wait()
        fleet.collect("ada"), fleet.collect("cy"), broker and fleet.broker(), fleet.serve()
        fleet.server.ip("link set to1 up")

        eventually(lambda: fleet.count("message") >= 3 * EACH and fleet.count("territory") == 2, 300)
        stored = Counter(
            (event["source"], event["text"]) for event in fleet.ask("events", "--kind", "message")
        )
        assert stored == Counter(
            (f"hook@{name}", f"note {number}") for name in SKEWS for number in range(EACH)
        )
        (dispute,) = fleet.ask("disputes")
        assert (dispute["kind"], dispute["ruling"]["holder"], dispute["ruling"]["basis"]) == (
            "competing_claim",
            "ada",
            "observed",
        )
        assert "backdating" not in [alert["rule"] for alert in fleet.ask("alerts")]
        assert fleet.ask("verify")["ok"]
