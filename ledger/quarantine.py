"""Rejected input, kept redacted in a JSON Lines file so that it can be mended and imported again."""

import json
import os
from pathlib import Path

from ..schemas.delivery import Reject
from ..schemas.events import Json
from ..schemas.limits import MIB
from ..schemas.times import iso

_ROTATE_AT = 64 * MIB


class Quarantine:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.older = path.with_suffix(".1.jsonl")

    def keep(self, source: str, rejects: list[Reject], at: int) -> None:
        if self.path.exists() and self.path.stat().st_size > _ROTATE_AT:
            self.path.replace(self.older)
        with open(
            self.path, "a", encoding="ascii", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            for bad in rejects:
                row = {
                    "at": iso(at),
                    "source": source,
                    "where": bad.where,
                    "cause": bad.cause,
                    "text": bad.text,
                }
                file.write(json.dumps(row) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def latest(self, count: int) -> list[Json]:
        """The newest rows first, from the last few megabytes."""
        if not self.path.exists():
            return []
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - 4 * MIB))
            lines = [
                line
                for line in file.read().splitlines()
                if line.startswith(b'{"at"') and line.endswith(b'"}')
            ]
        rows = []
        for line in lines[::-1][:count]:
            try:
                rows.append(json.loads(line))
            except ValueError:
                continue  # a row that a crash or a full disk cut short
        return rows
