"""What the git hooks add to a rebase, against an unwatched twin.

    python benchmarks/rebase.py [--commits N] [--runs N]

The repositories take turns, so that they share the machine's load. The fastest run of each counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from turfwatch.gitio import scratch

CASES = {"hooks in the git folder": None, "core.hooksPath": ".githooks"}


def _repository(folder: Path, commits: int, hooks_path: str | None) -> Path:
    folder.mkdir()

    def git(*words: str) -> None:
        scratch.run(folder, *words, at=time.time_ns() // 1000)

    git("init", "-q", "-b", "main")
    for key, value in {
        "user.name": "Dev",
        "user.email": "dev@example.com",
        "core.hooksPath": hooks_path,
    }.items():
        if value:
            git("config", key, value)
    git("commit", "-q", "--allow-empty", "-m", "Start")
    for number in range(commits):
        (folder / f"{number}.txt").write_text(f"{number}\n")
        git("add", ".")
        git("commit", "-qm", f"Step {number}")
    return folder


def measure(commits: int, runs: int) -> dict[str, tuple[float, float]]:
    """For each case, the seconds unwatched and watched."""
    figures = {}
    for case, hooks_path in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            env = {"PATH": os.environ["PATH"], "HOME": folder, "TURFWATCH_HOME": f"{folder}/turfwatch"}
            plain, watched = (
                _repository(Path(folder, name), commits, hooks_path) for name in ("plain", "watched")
            )
            init = [sys.executable, "-m", "turfwatch", "init", str(watched), "--local", "--no-scan"]
            subprocess.run(init, env=env, check=True, capture_output=True)
            times: dict[Path, list[float]] = {plain: [], watched: []}
            for repo in [plain, watched] * runs:
                start = time.perf_counter()
                subprocess.run(["git", "rebase", "-qf", f"HEAD~{commits}"], cwd=repo, env=env, check=True)
                times[repo].append(time.perf_counter() - start)
            figures[case] = min(times[plain]), min(times[watched])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    for case, (plain, watched) in measure(given.commits, given.runs).items():
        print(f"{case:24} {plain:5.2f} s unwatched {watched:5.2f} s watched {watched / plain:5.2f}x")


if __name__ == "__main__":
    main()
