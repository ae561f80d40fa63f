"""A second index, derived in a process of its own while the first goes on judging new events."""

from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from ...ledger.store import Ledger
from ...ledger.stored import Stored, parse
from ...schemas.config import Config
from ...schemas.entry import Entry
from .engine import Replay, connect
from .worker import Worker


class Spare:
    def __init__(self, ledger: Ledger, path: Path, erased: Sequence[Sequence[int]]) -> None:
        """`erased` are runs of `seq`, in order, whose bodies it must never see."""
        self._ledger, self._path = ledger, path
        self._edges = [edge for first, last in erased for edge in (first, last + 1)]
        self._worker = Worker(path, self._entries)
        self.upto = 0

    def _is_erased(self, seq: int) -> bool:
        return bisect(self._edges, seq) % 2 == 1

    def _entries(self, seqs: Iterable[int]) -> list[Entry]:
        return [
            parse((one.seq, one.recorded_at, one.source, one.kind, None)) if self._is_erased(one.seq) else one
            for one in self._ledger.read.entries(seqs)
        ]

    def catch_up(self, config: Config, after_each: Callable[[], None]) -> None:
        """Judge every event that is stored now."""
        target = self._ledger.size
        while page := next(self._ledger.read.stored(self.upto, target), None):
            rows: list[Stored] = [(*row[:4], None) if self._is_erased(row[0]) else row for row in page]
            try:
                self._worker.advance(rows, config, lambda: None)
                self.upto = rows[-1][0]
            except Replay:
                self.upto = 0
            after_each()

    def close(self) -> None:
        """Leaves one file that can be renamed."""
        self._worker.stop()
        with closing(connect(self._path)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
