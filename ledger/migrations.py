"""The ledger's tables, as numbered migrations. Add to the list; never edit an entry or alter hashed bytes."""

import duckdb

from ..schemas.errors import BadInput

# No primary key or index: DuckDB keeps those in memory, and runs out near four million rows.
MIGRATIONS: list[str] = [
    """
    CREATE TABLE events (
        seq BIGINT, recorded_at TIMESTAMP, source VARCHAR, kind VARCHAR,
        placed_at TIMESTAMP, time TIMESTAMP, observed_at TIMESTAMP, trusted BOOLEAN,
        agent VARCHAR, session VARCHAR, repo VARCHAR,
        body VARCHAR USING COMPRESSION zstd, salt BLOB, body_hash BLOB, leaf BLOB, key UBIGINT, twin UBIGINT);
    CREATE TABLE nodes (level INTEGER, position BIGINT, hash BLOB);
    CREATE TABLE checkpoints (size BIGINT, signed_at BIGINT, note VARCHAR);
    CREATE TABLE archives (file VARCHAR);
    CREATE TABLE state (scope VARCHAR, key VARCHAR, value VARCHAR);
    """,
]


def migrate(db: duckdb.DuckDBPyConnection, migrations: list[str] = MIGRATIONS) -> int:
    """Bring a ledger up to date, one transaction a step. Returns its format version."""
    db.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER)")
    version = db.execute("SELECT coalesce(max(version), 0) FROM migrations").fetchall()[0][0]
    if version > len(migrations):
        raise BadInput(
            f"This ledger has format version {version}, and this turfwatch reads up to {len(migrations)}; "
            "upgrade turfwatch."
        )
    for number, statements in enumerate(migrations[version:], version + 1):
        db.execute(f"BEGIN; {statements}; INSERT INTO migrations VALUES ({number}); COMMIT")
    return len(migrations)
