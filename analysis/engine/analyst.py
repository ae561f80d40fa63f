"""Keeps the index up to date with the ledger, and lends it to readers."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...ledger.store import Ledger
from ...ledger.stored import Stored, parse
from ...schemas.config import Config
from ...schemas.errors import Unavailable
from ..index.context import Context
from .backlog import BATCH, Backlog
from .engine import Engine, Replay, connect, mark_of
from .spare import Spare
from .worker import Worker

log = logging.getLogger(__name__)

_WORTH_A_WORKER = BATCH // 2
"""Events that a command stores before it is worth judging them on another core."""
_READ_WAIT = 20.0
_SUFFIXES = ("", "-wal", "-shm")


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except FileNotFoundError:
        return None


def _delete(index: Path) -> None:
    for suffix in _SUFFIXES:
        Path(f"{index}{suffix}").unlink(missing_ok=True)


class Analyst:
    """Works in the caller's thread, until `follow` gives it a thread and a worker process of its own."""

    def __init__(self, ledger: Ledger, path: Path, config: Config) -> None:
        self.ledger = ledger
        self.path = path
        self.progress: Callable[[str, int, int | None], None] = lambda what, done, total: None
        self.error: str | None = None
        self._working = threading.RLock()
        self._replacing = threading.Lock()
        self._moved = threading.Condition()
        self._backlog = Backlog(ledger)
        self._worker: Worker | None = None
        self._readers = threading.local()
        self._follower: threading.Thread | None = None
        self._serving = self._stopping = False
        self._paced = 0
        self._spare_path = path.with_suffix(".next")
        _delete(self._spare_path)  # a crash may have left one
        self._open(config)
        ledger.on_commit = self._take

    def _open(self, config: Config) -> None:
        self._opening = object()
        self._open_engine(config)
        self._files = self._identify_files()

    def _identify_files(self) -> list[int | None]:
        files = (Path(f"{self.path}{suffix}") for suffix in _SUFFIXES)
        return list(map(_inode, files))

    def _mend_if_deleted(self) -> None:
        """Otherwise we would go on in a file with no name, while the worker and the readers made new ones."""
        if self._identify_files() != self._files:
            with self._working:
                if self._identify_files() != self._files:
                    self._start_afresh()

    def _open_engine(self, config: Config) -> None:
        try:
            self.engine = Engine(self.path, None, config, self.ledger.read.entries)
            # The ledger may have been restored or replaced since the index was made.
            marks = [mark_of(entry) for entry in self.ledger.read.entries([self.upto])]
            if not self.upto or marks == [self.engine.mark]:
                return
            self.engine.db.close()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise Unavailable(f"Cannot open the index {self.path}: {error}.") from None
        _delete(self.path)
        self.engine = Engine(self.path, None, config, self.ledger.read.entries)

    @property
    def upto(self) -> int:
        return self.engine.upto

    @property
    def lag(self) -> int:
        return max(0, self.ledger.size - self.upto)

    def _take(self, rows: list[Stored]) -> None:
        self._backlog.hold(rows)
        with self._moved:
            self._moved.notify_all()

    def catch_up(self, *, quietly: bool = False) -> None:
        """Judge every event that is stored now."""
        self._mend_if_deleted()
        target, first, mended = self.ledger.size, self.upto, False
        while self.upto < target and not self._stopping:
            with self._working:
                self._mend_if_deleted()
                if not (batch := self._backlog.take(self.upto)):
                    self.engine.upto = max(self.upto, target)  # the rows are gone, which `verify` reports
                    break
                try:
                    self._advance(batch)
                except Replay:
                    first = 0
                except sqlite3.Error as error:
                    if mended or not is_damage(error):
                        raise Unavailable(f"Cannot update the index {self.path}: {error}.") from None
                    self._start_afresh()
                    first, mended = 0, True
            self.error = None
            if target - first > BATCH and not quietly:
                self.progress("Analysing", min(self.upto, target) - first, target - first)
            with self._moved:
                self._moved.notify_all()

    def _advance(self, batch: list[Stored]) -> None:
        if self._worker is None:
            self.engine.advance(list(map(parse, batch)))
            return
        try:
            self._worker.advance(batch, self.engine.cx.config, lambda: self._backlog.read_ahead(batch[-1][0]))
        finally:
            self.engine.reload()

    def keep_up(self) -> None:
        """After a commit. A command that stores much has it judged in the background."""
        if not (self._serving or self._follower) and self.lag >= _WORTH_A_WORKER:
            self._start_following()

    def pace(self) -> None:
        """Hold up a writer of history until its previous batch is judged, so that live events find a short queue."""
        previous, self._paced = self._paced, self.ledger.size
        if self._serving:
            self.settle(upto=previous)

    def finish(self) -> None:
        """Judge what this process stored, so that the next command need not read it back."""
        if self._worker or self._backlog:
            self.settle()

    def settle(self, wait: float | None = _READ_WAIT, upto: int | None = None) -> bool:
        """Wait until the events stored so far, or those up to a `seq`, are judged, and say whether they are.

        Only a server heeds the arguments; a command judges everything.
        """
        if not self._serving:
            self._stop_following()
            self.catch_up()
            return True
        self._mend_if_deleted()
        target = self.ledger.size if upto is None else upto
        with self._moved:
            self._moved.notify_all()
            self._moved.wait_for(lambda: self.upto >= target or self.error or self._stopping, wait)
        return self.upto >= target

    def read(self, wait: float | None = _READ_WAIT, upto: int | None = None) -> Context:
        self.settle(wait, upto)
        if getattr(self._readers, "opening", None) is not self._opening:
            with self._replacing:
                self._readers.db, self._readers.opening = connect(self.path), self._opening
            self._readers.db.execute("PRAGMA query_only = true")
        return Context(self._readers.db, self.engine.cx.config, self.engine.entries)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """No batch runs during the block, and no other process has the index open."""
        with self._working:
            if self._worker:
                self._worker.release()
            yield

    def configure(self, config: Config) -> None:
        self._mend_if_deleted()
        with self._alone():
            self.engine.configure(config)

    def rebuild(self, *, forget: bool = False) -> None:
        """Judge everything again. With `forget`, withdrawn findings go too, and no byte of the old index stays."""
        self._mend_if_deleted()
        if forget:
            self._start_afresh()
        else:
            with self._alone():
                self._backlog.clear()
                self.engine.discredited = {}
                self.engine.reset()
        self.settle(None)

    @contextmanager
    def forgetting(self, ranges: Sequence[Sequence[int]]) -> Iterator[None]:
        """The block erases these runs of `seq` in the ledger. Afterwards the index holds nothing derived from them.

        In a server the old index goes on judging new events until the new one is ready.
        """
        file = self._spare_path
        if not self._serving:
            yield
            self.rebuild(forget=True)
            return

        def tell() -> None:
            if self._stopping:
                raise Unavailable("The server is stopping; the erasure is finished when it next starts.")
            self.progress("Erasing", spare.upto, self.ledger.size)

        try:
            with closing(spare := Spare(self.ledger, file, ranges)):
                spare.catch_up(self.engine.cx.config, tell)
                yield
                spare.catch_up(self.engine.cx.config, tell)
            self._start_afresh(file)
        finally:
            _delete(file)
        self.settle(None)

    def _start_afresh(self, instead: Path | None = None) -> None:
        with self._alone(), self._replacing:
            self._backlog.clear()
            self.engine.db.close()
            _delete(self.path)
            if instead:
                instead.rename(self.path)
            self._open(self.engine.cx.config)

    def replay(self, config: Config) -> Context:
        """History judged under other settings, in an index that disappears when it is dropped."""
        engine, target = Engine("", None, config, self.ledger.read.entries), self.ledger.size
        while batch := next(self.ledger.read.pages(engine.upto, target), None):
            with suppress(Replay):
                engine.advance(batch)
            self.progress("Replaying", engine.upto, target)
        return engine.cx

    def follow(self) -> None:
        """From now on, judge in the background."""
        self._serving = True
        self._start_following()

    def _start_following(self) -> None:
        self._worker = self._worker or Worker(self.path, self.ledger.read.entries)
        self._follower = threading.Thread(target=self._follow, name="analysis", daemon=True)
        self._follower.start()

    def _follow(self) -> None:
        while not self._stopping:
            try:
                self.catch_up(quietly=not self._serving)
                self.error = None
            except Exception as error:
                if self.error is None:
                    log.error("Analysis is paused: %s", error)
                self.error = str(error)
            with self._moved:
                self._moved.notify_all()
                self._moved.wait_for(lambda: self._stopping or (self.lag and not self.error), 2)

    def _stop_following(self) -> None:
        if self._follower is None:
            return
        with self._moved:
            self._stopping = True
            self._moved.notify_all()
        self._follower.join()
        # A server stops only for good, and must then keep no request waiting.
        self._follower, self._stopping = None, self._serving

    def close(self) -> None:
        self._stop_following()
        if self._worker:
            self._worker.stop()
        if reader := getattr(self._readers, "db", None):
            reader.close()
        self.engine.db.close()
