"""Inserting rows of `events`."""

from .database import Connection, literal, timestamp

_TIMES = (1, 4, 5, 6)
_ARROW_FROM = 200
"""Fewer rows go in as SQL text, which spares a short command the import of Arrow."""


def insert_events(db: Connection, rows: list[tuple]) -> None:
    """Each row has the table's columns in order, with the body as UTF-8 bytes."""
    if len(rows) < _ARROW_FROM:
        db.execute("INSERT INTO events VALUES " + ", ".join(map(_as_sql, rows)))
        return
    import pyarrow as pa

    time, text, blob, number = pa.timestamp("us"), pa.large_string(), pa.binary(), pa.uint64()
    types = [pa.int64(), time, text, text, time, time, time, pa.bool_(), text, text, text, text]
    types += [blob, blob, blob, number, number]
    pool = pa.system_memory_pool()  # Arrow's own would keep what it frees
    columns = zip(zip(*rows, strict=True), types, strict=True)
    arrays = [pa.array(column, type, memory_pool=pool) for column, type in columns]
    db.register("incoming", pa.table(arrays, names=[f"c{n}" for n in range(len(arrays))]))
    db.execute("INSERT INTO events FROM incoming")
    db.unregister("incoming")


def _as_sql(row: tuple) -> str:
    cells = [
        timestamp(cell) if n in _TIMES else literal(cell.decode() if n == 11 else cell)
        for n, cell in enumerate(row)
    ]
    return f"({', '.join(cells)})"
