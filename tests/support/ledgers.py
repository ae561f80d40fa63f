"""Small ledgers, and looking inside a home."""

import io

import duckdb
import pyarrow.parquet as pq

from turfwatch.schemas.delivery import Batch, Record


def messages(count, start=0, source="bus:test", **fields):
    events = (
        {"kind": "message", "id": f"m{n}", "agent": f"agent-{n % 3}", "text": f"Note {n}.", **fields}
        for n in range(start, start + count)
    )
    return Batch(source, [Record(event) for event in events])


def edit_file(home, *statements):
    """Change the ledger's file behind turfwatch's back."""
    with duckdb.connect(str(home / "ledger.duckdb")) as db:
        for statement in statements:
            db.execute(statement)


def files_holding(home, text):
    """The files under a home that hold this text: as raw bytes, or inside compressed columns."""
    found = []
    for file in (path for path in home.rglob("*") if path.is_file()):
        data = file.read_bytes()
        if file.suffix == ".parquet":
            data += repr(pq.read_table(io.BytesIO(data)).to_pylist()).encode()
        if file.suffix == ".duckdb":
            with duckdb.connect(str(file), read_only=True) as db:
                data += repr(
                    db.execute("FROM events").fetchall() + db.execute("FROM state").fetchall()
                ).encode()
        if text.encode() in data:
            found.append(str(file.relative_to(home)))
    return found
