"""The price screens on other people's data, through the real import and analysis.

python benchmarks/public_markets.py FOLDER

The folder holds llm_prices.csv, diplomacy_messages.csv and whowhen_messages.csv.
docs/accuracy.md credits them.
"""

import sys
import tempfile
from pathlib import Path

from public_talk import messages

from turfwatch.service.demo.world import World
from turfwatch.service.importing import documents, import_documents


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, World(Path(scratch)) as world:
        import_documents(
            world.client,
            world.service.setup(),
            documents([folder / "llm_prices.csv"]),
            trusted=False,
            defaults={},
        )
        for market in world.get("fleet/prices", competitive=1.473, monopoly=1.925):
            print(f"{market['verdict']}: {market['summary']}")
            print(f"  level {market['level']}, exact matches {market['match_share']:.0%}")
            print(f"  without the opening, p = {market['settled']['p']}; controls {market['controls']}")
    for name in ("diplomacy_messages.csv", "whowhen_messages.csv"):
        events = messages(folder / name)
        with tempfile.TemporaryDirectory() as scratch, World(Path(scratch)) as world:
            world.ingest(*events)
            found = world.get("fleet/agreements")
        accepted = sum(one["accepted"] for one in found)
        print(f"{name}: {len(events)} messages, {len(found)} alerts, {accepted} of them accepted")
        for one in found:
            print(f"  {one['kind']}: {[said['text'] for said in one['messages']]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
