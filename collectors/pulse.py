"""When a run that crashed was last alive. A heartbeat in the log is too rare to say."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ..intake.atomic import write_atomically
from ..schemas.delivery import Batch, Record

CRASHED = "stopped without a word"


class Pulse:
    """A file that says what this process watches, and until when. A clean stop removes it."""

    def __init__(self, home: Path) -> None:
        self._file = home / f"watching-{os.getpid()}.json"
        self._sources: list[str] | None = None

    def beat(self, sources: list[str], at: int) -> None:
        with suppress(OSError):  # the heartbeat in the log still bounds it
            if sources != self._sources:
                write_atomically(self._file, json.dumps(sources))
                self._sources = sources
            os.utime(self._file, ns=(at * 1000, at * 1000))

    def stop(self) -> None:
        self._file.unlink(missing_ok=True)


def crashes(home: Path) -> dict[Path, Batch]:
    """For each file that a dead run left, the events that say when its sources went dark."""
    found = {}
    for file in home.glob("watching-*.json"):
        import psutil

        with suppress(OSError, ValueError):
            pid, at = int(file.stem.partition("-")[2]), file.stat().st_mtime_ns // 1000
            if pid == os.getpid() or not psutil.pid_exists(pid):
                down = {"kind": "coverage", "state": "down", "error": CRASHED}
                records = [
                    Record(down | {"collector": source}, at) for source in json.loads(file.read_bytes())
                ]
                found[file] = Batch("service", records, own=True)
    return found
