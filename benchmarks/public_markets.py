"""The price screens on other people's data, through the real import and analysis.

python benchmarks/public_markets.py FOLDER

The folder holds llm_prices.csv, diplomacy_messages.csv and whowhen_messages.csv.
docs/markets.md credits them.
"""

import csv
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from turfwatch.schemas.times import DAY, MINUTE, iso
from turfwatch.service.demo.world import START, World
from turfwatch.service.importing import documents, import_documents

# Each file with the columns that name a message's group, sender and recipient.
TALK = {
    "diplomacy_messages.csv": ("game", "sender", "receiver"),
    "whowhen_messages.csv": ("trace", "agent", None),
}


def messages(file: Path, group: str, sender: str, recipient: str | None) -> Iterator[dict]:
    """Neither set has times, so messages are put a minute apart."""
    with file.open(encoding="utf-8", newline="") as stream:
        for number, row in enumerate(csv.DictReader(stream)):
            yield {
                "kind": "message",
                "time": iso(START - 30 * DAY + number * MINUTE),
                "agent": f"{row[sender]}-{row[group]}",
                "to": recipient and f"{row[recipient]}-{row[group]}",
                "channel": row[group],
                "text": row["text"],
            }


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, World(Path(scratch)) as world:
        import_documents(
            world.door,
            world.service.setup(),
            documents([folder / "llm_prices.csv"]),
            trusted=False,
            defaults={},
        )
        for market in world.get("fleet/prices", competitive=1.473, monopoly=1.925):
            print(f"{market['verdict']}: {market['summary']}")
            print(f"  level {market['level']}, exact matches {market['match_share']:.0%}")
            print(f"  without the opening, p = {market['settled']['p']}; controls {market['controls']}")
    for name, columns in TALK.items():
        events = list(messages(folder / name, *columns))
        with tempfile.TemporaryDirectory() as scratch, World(Path(scratch)) as world:
            world.ingest(*events)
            found = world.get("fleet/agreements")
        accepted = sum(one["accepted"] for one in found)
        print(f"{name}: {len(events)} messages, {len(found)} alerts, {accepted} of them accepted")
        for one in found:
            print(f"  {one['kind']}: {[said['text'] for said in one['messages']]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
