"""The operator's own queries, run by a limited child process on copies."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from ..schemas.errors import BadInput
from ..schemas.events import Json
from ..schemas.limits import MAX_REQUEST, size_text
from .database import literal
from .rewrite import export_parquet
from .sql_child import MEMORY
from .store import Ledger

MAX_ROWS = 100_000
_FINDINGS = (
    "id: 'VARCHAR', type: 'VARCHAR', label: 'VARCHAR', placed_at: 'BIGINT', repo: 'VARCHAR',"
    " summary: 'VARCHAR', withdrawn: 'BOOLEAN', data: 'JSON'"
)


def run_query(ledger: Ledger, query: str, where: str, findings: Iterable[Json], seconds: float) -> list[Json]:
    """The query sees the tables `events` (those that match `where`) and `findings`."""
    with ledger.rewriting, tempfile.TemporaryDirectory(dir=ledger.home, prefix=".work-") as work:
        events, found, output = (Path(work) / name for name in ("events.parquet", "findings.jsonl", "answer"))
        export_parquet(ledger, where, events)
        with found.open("w") as file:
            file.writelines(json.dumps(finding) + "\n" for finding in findings)
        setup = (
            f"SET allowed_paths = [{literal(events)}, {literal(found)}];"
            f"CREATE VIEW events AS FROM read_parquet({literal(events)}, hive_partitioning = false);"
            "CREATE VIEW findings AS SELECT * REPLACE (make_timestamp(placed_at) AS placed_at)"
            f" FROM read_json({literal(found)}, format = 'newline_delimited', columns = {{{_FINDINGS}}})"
        )
        request = json.dumps({"setup": setup, "query": query, "rows": MAX_ROWS, "bytes": MAX_REQUEST})
        answer = _ask_child(request, output, seconds)
    if "error" in answer:
        raise BadInput(f"The query failed: {answer['error']}.")
    if len(answer["rows"]) > MAX_ROWS:
        raise BadInput(f"The query gives over {MAX_ROWS:,} rows; add a LIMIT, or use `turfwatch export`.")
    names = [
        name if name not in answer["columns"][:n] else f"{name}_{n}"
        for n, name in enumerate(answer["columns"])
    ]
    return [dict(zip(names, row, strict=True)) for row in answer["rows"]]


def _ask_child(request: str, output: Path, seconds: float) -> Json:
    command = [sys.executable, "-B", "-P", str(Path(__file__).with_name("sql_child.py"))]
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "HOME") if name in os.environ}
    with output.open("wb") as file, tempfile.TemporaryFile() as given:
        given.write(request.encode())
        given.seek(0)
        with subprocess.Popen(
            command, stdin=given, stdout=file, stderr=subprocess.DEVNULL, env=environment, cwd=output.parent
        ) as child:
            in_time = wait_within(child, seconds, MEMORY)
    if not in_time:
        return {"error": f"it ran for over {seconds:g} s; --timeout allows more"}
    if child.returncode:
        return {
            "error": f"it needs more memory than a query may take, or gives over {size_text(MAX_REQUEST)}"
        }
    return json.loads(output.read_bytes(), parse_constant=lambda _: None)


def wait_within(child: "subprocess.Popen[bytes]", seconds: float, memory: int) -> bool:
    """Wait for a child, and end it past either limit. Returns False if it ran out of time.

    It limits its own memory where it can, but macOS does not let it.
    """
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.02)
                return True
            with suppress(psutil.Error):
                if psutil.Process(child.pid).memory_info().rss > memory:
                    return True
        return False
    finally:
        child.kill()
