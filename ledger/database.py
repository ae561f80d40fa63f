"""The DuckDB file: its settings, and who may use it when.

Nothing else in the process may open this file, even to read or copy it: closing any handle to it drops
DuckDB's lock, and a second writer then loses rows without an error.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from ..schemas.errors import Unavailable
from ..schemas.limits import MIB
from ..schemas.surrogates import without_surrogates
from .migrations import migrate

Connection = duckdb.DuckDBPyConnection

# With DuckDB's defaults a million events take twice the memory, and commits stall for seconds.
_BASE_MEMORY = 96 * MIB
_SETTINGS: dict = {
    "threads": 2,  # each takes buffers of its own, so one for every core would not fit in the limit
    "checkpoint_threshold": "16MiB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_UNREADABLE = (
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.InvalidInputException,
    duckdb.OutOfMemoryException,
)
ROW_GROUP = 16384
_ATTACH_OPTIONS = f"ROW_GROUP_SIZE {ROW_GROUP}, STORAGE_VERSION 'v1.4.0'"


def literal(value: object) -> str:
    """A value as SQL text. Binding a parameter makes DuckDB import pandas, which triples a command's start-up."""
    if value is None:
        return "NULL"
    if isinstance(value, bool | int):
        return str(value)
    if isinstance(value, bytes):
        return f"unhex('{value.hex()}')"
    text = without_surrogates(str(value))
    return f"decode(unhex('{text.encode().hex()}'))" if "\0" in text else "'" + text.replace("'", "''") + "'"


def timestamp(at: int | None) -> str:
    return "NULL" if at is None else f"make_timestamp({int(at)}::BIGINT)"


def attach(db: Connection, path: Path, name: str) -> None:
    db.execute(f"ATTACH {literal(path)} AS {name} ({_ATTACH_OPTIONS})")


class Database:
    """`log` is a view of every event, in the file or in the Parquet archive."""

    def __init__(self, path: Path, archive: Path) -> None:
        self.path = path
        self.archive = archive
        self._gate = threading.Condition()
        self._users = 0
        self._closed_for_work = False
        self._db: Connection | None = None
        self._memory: int | None = None
        self.open()

    def open(self) -> None:
        db = duckdb.connect(config={**_SETTINGS, "temp_directory": f"{self.path}.tmp"})
        try:
            db.execute("SET enable_progress_bar = false")
            attach(db, self.path, "ledger")
            db.execute("USE ledger")
            self.version = migrate(db)
            self.define_log(db)
            if self._memory:
                db.execute(f"SET memory_limit = '{self._memory}B'")
        except duckdb.Error as error:
            db.close()
            raise Unavailable(f"Cannot open the ledger {self.path}: {cause_of(error)}.") from None
        except BaseException:
            db.close()
            raise
        self._db = db

    def allow_memory(self, extra: int) -> None:
        """Limit DuckDB to its base and at least this many bytes more. The limit never falls."""
        if (memory := _BASE_MEMORY + extra) > (self._memory or 0):
            self.rows(f"SET memory_limit = '{memory}B'")
            self._memory = memory

    def archive_files(self, db: Connection) -> list[Path]:
        return [
            self.archive / row[0] for row in db.execute("SELECT file FROM archives ORDER BY 1").fetchall()
        ]

    def define_log(self, db: Connection) -> None:
        # A missing file is left out, so that `verify` can run and name the events that went with it.
        files = [literal(file) for file in self.archive_files(db) if file.is_file()]
        older = (
            f" UNION ALL FROM read_parquet([{', '.join(files)}], hive_partitioning = false)" if files else ""
        )
        db.execute(f"CREATE OR REPLACE VIEW memory.main.log AS FROM ledger.main.events{older}")

    def close(self) -> None:
        if self._db is not None:
            with suppress(duckdb.Error):  # a full disk fails the closing checkpoint; the WAL has it all
                self._db.close()
            self._db = None

    @contextmanager
    def cursor(self) -> Iterator[Connection]:
        """A connection of one's own. Finish each result with `fetchall`."""
        with self._gate:
            self._gate.wait_for(lambda: not self._closed_for_work)
            if self._db is None:
                self.open()
            assert self._db is not None
            db = self._db
            self._users += 1
        try:
            with db.cursor() as cursor:
                yield cursor.execute("SET search_path = 'ledger.main,memory.main'")
        finally:
            with self._gate:
                self._users -= 1
                self._gate.notify_all()

    def rows(self, sql: str) -> list[tuple]:
        try:
            with self.cursor() as db:
                return db.execute(sql).fetchall()
        except _UNREADABLE as error:
            raise Unavailable(f"Cannot read the ledger: {cause_of(error)}.") from None

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Wait for every cursor and close the file, so that it can be replaced. The next cursor opens it again."""
        with self._gate:
            self._closed_for_work = True
            try:
                self._gate.wait_for(lambda: self._users == 0)
                self.close()
                yield
            finally:
                self._closed_for_work = False
                self._gate.notify_all()


def cause_of(error: Exception) -> str:
    return str(error).split("\n")[0].rstrip(".")[:300]
