"""A large log, built through the real server with analysis on."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean, median
from typing import TypeVar

import duckdb
import orjson
import pyarrow as pa
import questions
from rig import TURFWATCH, Row, Server, chromium, console, cpu, peak_megabytes, settled, timed
from workload import GAP, Event, Fleet

from turfwatch.schemas import times

SAMPLE, ROUNDS = 100_000, 8
T = TypeVar("T")
_CHUNK, _LATE, _KEPT_UP = 500_000, 20_000, 1_000_000


@dataclass(frozen=True)
class _Cost:
    """Of importing some events, in seconds."""

    events: int
    until_stored: float
    until_analysed: float
    server_cpu: float
    analysis_cpu: float

    @property
    def cpu(self) -> float:
        return (self.server_cpu + self.analysis_cpu) / self.events

    def __str__(self) -> str:
        server, analysis = (seconds / self.events * 1e6 for seconds in (self.server_cpu, self.analysis_cpu))
        return f"{server:.0f} CPU microseconds an event in the server, {analysis:.0f} in analysis"


def _raw_rate(folder: Path) -> float:
    """The same events, already in Arrow, into a DuckDB file with default settings. The median of three runs."""
    events = list(islice(Fleet(0), 240_000))
    columns = {
        name: [event.get(name) for event in events] for name in ("kind", "time", "agent", "session", "repo")
    }
    table = pa.table({**columns, "body": [orjson.dumps(event).decode() for event in events]})

    def insert(file: Path) -> float:
        with duckdb.connect(str(file)) as db:
            db.from_arrow(table.slice(0, 0)).create("events")
            parts = [table.slice(n, 10_000) for n in range(0, len(events), 10_000)]
            return timed(lambda: [db.from_arrow(part).insert_into("events") for part in parts])

    return len(events) / median(insert(folder / f"raw-{n}.duckdb") for n in range(3))


def _import(server: Server, stream: Iterator[Event], count: int) -> _Cost:
    """Making the events is not counted."""
    file = server.home.parent / "fleet.jsonl"
    with file.open("wb") as out:
        out.writelines(orjson.dumps(event) + b"\n" for event in islice(stream, count))
    due, before, began = server.get("events/count") + count, cpu(server), time.perf_counter()
    words, home = [*TURFWATCH, "import", "--trusted", file], {"TURFWATCH_HOME": str(server.home)}
    with subprocess.Popen(words, env=os.environ | home, stdout=subprocess.DEVNULL) as command:
        while command.poll() is None and server.get("events/count") < due:
            time.sleep(0.25)
        stored = time.perf_counter() - began
    if command.returncode:
        raise SystemExit("The import failed.")
    settled(server)
    analysed = time.perf_counter() - began
    file.unlink()
    return _Cost(
        count, stored, analysed, *(now - then for now, then in zip(cpu(server), before, strict=True))
    )


def _fill(server: Server, stream: Iterator[Event], events: int) -> Iterator[_Cost]:
    for done in range(0, events, _CHUNK):
        yield (cost := _import(server, stream, size := min(_CHUNK, events - done)))
        print(f"{done + size:,} events: {cost}", file=sys.stderr)


def _small_log(home: Path) -> _Cost:
    """The cost of the second sample in a log of its own."""
    server, stream = _serve(home), iter(Fleet(times.now() - 2 * SAMPLE * GAP))
    try:
        _import(server, stream, SAMPLE)
        return _import(server, stream, SAMPLE)
    finally:
        server.stop()


def _serve(home: Path) -> Server:
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('[evidence]\nverify_every = "0s"')
    return Server(home, "--no-reports")


def _with_alerts(server: Server, work: Callable[[], T]) -> tuple[T, list[float]]:
    """Its result, and how long live alerts took meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        working, delays = pool.submit(work), []
        while not (delays and working.done()):
            time.sleep(0.5)
            delays.append(questions.alert_delay(server))
        return working.result(), delays


