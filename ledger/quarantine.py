"""Rejected input, kept redacted in a JSON Lines file so that it can be mended and imported again."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..intake.atomic import write_atomically
from ..intake.redact import redact_value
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

    def redact_again(self) -> None:
        """With today's redaction. A row that was cut short is dropped."""
        for file in filter(Path.exists, (self.path, self.older)):
            rows = _rows(file.read_bytes())
            write_atomically(file, "".join(json.dumps(redact_value(row)) + "\n" for row in rows))

    def latest(self, count: int) -> list[Json]:
        """The newest rows first, from the last few megabytes."""
        if not self.path.exists():
            return []
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - 4 * MIB))
            return list(_rows(file.read()))[::-1][:count]


def _rows(data: bytes) -> Iterator[Json]:
    for line in data.splitlines():
        with suppress(ValueError):  # a row that a crash or a full disk cut short
            if line.startswith(b'{"at"'):
                yield json.loads(line)
