"""Finding rows whose span of time meets another, without scanning past the few that last long."""

from ....schemas.times import SECOND

BRIEF = 10 * SECOND
SAME_PLACE = "(place IS NULL OR :place IS NULL OR place = :place)"
"""For a column that holds `place_key` of a worktree. One that is not known may be any."""
_MOST = 200


def span_indexes(table: str) -> str:
    """For a table with the columns `start` and `finish`."""
    return (
        f"CREATE INDEX {table}_brief ON {table} (finish) WHERE finish - start <= {BRIEF};"
        f"CREATE INDEX {table}_lasting ON {table} (finish) WHERE finish - start > {BRIEF};"
    )


def meeting(table: str, columns: str, longest: int, where: str = "true") -> str:
    """A query for the rows that meet the span from `:start` to `:finish`, and last at most `longest`."""
    parts = (
        f"SELECT * FROM (SELECT {columns} FROM {table} WHERE finish - start {test} {BRIEF}"
        f" AND finish BETWEEN :start AND :finish + {reach} AND start <= :finish AND {where}"
        f" ORDER BY finish LIMIT {_MOST})"
        for test, reach in (("<=", BRIEF), (">", longest))
    )
    return " UNION ALL ".join(parts)
