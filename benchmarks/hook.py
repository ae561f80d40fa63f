"""What the hook costs, against a bare start of the same Python.

    python benchmarks/hook.py [--runs N]

The cases take turns, so that they share the machine's load, and each is timed from start to exit.
`measure()` gives the same figures to a larger benchmark.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import venv
from dataclasses import dataclass
from pathlib import Path

from turfwatch.intake import spool
from turfwatch.service.setup.launcher import client_command, hook_words

TARGET = 2.0
BARE = "bare Python start"


@dataclass(frozen=True)
class Figure:
    case: str
    milliseconds: float
    ratio: float
    """The median, over that of `python -c pass`."""


def measure(runs: int = 40) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        repo, folder = _repository(Path(scratch)), os.path.join(scratch, "spool")
        # Exactly what a client runs: the installed command, through a shell.
        installed = ["sh", "-c", client_command(folder, "claude", connected_only=True)]
        # With no package installed, since the `.pth` files of some triple the time of a start.
        venv.create(empty := Path(scratch, "empty"), symlinks=True)
        cases = {BARE: ([str(empty / "bin/python"), "-c", "pass"], b"")}
        cases |= {
            case: (installed, json.dumps(payload).encode()) for case, payload in _payloads(repo).items()
        }
        cases["git post-commit"] = ([*hook_words(folder), "git", "post-commit"], b"")
        times: dict[str, list[float]] = {case: [] for case in cases}
        for _ in range(runs + 1):
            for case, (words, given) in cases.items():
                start = time.perf_counter()
                subprocess.run(words, input=given, cwd=repo, check=True)
                times[case].append(time.perf_counter() - start)
        if len(spool.waiting(folder)) != (runs + 1) * (len(cases) - 1):
            raise RuntimeError("some runs of the hook recorded nothing")
    medians = {case: statistics.median(taken[1:]) for case, taken in times.items()}
    return [Figure(case, median * 1000, median / medians[BARE]) for case, median in medians.items()]


def _repository(scratch: Path) -> Path:
    repo = scratch / "shop"
    git = ["git", "-C", str(repo), "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    (repo / ".git/turfwatch").mkdir(parents=True)
    (repo / ".git/turfwatch/connected").touch()
    (repo / "cart.py").write_text("".join(f"RATE_{n} = {n} / 100\n" for n in range(500)))
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True)
    return repo


def _payloads(repo: Path) -> dict[str, dict]:
    def call(event: str, tool: str, given: dict, **more: object) -> dict:
        common = {
            "session_id": "bc0270e5-823d-49fa-897a-bac55091e6de",
            "cwd": str(repo),
            "tool_use_id": "toolu_01",
        }
        return {**common, "hook_event_name": event, "tool_name": tool, "tool_input": given, **more}

    cart = repo / "cart.py"
    output = {"stdout": "tests/test_cart.py::test_rate PASSED\n" * 500, "stderr": ""}
    swap = {"file_path": str(cart), "old_string": "7 / 100", "new_string": "7 / 10"}
    return {
        "before a command": call("PreToolUse", "Bash", {"command": "pytest -v"}),
        "after a command, 18 kB of output": call(
            "PostToolUse", "Bash", {"command": "pytest -v"}, tool_response=output
        ),
        "after an edit of a 500-line file": call(
            "PostToolUse", "Edit", swap, tool_response={"originalFile": cart.read_text()}
        ),
        "a command that holds a secret": call(
            "PreToolUse", "Bash", {"command": "PGPASSWORD=hunter2 psql shop"}
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=40)
    for figure in measure(parser.parse_args().runs):
        verdict = "" if figure.case == BARE else "met" if figure.ratio <= TARGET else "missed"
        print(f"{figure.case:36} {figure.milliseconds:6.1f} ms {figure.ratio:5.2f}x  {verdict}")


if __name__ == "__main__":
    main()
