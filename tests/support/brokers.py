"""Real brokers on loopback, which a test can stop and start again."""

import asyncio
import socket
import subprocess

from support.needs import program
from support.running import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Broker:
    def __init__(self, folder, *options):
        self.folder, self.port, self.options = folder, free_port(), options
        folder.mkdir()
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(self.answers)

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait()


class Nats(Broker):
    def command(self):
        where = ["-a", "127.0.0.1", "-p", str(self.port), "-sd", str(self.folder)]
        return [program("nats-server"), "-js", *where, *self.options]

    def answers(self):
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", self.port)) == 0 and link.recv(4) == b"INFO"

    @property
    def url(self):
        return f"nats://127.0.0.1:{self.port}/FLEET"

    def run(self, work):
        import nats

        async def session():
            client = await nats.connect(f"nats://127.0.0.1:{self.port}", allow_reconnect=False)
            try:
                return await work(client.jetstream())
            finally:
                await client.close()

        return asyncio.run(session())

    def make(self, **config):
        self.run(lambda js: js.add_stream(name="FLEET", subjects=["fleet.>"], **config))

    def publish(self, *bodies, subject="fleet.events", headers=None):
        async def work(js):
            for body in bodies:
                await js.publish(subject, body.encode(), headers=headers)

        self.run(work)

    def keep_last(self, count):
        self.run(lambda js: js.purge_stream("FLEET", keep=count))

    def wipe(self):
        self.run(lambda js: js.delete_stream("FLEET"))
        self.make()

    def unacknowledged(self):
        return self.run(lambda js: js.consumer_info("FLEET", "turfwatch")).num_ack_pending


class Redis(Broker):
    def command(self):
        where = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.folder)]
        return [program("redis-server"), *where, "--appendonly", "yes", *self.options]

    def answers(self):
        with socket.socket() as link:
            return (
                link.connect_ex(("127.0.0.1", self.port)) == 0
                and link.send(b"PING\r\n")
                and link.recv(5) in (b"+PONG", b"-NOAU")
            )

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0/fleet"

    def run(self, work):
        import redis

        with redis.Redis("127.0.0.1", self.port) as client:
            return work(client)

    def make(self):
        """The first entry makes the stream."""

    def publish(self, *bodies):
        self.run(lambda client: [client.xadd("fleet", {"data": body}) for body in bodies])

    def keep_last(self, count):
        self.run(lambda client: client.xtrim("fleet", count, approximate=False))

    def wipe(self):
        self.run(lambda client: client.delete("fleet"))

    def unacknowledged(self):
        return self.run(lambda client: client.xpending("fleet", "turfwatch"))["pending"]
