"""Where the time and the bytes of an event go: the ledger, then each analysis stage, in one process.

python benchmarks/stages.py [EVENTS [EVENTS_A_BATCH]]
"""

import gc
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from workload import GAP, Fleet

from turfwatch.analysis.engine.stages import STAGES
from turfwatch.schemas import times
from turfwatch.schemas.delivery import Batch, Record
from turfwatch.service.core import Service


def main(events: int = 100_000, step: int = 5000) -> None:
    spent: Counter[str] = Counter()

    def timed(name: str, run: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any) -> Any:
            began = time.thread_time()
            try:
                return run(*args)
            finally:
                spent[name] += time.thread_time() - began

        return wrapper

    for stage, update in [(stage, stage.update) for stage in STAGES]:
        stage.update = timed(stage.name, update)
    stream, halves = iter(Fleet(times.now() - events * GAP)), []
    gc.disable()  # its pauses would be charged to whichever stage they fell in
    with tempfile.TemporaryDirectory() as home, closing(Service(Path(home))) as service:
        for _ in range(2):
            spent.clear()
            for _ in range(events // 2 // step):
                batch = Batch(
                    "import:fleet", [Record(event) for event in islice(stream, step)], trusted=True, own=True
                )
                timed("(ledger)", service.ledger.append)(batch)
                timed("(all analysis)", service.analyst.settle)()
                gc.collect(1)
            halves.append(dict(spent))
        db = service.analyst.read().db
        print("CPU microseconds an event, in the first and the second half")
        for name in sorted(spent, key=lambda name: -spent[name]):
            print(f"{name:24}", *(f"{half.get(name, 0) / events * 2e6:8.1f}" for half in halves))
        print("Bytes an event in the index")
        sizes = (
            "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1"
            " ORDER BY 2 DESC LIMIT 14"
        )
        for name, size in db.execute(sizes):
            print(f"{name:24}{size / events:9.1f}")
        print("Findings:", dict(map(tuple, db.execute("SELECT label, count(*) FROM findings GROUP BY 1"))))
        print("Failed:", list(map(tuple, db.execute("SELECT * FROM stage_failures"))))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
