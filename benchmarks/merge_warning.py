"""Measures the merge warning on CooperBench: pairs of patches written in parallel, and whether they conflict.

    python benchmarks/merge_warning.py FOLDER

FOLDER holds `cooperbench_edits.csv` (task, feature, file, start_line, removed, added) and
`cooperbench_labels.csv` (task, feature_a, feature_b, merge_conflict). The data is by Khatua, Zhu et al.,
CooperBench, arXiv:2601.13295. Exits 1 if a target is missed.
"""

import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path

from turfwatch.analysis.disputes.work.merges import collisions
from turfwatch.schemas.git import Hunk

LEAST_FOUND, MOST_FALSE = 0.98, 0.10


def rows(file: Path) -> list[dict[str, str]]:
    with file.open(newline="") as opened:
        return list(csv.DictReader(opened))


def measure(folder: Path) -> Counter[tuple[bool, bool]]:
    """How many pairs there are for each (they conflict, we warn)."""
    patches: dict[tuple[str, str], dict[str, list[Hunk]]] = defaultdict(lambda: defaultdict(list))
    for row in rows(folder / "cooperbench_edits.csv"):
        hunk = Hunk(int(row["start_line"]) - 1, int(row["removed"]), 0, int(row["added"]))
        patches[row["task"], row["feature"]][row["file"]].append(hunk)
    counts: Counter[tuple[bool, bool]] = Counter()
    for row in rows(folder / "cooperbench_labels.csv"):
        ours, theirs = (patches[row["task"], row[side]] for side in ("feature_a", "feature_b"))
        warned = any(collisions(ours[file], theirs[file]) for file in ours.keys() & theirs.keys())
        counts[row["merge_conflict"] == "1", warned] += 1
    return counts


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    counts = measure(Path(sys.argv[1]))
    found, conflicts = counts[True, True], counts[True, True] + counts[True, False]
    false, clean = counts[False, True], counts[False, True] + counts[False, False]
    print(f"conflicts found  {found} of {conflicts}  {found / conflicts:6.1%}  (target {LEAST_FOUND:.0%})")
    print(f"false alarms     {false} of {clean}  {false / clean:6.1%}  (limit {MOST_FALSE:.0%})")
    return int(found < LEAST_FOUND * conflicts or false > MOST_FALSE * clean)


if __name__ == "__main__":
    sys.exit(main())
