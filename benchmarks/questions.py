"""How quickly a server with a large log answers: lookups, console pages, and alerts under load."""

import random
import subprocess
import threading
import time
from collections.abc import Iterator
from itertools import islice

import orjson
from rig import PAGES, TURFWATCH, Row, Server, chromium, console, drawn, eventually, p95, timed, visit
from workload import Event

_RATE, _SECONDS = 500, 30


def alert_delay(server: Server) -> float:
    """Seconds from a new agent's skipping the hooks to its alert."""
    agent = f"rogue-{time.monotonic_ns()}"
    event = {"kind": "tool_call", "agent": agent, "command": "git commit --no-verify -m x", "outcome": "ok"}

    def raised() -> bool:
        answer = server.http.get("/api/v1/alerts", params={"agent": agent})
        return answer.status_code != 503 and bool(answer.raise_for_status().json())  # 503: analysis is behind

    return timed(
        lambda: (server.http.post("/api/v1/events", json=[event]).raise_for_status(), eventually(raised, 600))
    )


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
        delays.append(alert_delay(server))
        time.sleep(0.5)
    stop.set()
    sender.join()
    return delays


def measure(server: Server, all_commits: list[str], stream: Iterator[Event], at: str) -> Iterator[Row]:
    commits = random.Random(1).sample(all_commits[:-1], 100)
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
        pages = {name or "inbox": timed(lambda name=name: visit(page, f"/{name}")) for name in (*PAGES, "")}
        slowest = ", ".join(
            f"{name} {pages[name]:.1f} s" for name in sorted(pages, key=lambda name: -pages[name])[:3]
        )
        yield Row(f"Each console page {at}", "1.5 s", f"the slowest: {slowest}", max(pages.values()) <= 1.5)
        delay = p95(_alert_delays(server, stream))
    yield Row(
        "Event to alert, at 500 events/s with the console open", "p95 1 s", f"{delay:.2f} s", delay <= 1
    )
