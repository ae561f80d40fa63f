"""`make bench`: every target, measured in one run. For example: make bench BENCH='--events 1000000 --repo ~/src/big'"""

import argparse
import os
import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path

import freshness
import hook
import line_ownership
import otlp
import real_work
import rebase
import scale
from rig import Row, isolate


def _rows(folder: Path, given: argparse.Namespace) -> Iterator[Row]:
    repo, phoenix = given.repo, given.phoenix
    yield from real_work.measure(folder, given.team, given.small_team, given.agentsview)
    for case, (plain, watched) in rebase.measure(commits=200, runs=5).items():
        measured = f"{watched / plain:.2f} times: {watched:.2f} against {plain:.2f} s"
        yield Row(
            f"A rebase of 200 commits, with {case}", "2 times unwatched", measured, watched <= 2 * plain
        )
    yield from scale.measure(folder, given.events)
    yield from scale.measure_upkeep(folder)
    yield from freshness.measure(folder)
    worst = max(hook.measure(), key=lambda figure: figure.ratio)
    yield Row(
        "The hook, in its slowest case",
        "2 times a bare Python start",
        f"{worst.ratio:.2f} times: {worst.milliseconds:.0f} ms",
        worst.ratio <= 2,
    )
    what, target = "Whose lines each commit removed", "20 times `git blame`, agreeing on 98%"
    if repo:
        found = line_ownership.measure(repo)
        yield Row(
            what,
            target,
            f"{found.speedup:.0f} times, agreeing on {found.agreement:.1%}",
            found.speedup >= 20 and found.agreement >= 0.98,
        )
    else:
        yield Row(what, target, "give --repo", None)
    yield from otlp.measure(folder, phoenix)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    least = scale.ROUNDS * scale.SAMPLE
    parser.add_argument(
        "--events", type=int, default=10_000_000, help=f"the size of the large log; at least {least:,}"
    )
    parser.add_argument(
        "--phoenix", help="the `phoenix` executable, in an environment of its own; needs root"
    )
    parser.add_argument("--repo", type=Path, help="a real repository with a long history")
    parser.add_argument(
        "--team", type=Path, help="a team with about 300 MB of transcripts, as `make eval` takes it"
    )
    parser.add_argument("--small-team", type=Path, help="a smaller team, which is copied ten times")
    parser.add_argument(
        "--agentsview", help="the `agentsview` executable, in an environment of its own; needs root"
    )
    args = parser.parse_args()
    if args.events < least:
        parser.error(f"--events must be at least {least:,}")
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n"
    )
    print("| What | Target | Measured | |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as work:
        isolate(Path(work))
        for row in _rows(Path(work), args):
            print(row, flush=True)


if __name__ == "__main__":
    main()
