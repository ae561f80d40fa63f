"""Running turfwatch in tests: a command in this process, or a real server."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx

INHERITED = (
    "CLAUDE",
    "CODEX",
    "GEMINI",
    "CURSOR",
    "COPILOT",
    "OPENCODE",
    "AI_AGENT",
    "OTEL_",
    "GIT_",
    "XDG_",
    "TURFWATCH_",
)
"""How the names of the variables begin that a scratch run must not inherit."""
TURFWATCH = [sys.executable, "-m", "turfwatch"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, f"nothing was printed (exit {self.status}): {self.err}"
        return json.loads(self.out)


def eventually(probe, seconds=60):
    """Wait until `probe` gives something true, and return it. The limit only stops a hang."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Server:
    """`turfwatch serve` on a free port. `http` is a client with the operator's token."""

    def __init__(self, home, *args, port=0, **popen):
        self.home = Path(home)
        self.log = self.home.parent / f"serve-{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*TURFWATCH, "serve", "--port", str(port), *map(str, args)],
                env={**os.environ, "TURFWATCH_HOME": str(home)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **popen,
            )
        self.sign_in = eventually(self._link, 180)
        state = json.loads((self.home / "server.json").read_text())
        self.url, self.tokens = state["url"], state["tokens"]
        self.http = self.client(self.tokens["operator"])

    def _link(self):
        assert self.process.poll() is None, self.log.read_text()
        return (found := re.search(r"http\S+token=\S+", self.log.read_text())) and found[0]

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def get(self, operation, **params):
        return self.http.get(f"/api/v1/{operation}", params=params).raise_for_status().json()

    def post(self, operation, **params):
        return self.http.post(f"/api/v1/{operation}", json=params).raise_for_status().json()

    def token(self, role, agent=None):
        return self.post("tokens", role=role, agent=agent)["token"]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()
