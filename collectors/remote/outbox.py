"""The disk buffer of a collector on another host. It is the collectors' sink.

A batch and its source's position are saved in one transaction, and the batch is removed only once the
server has acknowledged it. When the buffer is full nothing is thrown away: batches are refused, so the
sources stay unread, and the time in which they were not watched is recorded as a gap.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...intake.redact import may_hold_secret, redact_value
from ...schemas.delivery import Batch, Receipt, Record, Reject
from ...schemas.errors import Unavailable
from ...schemas.events import Json
from ...schemas.limits import MIB
from ...schemas.surrogates import json_without_surrogates

OUTBOX_FILE = "outbox.sqlite"
PIECE = MIB // 2
"""Batches are stored in pieces of about this size, which fit a NATS message."""
_RESERVE = MIB
"""Room past the limit for coverage events, so that a full buffer can still say that it is full."""
_SCHEMA = """
PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, shift INT, batch BLOB);
CREATE TABLE IF NOT EXISTS positions (source TEXT, key TEXT, value TEXT, PRIMARY KEY (source, key));
"""


class Piece(NamedTuple):
    id: int
    shift: int | None
    """The last measurement of the clock before it was stored."""
    batch: bytes


class Outbox:
    def __init__(self, path: Path, limit: int, clock: Callable[[], int]) -> None:
        self.shift: int | None = None
        self.filled = threading.Event()
        """Set whenever something has been added."""
        self._path = path
        self._limit = limit
        self._clock = clock
        self._lock = threading.RLock()
        self._refused: set[str] = set()
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        self._db = sqlite3.connect(path, check_same_thread=False)
        with self._transaction() as db:
            db.executescript(_SCHEMA)
            self.size: int = db.execute("SELECT coalesce(sum(length(batch)), 0) FROM waiting").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.Error as error:
            raise Unavailable(f"Cannot use the buffer {self._path}: {error}.") from None

    def position(self, source: str) -> Json:
        with self._transaction() as db:
            rows = db.execute("SELECT key, value FROM positions WHERE source = ?", (source,))
            return {json.loads(key): json.loads(value) for key, value in rows}

    def ingest(self, batch: Batch) -> Receipt:
        pieces = list(_pieces(batch))
        size = sum(map(len, pieces))
        with self._lock:
            limit = self._limit + _RESERVE if batch.source == "service" else self._limit
            if size and self.size and self.size + size > limit:
                self._refuse(batch.source)
            with self._transaction() as db:
                db.executemany(
                    "INSERT INTO waiting VALUES (NULL, ?, ?)", [(self.shift, one) for one in pieces]
                )
                for key, value in batch.position.items():
                    row = (batch.source, json.dumps(key))
                    db.execute("DELETE FROM positions WHERE source = ? AND key = ?", row)
                    if value is not None:
                        db.execute("INSERT INTO positions VALUES (?, ?, ?)", (*row, json.dumps(value)))
            self.size += size
            if size:
                self._refused.discard(batch.source)
                self.filled.set()
        return Receipt(len(batch.records), rejects=batch.rejects, skipped=sum(batch.skipped.values()))

    def _refuse(self, source: str) -> None:
        cause = (
            f"The buffer is full ({self._limit / MIB:g} MiB), so {source} is not read until there is room."
        )
        if source != "service" and source not in self._refused:
            self._refused.add(source)
            self.note_gap(source, cause)
        raise Unavailable(cause)

    def note_gap(self, source: str, cause: str) -> None:
        event = {"kind": "coverage", "collector": source, "state": "gap", "error": cause}
        self.ingest(Batch("service", [Record(event, self._clock())], own=True))

    def oldest(self, most: int) -> list[Piece]:
        """The next pieces to deliver: at least one if any waits, and then up to `most` bytes."""
        pieces, size = [], 0
        with self._transaction() as db:
            for piece in map(Piece._make, db.execute("SELECT * FROM waiting ORDER BY id LIMIT 1000")):
                if (size := size + len(piece.batch)) > most and pieces:
                    break
                pieces.append(piece)
        return pieces

    def remove(self, pieces: list[Piece]) -> None:
        with self._lock:
            with self._transaction() as db:
                db.executemany("DELETE FROM waiting WHERE id = ?", [(piece.id,) for piece in pieces])
            self.size -= sum(len(piece.batch) for piece in pieces)


def _pieces(batch: Batch) -> Iterator[bytes]:
    def piece(records: list[bytes], rejects: list[bytes], skipped: object) -> bytes:
        lists = {"records": records, "rejects": rejects}
        fields = {name: list(map(orjson.Fragment, parts)) for name, parts in lists.items()}
        return orjson.dumps(
            {"source": source, "trusted": batch.trusted, "own": batch.own, "skipped": skipped, **fields}
        )

    source, skipped = (
        orjson.Fragment(_redacted(batch.source)),
        orjson.Fragment(_redacted(dict(batch.skipped))),
    )
    records, rejects, size = [], [], 0
    for item in (*batch.records, *batch.rejects):
        part = _serialised(item)
        if size and size + len(part) > PIECE:
            yield piece(records, rejects, {})
            records, rejects, size = [], [], 0
        (rejects if part.startswith(b'{"where"') else records).append(part)
        size += len(part)
    if size or batch.skipped:
        yield piece(records, rejects, skipped)


def _serialised(item: Record | Reject) -> bytes:
    if isinstance(item, Reject):
        return _redacted({"where": item.where, "cause": item.cause, "text": item.text[:100_000]})
    try:
        # A delivery may be repeated, so the server must be able to know every record again.
        key = item.key or os.urandom(12).hex()
        event = orjson.Fragment(_redacted(item.event))
    except (ValueError, TypeError, RecursionError):
        return _serialised(Reject(item.where, "is not plain JSON, or is nested too deeply"))
    fields = {"event": event, "observed_at": item.observed_at, "after": item.after}
    return orjson.dumps(
        {**fields, "key": orjson.Fragment(_plain(key)), "where": orjson.Fragment(_redacted(item.where))}
    )


def _plain(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # half a surrogate pair, as from a file name that is not UTF-8
        return orjson.dumps(json_without_surrogates(value))


def _redacted(value: Any) -> bytes:
    data = _plain(value)
    return orjson.dumps(redact_value(orjson.loads(data))) if may_hold_secret(data) else data
