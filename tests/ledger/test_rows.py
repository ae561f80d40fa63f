import random

import duckdb

from turfwatch.ledger.migrations import migrate
from turfwatch.ledger.rows import insert_events


def test_many_rows_at_once_are_stored_as_they_are_one_by_one():
    chance = random.Random(1)
    times = [None, 0, -1, 1_790_000_000_123_456]
    texts = [None, "", "a", "it's", "größe 🌱", "a\0b"]
    blobs = [None, b"", b"\0\xff", bytes(range(32))]
    prints = [None, 0, 1, 2**63 + 1, 2**64 - 1]
    bodies = [b"{}", '{"text": "größe"}'.encode()]
    choices = [times, texts, texts, times, times, times, [None, True, False], texts, texts, texts, bodies]
    choices += [blobs, blobs, blobs, prints, prints]
    rows = [(seq, *map(chance.choice, choices)) for seq in range(1, 204)]

    def stored(batches):
        with duckdb.connect() as db:
            migrate(db)
            for batch in batches:
                insert_events(db, batch)
            return db.execute("FROM events ORDER BY seq").fetchall()

    at_once = stored([rows])
    assert at_once == stored([row] for row in rows)
    assert [row[-2:] for row in at_once] == [row[-2:] for row in rows]
