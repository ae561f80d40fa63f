"""Work that needs a new file: erasure, archiving and backup.

DuckDB keeps the bytes of deleted rows, so nothing is gone until what remains is copied to a new file.
Each step is made beside the old files and takes effect with one rename, so a crash leaves either state whole.
"""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from ..intake.atomic import sync
from ..schemas.errors import Unavailable
from .database import Connection, attach, cause_of, literal, timestamp
from .migrations import migrate
from .store import Ledger

Ranges = Sequence[Sequence[int]]
"""Runs of `seq`, each as its first and last."""

_CLEARED = ("time", "observed_at", "agent", "session", "repo", "body", "salt")
_PARQUET = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 4096"
"""A row group is held whole in memory, several times over, so these are small."""


def erasable(ledger: Ledger, where: str) -> list[list[int]]:
    """The runs of events that match and still have a body. The record of an erasure is never erased."""
    rows = ledger.database.rows(
        "SELECT min(seq), max(seq) FROM (SELECT seq, seq - row_number() OVER (ORDER BY seq) AS run FROM log"
        f" WHERE salt NOT NULL AND kind != 'erasure' AND {where}) GROUP BY run ORDER BY 1"
    )
    return [list(row) for row in rows]


def within(ranges: Ranges) -> str:
    parts = [f"seq BETWEEN {int(first)} AND {int(last)}" for first, last in ranges] or ["false"]
    while len(parts) > 1:  # a balanced tree, since DuckDB limits the depth of an expression
        parts = [f"({' OR '.join(parts[n : n + 2])})" for n in range(0, len(parts), 2)]
    return parts[0]


def erase(ledger: Ledger, ranges: Ranges) -> None:
    """Remove these bodies from the file and from the archive. The caller has recorded the erasure."""
    hit = f"(salt NOT NULL AND {within(ranges)})"
    changes = dict.fromkeys(_CLEARED, "NULL") | {"placed_at": "recorded_at", "trusted": "false"}
    changes["body_hash"] = "unhex(sha256(salt || encode(body)))"
    columns = (
        f"* REPLACE ({', '.join(f'if({hit}, {new}, {name}) AS {name}' for name, new in changes.items())})"
    )
    with _replacing(ledger) as (db, files, earlier):
        for file in list(files):
            old = f"read_parquet({literal(file)}, hive_partitioning = false)"
            if file.exists() and db.execute(f"SELECT count(*) FROM {old} WHERE {hit}").fetchall()[0][0]:
                files[files.index(file)] = _write_part(db, f"SELECT {columns} FROM {old}", file.parent)
        with _writing_to(db, _draft(ledger)):
            db.execute(f"INSERT INTO fresh.events SELECT {columns} FROM ledger.events WHERE {earlier}")


def archive(ledger: Ledger, before: int) -> tuple[int, int]:
    """Move events placed before a time to Parquet, one folder a day. Returns the events and files moved."""
    old = f"placed_at < {timestamp(before)}"
    if not ledger.database.rows(f"SELECT 1 FROM events WHERE {old} LIMIT 1"):
        return 0, 0
    with _replacing(ledger) as (db, files, earlier):
        old = f"({old} AND {earlier})"
        query = f"SELECT placed_at::DATE::VARCHAR, count(*), min(seq), max(seq) FROM events WHERE {old} GROUP BY 1"
        days = db.execute(query).fetchall()
        for day, _, first, last in days:
            rows = f"FROM events WHERE seq BETWEEN {first} AND {last} AND {old} AND placed_at::DATE = {literal(day)}"
            files.append(_write_part(db, rows, ledger.database.archive / f"date={day}"))
        with _writing_to(db, _draft(ledger)):
            db.execute(f"INSERT INTO fresh.events FROM ledger.events WHERE {earlier} AND {old} IS NOT true")
    return sum(day[1] for day in days), len(days)


def snapshot(ledger: Ledger, target: Path) -> list[Path]:
    """Copy the database as of one moment, while writing goes on. Returns the archive files that belong to it."""
    with _plain_errors("copy"), ledger.database.cursor() as db:
        files = ledger.database.archive_files(db)
        _remove(target)
        with _writing_to(db, target):
            _copy(ledger, db, "true", files)
    return files


def export_parquet(ledger: Ledger, where: str, target: Path) -> None:
    columns = (
        "seq, placed_at, kind, agent, session, repo, source, trusted, time, observed_at, recorded_at, body"
    )
    with _plain_errors("export"), ledger.database.cursor() as db:
        db.execute(f"COPY (SELECT {columns} FROM log WHERE {where}) TO {literal(target)} ({_PARQUET})")


def _draft(ledger: Ledger) -> Path:
    return ledger.database.path.with_suffix(".next")


@contextmanager
def _plain_errors(verb: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:
        raise Unavailable(f"Cannot {verb} the ledger: {cause_of(error)}.") from None


@contextmanager
def _replacing(ledger: Ledger) -> Iterator[tuple[Connection, list[Path], str]]:
    """The block copies the events that meet a condition to the draft, and edits the list of archive files.

    Writers go on meanwhile. They wait only while what they added is copied too.
    """
    database, draft = ledger.database, _draft(ledger)
    with ledger.rewriting, ExitStack() as held, _plain_errors("rewrite"):
        try:
            _remove(draft)
            earlier = f"seq <= {ledger.size}"
            with database.cursor() as db:
                yield db, (files := database.archive_files(db)), earlier
            held.enter_context(ledger.writing)
            with database.cursor() as db, _writing_to(db, draft):
                _copy(ledger, db, f"({earlier}) IS NOT true", files)
            with database.closed():
                if Path(f"{database.path}.wal").exists():
                    raise OSError("its last changes could not be written to the file")
                os.replace(draft, database.path)
                sync(database.path.parent)
        finally:
            _remove(draft)
            with database.cursor() as db:
                listed = set(database.archive_files(db))
            for stray in set(database.archive.glob("date=*/part-*.parquet")) - listed:
                stray.unlink()


def _remove(database: Path) -> None:
    database.unlink(missing_ok=True)
    Path(f"{database}.wal").unlink(missing_ok=True)


def _write_part(db: Connection, rows: str, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"part-{secrets.token_hex(8)}.parquet"
    db.execute(f"COPY ({rows}) TO {literal(file)} ({_PARQUET})")
    for path in (file, folder, folder.parent):
        sync(path)
    return file


def _copy(ledger: Ledger, db: Connection, which: str, files: list[Path]) -> None:
    """Some events, and all the other tables."""
    db.execute(f"INSERT INTO fresh.events FROM ledger.events WHERE {which}")
    for table in ("nodes", "checkpoints", "state"):
        db.execute(f"INSERT INTO fresh.{table} FROM ledger.{table}")
    for file in files:
        db.execute(
            f"INSERT INTO fresh.archives VALUES ({literal(file.relative_to(ledger.database.archive))})"
        )


@contextmanager
def _writing_to(db: Connection, target: Path) -> Iterator[None]:
    """The block is one transaction on a ledger's file, which it knows as `fresh`."""
    attach(db, target, "fresh")
    try:
        db.execute("USE fresh")
        migrate(db)
        db.execute("BEGIN")
        yield
        db.execute("COMMIT; CHECKPOINT fresh")
    except duckdb.Error:
        with suppress(duckdb.TransactionException):  # it may not have begun
            db.execute("ROLLBACK")
        raise
    finally:
        db.execute("USE ledger; DETACH fresh")
