"""Whatever was acknowledged is there once, after a kill or a full disk."""

import itertools
import json
import os
import random
import subprocess
import threading
import time
from collections import Counter

import httpx
import pytest

from support.needs import program
from support.running import eventually


class Sender:
    """Sends numbered batches, and sends one again until it is acknowledged."""

    def __init__(self, name):
        self.name, self.acknowledged, self.numbers, self.batch = name, [], itertools.count(), None

    def send(self, server, size=20):
        self.batch = self.batch or [
            {"kind": "message", "id": f"{self.name}{next(self.numbers)}", "text": os.urandom(200).hex()}
            for _ in range(size)
        ]
        answer = server.http.post("/api/v1/events", json=self.batch)
        if answer.status_code == 200:
            self.acknowledged += [event["id"] for event in self.batch]
            self.batch = None
        return answer

    def until_it_dies(self, server):
        with pytest.raises(httpx.TransportError):
            while True:
                self.send(server)


def assert_each_once(server, expected):
    stored, after = Counter(), 0
    while page := server.get("events", kind="message", after=after, limit=5000):
        stored.update(event["id"] for event in page)
        after = page[-1]["seq"]
    assert stored == Counter(expected)
    assert server.post("verify")["ok"]


@pytest.mark.parametrize("kills", [2, pytest.param(100, marks=pytest.mark.torture)])
def test_kill_9_under_load(serve, home, tmp_path, kills):
    home.mkdir()
    (home / "config.toml").write_text(f'[[buses]]\nsource = "{tmp_path}/bus.jsonl"')
    chance, senders, lines = random.Random(1), [Sender("a"), Sender("b")], 0
    for _ in range(kills):
        server = serve("--no-reports")
        threads = [threading.Thread(target=sender.until_it_dies, args=(server,)) for sender in senders]
        [thread.start() for thread in threads]
        for _ in range(chance.randrange(5, 40)):
            with (tmp_path / "bus.jsonl").open("a") as bus:
                bus.write(json.dumps({"kind": "decision", "round": (lines := lines + 1)}) + "\n")
            time.sleep(0.02)
        server.kill()
        [thread.join() for thread in threads]
    server = serve()
    for sender in senders:
        sender.send(server)
    eventually(lambda: server.get("events/count", kind="decision") >= lines)

    assert [event["round"] for event in server.get("events", kind="decision", limit=10_000)] == list(
        range(1, lines + 1)
    )
    assert_each_once(server, [id for sender in senders for id in sender.acknowledged])


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        [program("mount"), "-t", "tmpfs", "-o", "size=24m", "none", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run([program("umount"), "-l", disk], check=True)


@pytest.mark.parametrize("rounds", [1, pytest.param(5, marks=pytest.mark.torture)])
def test_a_full_disk(small_disk, serve, rounds):
    server, sender = serve("--no-reports", home=small_disk / "home"), Sender("a")
    for _ in range(rounds):
        with (small_disk / "filler").open("wb") as filler:
            free = os.statvfs(small_disk)
            filler.write(bytes(free.f_bavail * free.f_frsize - 400_000))
        refused = eventually(lambda: (answer := sender.send(server, 200)).status_code != 200 and answer)
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        (small_disk / "filler").unlink()
        eventually(lambda: sender.send(server).status_code == 200)

    assert_each_once(server, sender.acknowledged)
    assert eventually(lambda: (health := server.get("health"))["analysed"] == health["size"])
