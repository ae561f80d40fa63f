import sqlite3
from collections import namedtuple

import pytest

from turfwatch.analysis.index.rows import insert, insert_many, insert_one


@pytest.mark.parametrize("count", [0, 1, 7, 8, 41, 75])
def test_rows_go_in_whole_and_in_order(count):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t (key PRIMARY KEY, last, nothing_, data, flag)")
    rows = [(n % 50, n, None, b"\0", True) for n in range(count)]
    insert_many(db, "t", "key, last, nothing_, data, flag", iter(rows), upsert="last = excluded.last")
    assert db.execute("SELECT * FROM t ORDER BY key").fetchall() == list(
        {row[0]: row for row in rows}.values()
    )


def test_values_go_to_the_columns_that_they_name_in_any_order():
    db = sqlite3.connect(":memory:")
    db.execute('CREATE TABLE t (key PRIMARY KEY, "commit", note)')
    insert(db, "t", [namedtuple("Row", "commit key")("abc", 1)])
    insert_one(db, "t", note="first", key=2)
    insert_one(db, "t", note="second", key=2, upsert="note = excluded.note")
    insert_one(db, "t", "IGNORE", note="third", key=2)
    assert db.execute("SELECT * FROM t ORDER BY key").fetchall() == [(1, "abc", None), (2, None, "second")]
