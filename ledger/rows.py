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
    from .arrow import events_table

    db.register("incoming", events_table(rows))
    db.execute("INSERT INTO events FROM incoming")
    db.unregister("incoming")


def _as_sql(row: tuple) -> str:
    cells = [
        timestamp(cell) if n in _TIMES else literal(cell.decode() if n == 11 else cell)
        for n, cell in enumerate(row)
    ]
    return f"({', '.join(cells)})"
