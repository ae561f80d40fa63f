"""What the service benchmarks share: a scratch home, a real server, a browser and a row of the table."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import running
from support.browser import PAGES, chromium, console, drawn, visit
from support.running import TURFWATCH, eventually
from support.turf import Log

__all__ = [
    "PAGES",
    "TURFWATCH",
    "Log",
    "Row",
    "Server",
    "chromium",
    "console",
    "cpu",
    "drawn",
    "eventually",
    "isolate",
    "p95",
    "peak_megabytes",
    "settled",
    "timed",
    "visit",
]


class Server(running.Server):
    def __init__(self, home: Path, *args: object) -> None:
        super().__init__(home, *args, cwd=home.parent)  # it would watch the repository that it is started in


@dataclass(frozen=True)
class Row:
    what: str
    target: str
    measured: str
    met: bool | None
    """None if it was not measured."""

    def __str__(self) -> str:
        verdict = {True: "met", False: "**missed**", None: "not run"}[self.met]
        return f"| {self.what} | {self.target} | {self.measured} | {verdict} |"


def isolate(folder: Path) -> None:
    """Nothing of the user's agents, git settings or turfwatch home is seen from here on."""
    for name in list(os.environ):
        if name.startswith((*running.INHERITED, "PYTHONDONTWRITE")):
            del os.environ[name]
    os.environ.update(HOME=str(folder), TURFWATCH_HOME=str(folder / "home"))


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def p95(values: Sequence[float]) -> float:
    return sorted(values)[round(0.95 * (len(values) - 1))]


def _processes(server: Server) -> list[psutil.Process]:
    main = psutil.Process(server.process.pid)
    return [
        main,
        *(child for child in main.children() if "turfwatch.analysis.engine.worker" in child.cmdline()),
    ]


def cpu(server: Server) -> list[float]:
    """The CPU seconds so far of the server, and of its analysis process."""
    return [sum(process.cpu_times()[:2]) for process in _processes(server)]


def peak_megabytes(server: Server) -> float:
    """The sum of each process's own peak, though the two need not fall together."""
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in _processes(server)]
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) * 1024 / 1e6


def settled(server: Server) -> None:
    """Wait until analysis has caught up."""
    while (health := server.get("health"))["analysed"] < health["size"]:
        time.sleep(0.1)
