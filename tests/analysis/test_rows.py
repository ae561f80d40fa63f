import sqlite3

import pytest

from turfwatch.analysis.index.rows import insert_many


@pytest.mark.parametrize("count", [0, 1, 7, 8, 41, 75])
def test_rows_go_in_whole_and_in_order(count):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t (key PRIMARY KEY, last, nothing_, data, flag)")
    rows = [(n % 50, n, None, b"\0", True) for n in range(count)]
    insert_many(db, "INSERT INTO t", iter(rows), "ON CONFLICT DO UPDATE SET last = excluded.last")
    assert db.execute("SELECT * FROM t ORDER BY key").fetchall() == list(
        {row[0]: row for row in rows}.values()
    )
