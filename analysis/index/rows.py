"""Writing many rows to the index quickly."""

import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import Any, Literal, NamedTuple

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
    on_conflict: Literal["FAIL", "IGNORE", "REPLACE"] = "FAIL",
    upsert: str = "",
) -> None:
    """Store rows in the columns that their fields name. `upsert` is what to set in a row that is there already."""
    if rows := list(rows):
        columns = ", ".join(f'"{name}"' for name in rows[0]._fields)
        update = upsert and f"ON CONFLICT DO UPDATE SET {upsert}"
        insert_many(db, f"INSERT OR {on_conflict} INTO {table} ({columns})", rows, update)


def insert_one(
    db: sqlite3.Connection,
    table: str,
    on_conflict: Literal["FAIL", "IGNORE", "REPLACE"] = "FAIL",
    /,
    **row: Any,
) -> sqlite3.Cursor:
    columns = ", ".join(f'"{name}"' for name in row)
    return db.execute(
        _statement(f"INSERT OR {on_conflict} INTO {table} ({columns})", len(row), 1, ""), [*row.values()]
    )


def insert_many(db: sqlite3.Connection, insert: str, rows: Iterable[Sequence[Any]], upsert: str = "") -> None:
    """Like `executemany` of `{insert} VALUES (?, …) {upsert}`, but with many rows to a statement.

    SQLite then opens each index once for all of them, and Python gives up the interpreter lock once.
    """
    rows, done = list(rows), 0
    for size in _ROWS_A_STATEMENT:
        while len(rows) - done >= size:
            statement = _statement(insert, len(rows[0]), size, upsert)
            db.execute(statement, list(chain.from_iterable(rows[done : done + size])))
            done += size


@lru_cache(maxsize=512)
def _statement(insert: str, columns: int, rows: int, upsert: str) -> str:
    # To undo a statement that fails halfway, SQLite would first copy each page that it changes.
    insert = insert.replace("INSERT INTO", "INSERT OR FAIL INTO", 1)
    row = f"({', '.join('?' * columns)})"
    return f"{insert} VALUES {', '.join([row] * rows)} {upsert}"


def key_of(*parts: str) -> int:
    """A text as a number that fits an INT column."""
    return int.from_bytes(blake2b("\0".join(parts).encode(errors="replace"), digest_size=7).digest())
