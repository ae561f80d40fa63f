"""Inserting rows into the index, always by the names of their columns."""

import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import Any, Literal, NamedTuple

OnConflict = Literal["FAIL", "IGNORE", "REPLACE"]
"""Not SQLite's default, ABORT: to undo a statement that fails halfway, it first copies each page that it changes."""
_ROWS_A_STATEMENT = (32, 8, 1)

# For a value that is no int, float or str, sqlite3 searches for an adapter, and failing to find one
# costs several times as much as binding the value. These change no value, and are found at once.
sqlite3.register_adapter(type(None), {}.get)
sqlite3.register_adapter(bytes, bytes)
sqlite3.register_adapter(bool, int)


def insert(
    db: sqlite3.Connection,
    table: str,
    rows: Iterable[NamedTuple],
    on_conflict: OnConflict = "FAIL",
    upsert: str = "",
) -> None:
    """Store rows in the columns that their fields name. `upsert` is what to set in a row that is there already."""
    if rows := list(rows):
        insert_many(db, table, ", ".join(rows[0]._fields), rows, on_conflict, upsert)


def insert_one(
    db: sqlite3.Connection, table: str, on_conflict: OnConflict = "FAIL", /, *, upsert: str = "", **row: Any
) -> sqlite3.Cursor:
    """Store one row, given as `column=value`."""
    return db.execute(_statement(table, ", ".join(row), 1, on_conflict, upsert), [*row.values()])


def insert_many(
    db: sqlite3.Connection,
    table: str,
    columns: str,
    rows: Iterable[Sequence[Any]],
    on_conflict: OnConflict = "FAIL",
    upsert: str = "",
) -> int:
    """Store plain tuples in `columns`, which are separated by commas. Returns how many were stored.

    Many rows go to a statement, so SQLite opens each index once for all of them, and Python gives up the
    interpreter lock once.
    """
    rows, done, stored = list(rows), 0, 0
    for size in _ROWS_A_STATEMENT:
        while len(rows) - done >= size:
            statement = _statement(table, columns, size, on_conflict, upsert)
            stored += db.execute(statement, list(chain.from_iterable(rows[done : done + size]))).rowcount
            done += size
    return stored


@lru_cache(maxsize=512)
def _statement(table: str, columns: str, rows: int, on_conflict: OnConflict, upsert: str) -> str:
    names = [f'"{name.strip()}"' for name in columns.split(",")]
    values = ", ".join([f"({', '.join('?' * len(names))})"] * rows)
    update = f" ON CONFLICT DO UPDATE SET {upsert}" if upsert else ""
    return f"INSERT OR {on_conflict} INTO {table} ({', '.join(names)}) VALUES {values}{update}"


def key_of(*parts: str) -> int:
    """A text as a number that fits an INT column."""
    return int.from_bytes(blake2b("\0".join(parts).encode(errors="replace"), digest_size=7).digest())
