"""Stand-ins for other machines: a wrong clock, a certificate, and network namespaces."""

import os
import subprocess
import sys

import pytest

from support.needs import program
from support.running import eventually

# Linux has no namespace for the time of day, so the interpreter's own clock is moved instead.
_SKEW = """
import time
real = time.time_ns
time.time_ns = lambda: real() + {seconds} * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


def skewed(seconds, code="from turfwatch.cli.main import main; main()"):
    """The command line of `turfwatch`, or of other code, on a machine whose clock is ahead by so much."""
    return [sys.executable, "-c", _SKEW.format(seconds=seconds) + code]


def self_signed(folder, *addresses):
    """A certificate for these IP addresses, and its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    names = ",".join(f"IP:{address}" for address in addresses)
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=server -addext subjectAltName={names}".split()
    subprocess.run(
        [program("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return certificate, key


class Machine:
    """A network namespace with no route to the real network, and a turfwatch home."""

    def __init__(self, home, skew=0):
        unshare, self._enter, self._ip = (program(name) for name in ("unshare", "nsenter", "ip"))
        if subprocess.run([unshare, "-n", "true"], capture_output=True).returncode:
            pytest.skip("network namespaces need root")
        self.home, self.skew = home, skew
        home.mkdir()
        self._started = [subprocess.Popen([unshare, "-n", "sleep", "3600"])]
        self.pid = self._started[0].pid
        eventually(lambda: os.readlink(f"/proc/{self.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        self.ip("link set lo up")

    def start(self, *command, **options):
        env = {**os.environ, "TURFWATCH_HOME": str(self.home)}
        inside = [self._enter, "-t", str(self.pid), "-n", *map(str, command)]
        self._started.append(subprocess.Popen(inside, env=env, **options))
        return self._started[-1]

    def run(self, *command):
        process = self.start(*command, stdout=subprocess.PIPE, text=True)
        output = process.communicate()[0]
        assert process.returncode == 0, command
        return output

    def ip(self, words):
        self.run(self._ip, *words.split())

    def cable(self, other, number):
        """This end is 10.0.<number>.1, on the interface `to<number>`."""
        self.ip(f"link add name to{number} type veth peer name uplink netns {other.pid}")
        for machine, name, last in ((self, f"to{number}", 1), (other, "uplink", 2)):
            machine.ip(f"address add 10.0.{number}.{last}/24 dev {name}")
            machine.ip(f"link set {name} up")

    def close(self):
        for process in reversed(self._started):
            process.kill()
            process.wait()
