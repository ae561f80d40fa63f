"""`collect`: the collectors in a process of their own, delivering to a server."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..analysis.coverage import HEARTBEAT
from ..collectors.base import Collector, Setup
from ..collectors.runner import Runner
from ..schemas.delivery import Batch, Receipt, Reject
from ..schemas.errors import BadInput, Unavailable
from ..schemas.events import Json
from .door import Door
from .settings import Settings
from .sources import all_collectors

log = logging.getLogger(__name__)


class DoorSink:
    """Delivers through a door, and waits while there is none. Positions are kept by the server."""

    def __init__(self, find: Callable[[], Door | None], stop: threading.Event) -> None:
        self._find = find
        self._stop = stop
        self._door: Door | None = None

    def _ask(self, question: Callable[[Door], Any]) -> Any:
        pause = 0.2
        while True:
            try:
                if door := self._door or self._find():
                    answer = question(door)
                    self._door = door
                    return answer
            except Unavailable as error:
                if self._door:
                    log.warning("%s Waiting for it.", error)
            self._door = None
            if self._stop.wait(pause):
                raise Unavailable("The server is away.")
            pause = min(2 * pause, 2)

    def ingest(self, batch: Batch) -> Receipt:
        answer = self._ask(lambda door: door.post("batches", batch=batch))
        return Receipt(answer["accepted"], answer["duplicates"], [Reject(**error) for error in answer["errors"]])

    def position(self, source: str) -> Json:
        return self._ask(lambda door: door.get("position", source=source))


def collect(home: Path, find: Callable[[], Door | None], stop: threading.Event, *, spool: bool) -> None:
    """Run until `stop`. A server on the same home drains the spool itself."""
    settings = Settings(home)

    def setup() -> Setup:
        try:
            settings.reload()
        except BadInput as error:
            log.warning("%s The last good configuration stays in force.", error)
        return Setup(home, settings.config)

    def build(setup: Setup) -> list[Collector]:
        return [collector for collector in all_collectors(setup) if spool or collector.source != "hook"]

    runner = Runner(setup, build, DoorSink(find, stop), HEARTBEAT)
    runner.start()
    try:
        stop.wait()
    finally:
        stop.set()
        runner.stop()
