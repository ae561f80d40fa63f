"""Keeps the index up to date with the ledger, and lends it to readers."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..ledger.store import Ledger
from ..schemas.config import Config
from ..schemas.entry import Entry
from ..schemas.errors import Unavailable
from .context import Context
from .engine import Engine, Replay, connect, mark_of
from .stages import STAGES

log = logging.getLogger(__name__)

_STEP = 10_000
_HELD = 30_000
"""New events kept in memory for analysis. Past this they are read back from the ledger."""
_READ_WAIT = 20.0


class Analyst:
    """Works in the caller's thread, until `follow` gives it one of its own."""

    def __init__(self, ledger: Ledger, path: Path, config: Config) -> None:
        self.ledger = ledger
        self.path = path
        self.progress: Callable[[str, int, int | None], None] = lambda what, done, total: None
        self.error: str | None = None
        self._working = threading.RLock()
        self._replacing = threading.Lock()
        self._moved = threading.Condition()
        self._fresh: deque[list[Entry]] = deque()
        self._readers = threading.local()
        self._follower: threading.Thread | None = None
        self._stopping = False
        self._open(config)
        ledger.on_commit = self._take

    def _open(self, config: Config) -> None:
        self._opening = object()
        try:
            self.engine = Engine(self.path, STAGES, config, self.ledger.read.entries)
            # The ledger may have been restored or replaced since the index was made.
            marks = [mark_of(entry) for entry in self.ledger.read.entries([self.upto])]
            if not self.upto or marks == [self.engine.mark]:
                return
            self.engine.db.close()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise Unavailable(f"Cannot open the index {self.path}: {error}.") from None
        self._delete()
        self.engine = Engine(self.path, STAGES, config, self.ledger.read.entries)

    def _delete(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    @property
    def upto(self) -> int:
        return self.engine.upto

    @property
    def lag(self) -> int:
        return max(0, self.ledger.size - self.upto)

    def _take(self, entries: list[Entry]) -> None:
        with self._moved:
            if sum(map(len, self._fresh)) < _HELD:
                self._fresh.append(entries)
            self._moved.notify_all()

    def _next(self, target: int) -> list[Entry]:
        step: list[Entry] = []
        with self._moved:
            while self._fresh and len(step) < _STEP:
                expected = (step[-1].seq if step else self.upto) + 1
                if self._fresh[0][0].seq > expected:
                    break
                step += [entry for entry in self._fresh.popleft() if entry.seq >= expected]
        return step or next(self.ledger.read.pages(self.upto, target), [])

    def catch_up(self) -> None:
        """Judge every event that is stored now."""
        target, first = self.ledger.size, self.upto
        while self.upto < target and not self._stopping:
            with self._working:
                if not (step := self._next(target)):
                    self.engine.upto = target  # the rows are gone, which `verify` reports
                    break
                try:
                    self.engine.advance(step)
                except Replay:
                    first = 0
                except sqlite3.Error as error:
                    raise Unavailable(f"Cannot update the index {self.path}: {error}.") from None
            if target - first > _STEP:
                self.progress("Analysing", self.upto - first, target - first)
            with self._moved:
                self._moved.notify_all()

    def keep_up(self) -> None:
        """After a commit. With no thread of its own, the analyst judges once it holds a step's worth."""
        if self._follower is None and self.lag >= _STEP // 2:
            self.catch_up()

    def finish(self) -> None:
        """Judge what this process stored, so that the next command need not read it back."""
        if self._fresh:
            self.catch_up()

    def settle(self, wait: float | None = _READ_WAIT) -> bool:
        """Wait until the events stored so far are judged, for at most so many seconds. Says whether they are."""
        if self._follower is None:
            self.catch_up()
            return True
        target = self.ledger.size
        with self._moved:
            self._moved.notify_all()
            self._moved.wait_for(lambda: self.upto >= target or self.error or self._stopping, wait)
        return self.upto >= target

    def read(self, wait: float | None = _READ_WAIT) -> Context:
        self.settle(wait)
        if getattr(self._readers, "opening", None) is not self._opening:
            with self._replacing:
                self._readers.db, self._readers.opening = connect(self.path), self._opening
            self._readers.db.execute("PRAGMA query_only = true")
        return Context(self._readers.db, self.engine.cx.config, self.engine.entries)

    def configure(self, config: Config) -> None:
        with self._working:
            self.engine.configure(config)

    def rebuild(self, *, forget: bool = False) -> None:
        """Judge everything again. With `forget`, withdrawn findings go too, and no byte of the old index stays."""
        with self._working:
            self._fresh.clear()
            if forget:
                with self._replacing:
                    self.engine.db.close()
                    self._delete()
                    self._open(self.engine.cx.config)
            else:
                self.engine.discredited = {}
                self.engine.reset()
        self.settle(None)

    def replay(self, config: Config) -> Context:
        """History judged under other settings, in an index that disappears when it is dropped."""
        engine, target = Engine("", STAGES, config, self.ledger.read.entries), self.ledger.size
        while step := next(self.ledger.read.pages(engine.upto, target), None):
            with suppress(Replay):
                engine.advance(step)
            self.progress("Replaying", engine.upto, target)
        return engine.cx

    def follow(self) -> None:
        self._follower = threading.Thread(target=self._follow, name="analysis", daemon=True)
        self._follower.start()

    def _follow(self) -> None:
        while not self._stopping:
            try:
                self.catch_up()
                self.error = None
            except Exception as error:
                if self.error is None:
                    log.error("Analysis is paused: %s", error)
                self.error = str(error)
            with self._moved:
                self._moved.notify_all()
                self._moved.wait_for(lambda: self._stopping or (self.lag and not self.error), 2)

    def close(self) -> None:
        with self._moved:
            self._stopping = True
            self._moved.notify_all()
        if self._follower:
            self._follower.join()
        if reader := getattr(self._readers, "db", None):
            reader.close()
        self.engine.db.close()
