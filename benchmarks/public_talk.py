"""Other people's sets of messages, as events."""

import csv
from pathlib import Path

from turfwatch.schemas.times import DAY, MINUTE, iso
from turfwatch.service.demo.world import START


def messages(file: Path) -> list[dict]:
    """The columns are `text`, `game` or `trace`, `sender` or `agent`, and perhaps `receiver`.

    There are no times, so messages are put a minute apart.
    """
    with file.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    return [
        {
            "kind": "message",
            "time": iso(START - DAY + (number - len(rows)) * MINUTE),
            "channel": (group := row.get("game") or row["trace"]),
            "agent": f"{row.get('sender') or row['agent']}-{group}",
            "to": f"{row['receiver']}-{group}" if row.get("receiver") else None,
            "text": row["text"],
        }
        for number, row in enumerate(rows)
    ]
