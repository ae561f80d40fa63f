"""Measures the worktree collector on a generated repository, with an ignored tree beside its files.

python benchmarks/worktree.py [FILES]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from turfwatch.collectors.base import Collector, Setup
from turfwatch.collectors.worktree.sources import collectors
from turfwatch.gitio import scratch
from turfwatch.schemas import times
from turfwatch.schemas.config import Config


def build(root: Path, files: int) -> None:
    for tree, count in (("src", files), ("node_modules", files // 10)):
        for n in range(count):
            folder = root / tree / str(n // 50)
            if n % 50 == 0:
                folder.mkdir(parents=True)
            (folder / f"{n}.py").write_text(f"value = {n % 100}\n")
    (root / ".gitignore").write_text("node_modules/\n")
    time.sleep(1)  # or git would distrust its own index, and read every file
    for args in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Begin")):
        scratch.run(root, *args, at=times.now())


def cpu_seconds(collector: Collector, polls: int = 1) -> float:
    """For one poll, git's share included."""
    before = sum(os.times()[:4])
    for _ in range(polls):
        for batch in collector.poll(live=True):
            collector.position |= batch.position
    return (sum(os.times()[:4]) - before) / polls


def main() -> None:
    files = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "repo")
        build(root, files)
        config = Config.model_validate({"repos": [{"path": str(root), "name": "repo"}]})
        (collector,) = collectors(Setup(Path(folder, "home"), config))
        print(f"{files:,} files, CPU time")
        print(f"first look      {cpu_seconds(collector):.2f} s")
        cpu_seconds(collector)
        print(f"idle poll       {cpu_seconds(collector, 1000) * 1000:.2f} ms")
        (root / "src/0/0.py").write_text("value = 'changed'\n")
        print(f"after one edit  {cpu_seconds(collector):.2f} s")
        collector.close()


if __name__ == "__main__":
    main()