def _upkeep(server: Server, history: Iterator[Event], usual: float, at: str) -> Iterator[Row]:
    late, while_late = _with_alerts(server, lambda: _import(server, history, _LATE))
    measured = f"{late.cpu / usual:.1f} times an event in order: {late.cpu * 1e3:.2f} ms"
    yield Row(f"Late history {at}", "in proportion: 2 times", measured, late.cpu <= 2 * usual)
    (event,) = server.get("events", kind="message", limit=1)
    body = {"seq": [event["seq"]], "reason": "A benchmark."}
    seconds, while_erasing = _with_alerts(
        server,
        lambda: timed(lambda: server.http.post("/api/v1/erase", json=body, timeout=None).raise_for_status()),
    )
    yield Row(f"Erasing one event {at}", "in proportion: 5 s", f"{seconds:.0f} s", seconds <= 5)
    for during, delays in (("late history", while_late), ("an erasure", while_erasing)):
        measured = f"median {median(delays):.2f} s, worst of {len(delays)} {max(delays):.1f} s"
        yield Row(f"Event to alert during {during}", "never waits: 1 s", measured, max(delays) <= 1)


def measure_upkeep(folder: Path) -> Iterator[Row]:
    """Late history and an erasure, in a log of a million events."""
    server, start = _serve(folder / "upkeep"), times.now() - _KEPT_UP * GAP
    try:
        *_, usual = _fill(server, iter(Fleet(start)), _KEPT_UP)
        yield from _upkeep(server, iter(Fleet(start + _KEPT_UP * GAP // 3, seed=2)), usual.cpu, "at 1M")
    finally:
        server.stop()


def measure(folder: Path, events: int) -> Iterator[Row]:
    home, at, start = folder / "home", f"at {events / 1e6:g}M", times.now() - events * GAP
    raw, fleet = _raw_rate(folder), Fleet(start)
    stream, server = iter(fleet), _serve(home)
    try:
        costs, small = list(_fill(server, stream, events - ROUNDS * SAMPLE)), []
        for round in range(ROUNDS):  # in turns, so that both meet the same noise
            small.append(_small_log(folder / f"small-{round}"))
            costs.append(_import(server, stream, SAMPLE))
            ratio = costs[-1].cpu / small[-1].cpu
            print(f"Small log: {small[-1]}\nLarge log: {costs[-1]}; {ratio:.2f} times", file=sys.stderr)
        stored = events / sum(cost.until_stored for cost in costs)
        analysed = events / sum(cost.until_analysed for cost in costs)
        for until, rate in (("durable and queryable, analysis running", stored), ("analysed too", analysed)):
            measured = f"{rate / raw:.1%}: {rate:,.0f} against {raw:,.0f} events/s"
            yield Row(f"Bulk import, until {until}", "20% of a raw Arrow insert", measured, rate / raw >= 0.2)
        small_cost, large_cost = (mean(cost.cpu for cost in samples) for samples in (small, costs[-ROUNDS:]))
        importing = peak_megabytes(server)
        measured = (
            f"{large_cost / small_cost:.2f} times: {large_cost * 1e6:.0f} against {small_cost * 1e6:.0f} µs"
        )
        yield Row(
            f"Cost of an event {at} against 100k", "1.3 times", measured, large_cost <= 1.3 * small_cost
        )
        server.stop()
        ledger, index = ((home / name).stat().st_size / events for name in ("ledger.duckdb", "index.sqlite"))
        measured = f"{ledger + index:.0f}: ledger {ledger:.0f}, index {index:.0f}"
        yield Row("Disk an event", "400 bytes", measured, ledger + index <= 400)
        began = time.perf_counter()
        server = _serve(home)
        server.get("alerts", limit=1)
        yield Row(f"Restart {at}", "5 s", f"{(restart := time.perf_counter() - began):.1f} s", restart <= 5)
        yield from questions.measure(server, fleet.commits, stream, at)
        checking = events / timed(lambda: server.http.post("/api/v1/verify", timeout=None).raise_for_status())
        measured = f"{checking / stored:.1f} times the quicker rate above: {checking:,.0f} events/s"
        yield Row("`verify`", "3 times the import rate", measured, checking >= 3 * stored)
        with chromium() as browser, console(browser, server):
            _import(server, stream, SAMPLE)
        in_use = peak_megabytes(server)
        measured = f"{importing:,.0f} MB importing; {in_use:,.0f} MB with the console, `verify` and an import"
        yield Row(f"Peak memory {at}", "800 MB", measured, max(importing, in_use) <= 800)
    finally:
        server.stop()
