"""How long a new commit, bus line, approval and flag take to appear in an open console."""

import json
import tempfile
import time
from pathlib import Path

from rig import Row, Server, chromium, console, eventually, isolate, timed, visit

from turfwatch.gitio import scratch
from turfwatch.schemas.times import now
from turfwatch.service.demo.scenario import Scenario

_ROUNDS = 5


def measure(folder: Path) -> list[Row]:
    with Scenario(folder / "fresh") as shop:
        pass

    def append(bus: str, event: dict) -> None:
        with (shop.buses / f"{bus}.jsonl").open("a") as file:
            file.write(json.dumps(event) + "\n")

    deeds = {
        "commit": lambda mark: scratch.run(shop.repo, "commit", "--allow-empty", "-m", mark, at=now()),
        "bus line": lambda mark: append("agents", {"kind": "message", "text": mark}),
        "approval": lambda mark: append(
            "operator", {"kind": "approval", "action": "grant", "grant": mark, "holder": "bo"}
        ),
        "flag": lambda mark: shop.write({f".flags/{mark}.approved": ""}, collect=False),
    }
    server, waits = Server(shop.home), {name: [] for name in deeds}
    try:
        eventually(
            lambda: any(
                one["source"] == "git:shop" and one["state"] == "live"
                for one in server.get("health")["sources"]
            )
        )
        with chromium() as browser, console(browser, server) as page:
            visit(page, "/log")
            for round in range(_ROUNDS):
                for n, (name, deed) in enumerate(deeds.items()):
                    time.sleep(0.73)  # out of step with every timer
                    deed(mark := f"mark-{round}-{n}")
                    shown = "mark => [...document.querySelectorAll('summary')].some(row => row.textContent.includes(mark))"
                    waits[name].append(
                        timed(
                            lambda shown=shown, mark=mark: page.wait_for_function(shown, arg=mark, polling=50)
                        )
                    )
    finally:
        server.stop()
    worst = {name: max(taken) for name, taken in waits.items()}
    measured = f"worst of {_ROUNDS}: " + ", ".join(
        f"{name} {seconds:.1f} s" for name, seconds in worst.items()
    )
    return [Row("From the deed to the open console", "2 s", measured, max(worst.values()) <= 2)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        isolate(Path(work))
        print(*measure(Path(work)))
