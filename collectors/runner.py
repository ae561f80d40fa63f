"""Runs collectors: one thread each, woken by the file system and by a timer."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ..schemas.delivery import Batch, Receipt, Record
from ..schemas.errors import TurfwatchError, Unavailable
from ..schemas.events import Json
from ..schemas.times import SECOND
from .base import Collector, Setup
from .pulse import Pulse, crashes

log = logging.getLogger(__name__)

_SETTLE = 0.05
"""A writer is given this long to finish before its change is read."""
_LONGEST_PAUSE = 30.0
_ASLEEP = 20 * SECOND
"""The clock is read every second. A longer step than this is time in which we did not run."""


class Sink(Protocol):
    """Where batches go. `ingest` returns only once the batch and its position are safe."""

    def ingest(self, batch: Batch, /) -> Receipt: ...

    def position(self, source: str) -> Json: ...


def poll_once(
    collector: Collector, sink: Sink, *, live: bool, stopped: Callable[[], bool] = lambda: False
) -> Receipt:
    total = Receipt()
    for batch in collector.poll(live=live):
        total.add(sink.ingest(batch))
        if batch.source == collector.source:
            for key, value in batch.position.items():
                if value is None:
                    collector.position.pop(key, None)
                else:
                    collector.position[key] = value
        if stopped():
            break
    return total


def record_crashes(home: Path, sink: Sink) -> None:
    for file, batch in crashes(home).items():
        with suppress(TurfwatchError):
            sink.ingest(batch)
            file.unlink(missing_ok=True)


class Runner:
    """Keeps the running collectors in step with the configuration, and records when each was watching."""

    def __init__(
        self,
        setup: Callable[[], Setup],
        build: Callable[[Setup], list[Collector]],
        sink: Sink,
        heartbeat: int,
    ) -> None:
        from .watcher import Watcher  # only a long-running process needs watchdog

        self.sink = sink
        self.watcher = Watcher()
        self._current_setup = setup
        self._build = build
        self._heartbeat = heartbeat
        self._setup = setup()
        self._pulse = Pulse(self._setup.home)
        self._workers: dict[str, Worker] = {}
        self._stop = threading.Event()
        self._syncing = threading.Lock()
        self.ticking = threading.Lock()
        self._awake_at = self._setup.clock()
        self._thread = threading.Thread(target=self._supervise, name="collectors", daemon=True)

    def start(self) -> None:
        record_crashes(self._setup.home, self.sink)
        self.sync()
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()
        self._retire(list(self._workers))
        self._pulse.stop()
        self.watcher.close()

    def worker(self, source: str) -> "Worker | None":
        return self._workers.get(source)

    def renew(self) -> None:
        """Have every collector take up from its saved position again."""
        for worker in list(self._workers.values()):
            worker.renew()

    def fresh(self, source: str) -> Collector:
        return next(collector for collector in self._build(self._setup) if collector.source == source)

    def sync(self) -> None:
        with self._syncing:
            setup = self._current_setup()
            if self._workers and setup.config is self._setup.config and setup.github == self._setup.github:
                return
            self._setup = setup
            wanted = [collector.source for collector in self._build(setup)]
            self._retire([source for source in self._workers if source not in wanted])
            for source in wanted:
                if source in self._workers:
                    self._workers[source].renew()
                else:
                    self._workers[source] = Worker(self, source)

    def notice_sleep(self) -> None:
        """After a sleep or a suspension, nothing that the next polls find was seen as it happened."""
        with self.ticking:
            before, self._awake_at = self._awake_at, self._setup.clock()
            if self._awake_at - before > _ASLEEP:
                watching = [worker for worker in list(self._workers.values()) if worker.live]
                for worker in watching:
                    worker.live = False
                self.report("down", [worker.source for worker in watching], "asleep or suspended", before)
                self._awake_at = self._setup.clock()

    def _awake_now(self) -> int:
        """The time. A sleep that is noticed later begins no earlier."""
        with self.ticking:
            if 0 < (now := self._setup.clock()) - self._awake_at <= _ASLEEP:
                self._awake_at = now
        return now

    def report(self, state: str, sources: list[str], error: str | None = None, at: int | None = None) -> None:
        now = at or self._awake_now()
        # History is never seen as it happens, so its reader is neither watching nor blind.
        watching = [source for source in sources if not source.startswith("import:")]
        events = [{"kind": "coverage", "collector": source, "state": state} for source in watching]
        records = [Record({**event, "error": error} if error else event, now) for event in events]
        with suppress(TurfwatchError):  # with the sink away, the missing heartbeat tells of it
            self.sink.ingest(Batch("service", records, own=True))

    def _retire(self, sources: list[str]) -> None:
        workers = [self._workers.pop(source) for source in sources]
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.join(15)
        if sources:
            self.report("down", sources)

    def _supervise(self) -> None:
        last_beat = self._setup.clock()
        while not self._stop.wait(1):
            self.notice_sleep()
            try:
                self.sync()
            except TurfwatchError as error:
                log.warning("%s", error)
            watching = [one.source for one in list(self._workers.values()) if not (one.error or one.missing)]
            self._pulse.beat(
                [source for source in watching if not source.startswith("import:")], self._setup.clock()
            )
            if abs(self._setup.clock() - last_beat) >= self._heartbeat:
                last_beat = self._setup.clock()
                self.report("alive", watching)


class Worker(threading.Thread):
    def __init__(self, runner: Runner, source: str) -> None:
        super().__init__(name=source, daemon=True)
        self.source = source
        self.error: str | None = None
        self.missing: str | None = None
        self._runner = runner
        self._collector: Collector | None = None
        self.live = False
        self._stale = False
        self._stopping = False
        self._wake = threading.Event()
        self._polled = threading.Condition()
        self._asked: list[Receipt] = []
        self.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    def renew(self) -> None:
        """Build the collector again from the new configuration, without a break in the watch."""
        self._stale = True
        self._wake.set()

    def poll_now(self) -> Receipt:
        """Have the collector read its source, and wait for it."""
        with self._polled:
            self._asked.append(receipt := Receipt())
            self._wake.set()
            self._polled.wait_for(lambda: self._stopping or not any(one is receipt for one in self._asked))
        if self.error:
            raise TurfwatchError(self.error)
        return receipt

    def run(self) -> None:
        pause = 0.0
        while not self._stopping:
            self._wake.clear()
            asked = list(self._asked)
            try:
                receipt, pause = self._poll()
                for one in asked:
                    one.add(receipt)
            except Exception as error:
                self._fail(error)
                pause = min(pause * 2 + 0.5, _LONGEST_PAUSE)
            with self._polled:
                del self._asked[: len(asked)]
                self._polled.notify_all()
            if self._wake.wait(pause) and not self._asked:
                time.sleep(_SETTLE)
        self._drop()
        with self._polled:
            self._polled.notify_all()

    def _poll(self) -> tuple[Receipt, float]:
        if self._stale:
            self._stale = False
            self._drop()
        if self._collector is None:
            collector = self._runner.fresh(self.source)
            collector.resume(self._runner.sink.position(self.source))
            self._collector = collector
            self._runner.watcher.watch(self.source, collector.watches(), self._wake)
        self._runner.notice_sleep()
        live = self.live
        receipt = poll_once(self._collector, self._runner.sink, live=live, stopped=lambda: self._stopping)
        self._runner.watcher.watch(self.source, self._collector.watches(), self._wake)
        for reject in receipt.rejects[:3]:
            log.warning("%s: %s", reject.where, reject.cause)
        missing = self._collector.missing
        # Set before it is reported, so that a sleep which begins just then is noticed.
        with self._runner.ticking:
            changed = not (live and self.live) or missing != self.missing
            self.live, self.error, self.missing = True, None, missing
        if changed:
            # A file that was never there may be yet to come, so only one that went away is a failure.
            state = "up" if not missing else "failed" if live else "down"
            self._runner.report(state, [self.source], missing)
        return receipt, self._collector.interval

    def _fail(self, error: Exception) -> None:
        if isinstance(error, OSError) and error.errno:
            message = f"{os.strerror(error.errno)}: {error.filename or self.source}"
        else:
            message = str(error) if isinstance(error, TurfwatchError) else f"{type(error).__name__}: {error}"
        if message != self.error:
            log.warning("%s: %s", self.source, message)
            log.debug("The failure:", exc_info=error)
            if not isinstance(error, Unavailable) or self.error is None:
                self._runner.report("failed", [self.source], message)
        self.live, self.error = False, message
        self._drop()

    def _drop(self) -> None:
        self._runner.watcher.watch(self.source, [], self._wake)
        if self._collector is not None:
            with suppress(Exception):
                self._collector.close()
            self._collector = None
