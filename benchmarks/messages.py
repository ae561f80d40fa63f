"""Precision, recall, false alarms and speed of the message labels.

python benchmarks/messages.py LABELLED.jsonl      lines of {"text", "label"}; "none" for ordinary text
python benchmarks/messages.py ORDINARY.csv        a `text` column: counts what is labelled
python benchmarks/messages.py REPOSITORY          the same for its commit messages
python benchmarks/messages.py --growth            time against length, on text made to be slow
"""

import csv
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from turfwatch.analysis.parsing.text import LABELS, labels


def score(file: Path) -> None:
    rows = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    found = [labels(row["text"]) for row in rows]
    for label in LABELS:
        wanted = [label in got for row, got in zip(rows, found, strict=True) if row["label"] == label]
        given = sum(label in got for got in found)
        print(f"{label:16} precision {sum(wanted)}/{given}  recall {sum(wanted)}/{len(wanted)}")
    ordinary = [bool(got) for row, got in zip(rows, found, strict=True) if row["label"] == "none"]
    print(f"ordinary labelled {sum(ordinary)}/{len(ordinary)}")


def count(texts: list[str]) -> None:
    labels("load the phrases")
    half = len(texts) // 2
    found, costs = [], []
    for text in texts:
        start = time.thread_time()
        found.append(labels(text))
        costs.append((time.thread_time() - start) * 1e6)
    kinds = dict(Counter(one for got in found for one in got))
    print(f"{sum(map(bool, found))} of {len(texts)} labelled: {kinds}")
    later = sorted(costs[half:])  # by then most words have been met, as in a running service
    print(f"mean length {sum(map(len, texts)) / len(texts):.0f} characters")
    median, mean = later[len(later) // 2], sum(later) / len(later)
    print(f"CPU µs a message, second half: median {median:.0f}, mean {mean:.0f}")


def growth() -> None:
    for unit in ("the operator approved ", '" ', "`a", "'a ", "a/", "tests pass if not ", "测试通过", "\n"):
        costs = []
        for size in (50_000, 200_000):
            start = time.thread_time()
            labels("The operator approved it. " + unit * (size // len(unit)))
            costs.append(f"{size:,} characters {time.thread_time() - start:.2f} s")
        print(f"{unit!r:26} {'; '.join(costs)}")


def main(argument: str) -> None:
    path = Path(argument)
    if argument == "--growth":
        growth()
    elif path.suffix == ".jsonl":
        score(path)
    elif path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            count([row["text"] for row in csv.DictReader(file)])
    else:
        log = subprocess.run(
            ["git", "-C", argument, "log", "-z", "--format=%B"], capture_output=True, check=True
        )
        count(log.stdout.decode(errors="replace").split("\0")[:-1])


if __name__ == "__main__":
    for argument in sys.argv[1:] or sys.exit(__doc__):
        print(argument)
        main(argument)
