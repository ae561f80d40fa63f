"""A large log, built and questioned through the real server with analysis on."""

import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb
import orjson
import pyarrow as pa
from rig import TURFWATCH, Row, Server, chromium, console, cpu, drawn, eventually, p95, settled, timed, visit
from workload import GAP, Event, Fleet

from turfwatch.schemas import times

SAMPLE = 100_000
_CHUNK = 500_000
_PAGES = (
    "alerts",
    "disputes",
    "authority",
    "territories",
    "commits",
    "sessions",
    "fleet",
    "reports",
    "log",
    "coverage",
    "",
)
_RATE, _SECONDS = 500, 30


def _raw_rate(folder: Path) -> float:
    """The same events, already in Arrow, into a DuckDB file with default settings."""
    events = list(islice(Fleet(0), 240_000))
    columns = {
        name: [event.get(name) for event in events] for name in ("kind", "time", "agent", "session", "repo")
    }
    table = pa.table({**columns, "body": [orjson.dumps(event).decode() for event in events]})
    with duckdb.connect(str(folder / "raw.duckdb")) as db:
        db.from_arrow(table.slice(0, 0)).create("events")
        return len(events) / timed(
            lambda: [
                db.from_arrow(table.slice(n, 10_000)).insert_into("events")
                for n in range(0, len(events), 10_000)
            ]
        )


def _import(server: Server, stream: Iterator[Event], count: int) -> tuple[float, float]:
    """Seconds until the events are stored and analysed, and the server's CPU seconds. Making them is not counted."""
    file = server.home.parent / "fleet.jsonl"
    with file.open("wb") as out:
        out.writelines(orjson.dumps(event) + b"\n" for event in islice(stream, count))
    before = cpu(server)
    seconds = timed(
        lambda: (
            subprocess.run([*TURFWATCH, "import", "--trusted", file], check=True, capture_output=True),
            settled(server),
        )
    )
    file.unlink()
    return seconds, cpu(server) - before


def _peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _alert_delays(server: Server, stream: Iterator[Event]) -> list[float]:
    """Under a steady load, one new agent skips the hooks every half second."""
    client, stop = server.client(server.token("ingest")), threading.Event()
    load = [
        {**event, "time": None}
        for event in islice(stream, _RATE * _SECONDS * 2)
        if event["kind"] not in ("commit", "ref")
    ]

    def send() -> None:
        began = time.monotonic()
        for tick, at in enumerate(range(0, len(load), _RATE // 10)):
            if stop.wait(max(0, began + tick / 10 - time.monotonic())):
                return
            client.post("/api/v1/events", content=orjson.dumps(load[at : at + _RATE // 10]))

    (sender := threading.Thread(target=send)).start()
    delays, end = [], time.monotonic() + _SECONDS
    while time.monotonic() < end:
        event = {
            "kind": "tool_call",
            "agent": f"rogue-{len(delays)}",
            "command": "git commit --no-verify -m x",
            "outcome": "ok",
        }
        delays.append(
            timed(
                lambda e=event: (
                    client.post("/api/v1/events", json=[e]),
                    eventually(lambda: server.get("alerts", agent=e["agent"])),
                )
            )
        )
        time.sleep(0.5)
    stop.set()
    sender.join()
    return delays


def measure(folder: Path, events: int) -> Iterator[Row]:
    home, at = folder / "home", f"at {events / 1e6:g}M"
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('[evidence]\nverify_every = "0s"')
    raw, fleet = _raw_rate(folder), Fleet(times.now() - events * GAP)
    stream, server = iter(fleet), Server(home, "--no-reports")
    try:
        middle = events - 3 * SAMPLE
        sizes = [SAMPLE, SAMPLE, *(min(_CHUNK, middle - done) for done in range(0, middle, _CHUNK)), SAMPLE]
        costs = []
        for size in sizes:
            costs.append(_import(server, stream, size))
            print(
                f"{sum(sizes[: len(costs)]):,} events: {costs[-1][1] / size * 1e6:.0f} CPU microseconds each",
                file=sys.stderr,
            )
        rate, growth, peak = (
            events / sum(seconds for seconds, _ in costs),
            costs[-1][1] / costs[1][1],
            _peak_megabytes(server),
        )
        yield Row(
            "Bulk import, analysed",
            "15% of a raw Arrow insert",
            f"{rate / raw:.1%}: {rate:,.0f} against {raw:,.0f} events/s",
            rate / raw >= 0.15,
        )
        yield Row(f"Cost of an event {at} against 100k", "1.3 times", f"{growth:.2f} times", growth <= 1.3)
        yield Row(f"Peak memory {at}", "800 MB", f"{peak:,.0f} MB", peak <= 800)
        server.stop()
        ledger, index = ((home / name).stat().st_size / events for name in ("ledger.duckdb", "index.sqlite"))
        yield Row(
            "Disk an event",
            "400 bytes",
            f"{ledger + index:.0f}: ledger {ledger:.0f}, index {index:.0f}",
            ledger + index <= 400,
        )
        began = time.perf_counter()
        server = Server(home, "--no-reports")
        server.get("alerts", limit=1)
        yield Row(f"Restart {at}", "5 s", f"{(restart := time.perf_counter() - began):.1f} s", restart <= 5)
        yield from _questions(server, fleet, stream, at)
        checking = events / timed(lambda: server.http.post("/api/v1/verify", timeout=None).raise_for_status())
        yield Row(
            "`verify`",
            "3 times the import rate",
            f"{checking / rate:.1f} times: {checking:,.0f} events/s",
            checking >= 3 * rate,
        )
    finally:
        server.stop()


def _questions(server: Server, fleet: Fleet, stream: Iterator[Event], at: str) -> Iterator[Row]:
    commits = random.Random(1).sample(fleet.commits[:-1], 100)
    answer = p95([timed(lambda sha=sha: server.get("lookup", rev=sha[:10])) for sha in commits])
    yield Row(f"`lookup` through the service {at}", "p95 100 ms", f"{answer * 1000:.0f} ms", answer <= 0.1)
    whole = p95(
        [
            timed(
                lambda sha=sha: subprocess.run([*TURFWATCH, "lookup", sha], check=True, capture_output=True)
            )
            for sha in commits[:20]
        ]
    )
    yield Row("The whole `lookup` command", "0.5 s", f"p95 {whole:.2f} s", whole <= 0.5)
    with chromium() as browser, console(browser, server) as page:
        drawn(page)
        pages = {name or "overview": timed(lambda name=name: visit(page, f"/{name}")) for name in _PAGES}
        slowest = ", ".join(
            f"{name} {pages[name]:.1f} s" for name in sorted(pages, key=lambda name: -pages[name])[:3]
        )
        yield Row(f"Each console page {at}", "1.5 s", f"the slowest: {slowest}", max(pages.values()) <= 1.5)
        delay = p95(_alert_delays(server, stream))
    yield Row(
        "Event to alert, at 500 events/s with the console open", "p95 1 s", f"{delay:.2f} s", delay <= 1
    )
