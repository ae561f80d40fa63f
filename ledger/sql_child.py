"""Runs one query over Parquet copies, as a script in a process of its own.

In the ledger's process no setting is enough: a SELECT can delete rows, reading the database file drops its
lock, and one expression can take gigabytes past the memory limit. Here the system enforces the limits, and
the ledger is out of reach. Reads a JSON request on standard input, and prints a JSON answer.
"""

import json
import resource
import sys

MEMORY = 1536 * 1024 * 1024


def _json_value(value: object) -> object:
    from decimal import Decimal

    if isinstance(value, Decimal):
        return float(value)
    return value.hex() if isinstance(value, bytes) else getattr(value, "isoformat", value.__str__)()


def answer(request: dict) -> dict:
    import duckdb

    settings = {
        "threads": 2,
        "memory_limit": "768MB",
        "temp_directory": "",
        "autoinstall_known_extensions": False,
    }
    db = duckdb.connect(
        config=settings | {"autoload_known_extensions": False, "python_enable_replacements": False}
    )
    try:
        db.execute(request["setup"])
        db.execute(
            "SET enable_progress_bar = false; SET enable_external_access = false; SET lock_configuration = true"
        )
        statements = db.extract_statements(request["query"])
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            return {"error": "give exactly one SELECT statement; the log is read-only"}
        db.execute("BEGIN TRANSACTION READ ONLY")
        result = db.execute(request["query"])
        columns = [column[0] for column in result.description]
        return {"columns": columns, "rows": result.fetchmany(request["rows"] + 1)}
    except (duckdb.OutOfMemoryException, MemoryError):
        return {"error": "it needs more memory than a query may take"}
    except duckdb.Error as error:
        return {"error": " ".join(str(error).split("\n\n")[0].split()).rstrip(".")[:400]}


def main() -> None:
    request = json.load(sys.stdin)
    for limit, value in (
        (resource.RLIMIT_DATA, MEMORY),
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_FSIZE, request["bytes"]),
    ):
        try:
            resource.setrlimit(limit, (value, value))
        except (ValueError, OSError):
            if limit != resource.RLIMIT_DATA:  # macOS refuses that one, so the parent watches too
                raise
    json.dump(answer(request), sys.stdout, default=_json_value)


if __name__ == "__main__":
    main()
