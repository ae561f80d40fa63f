"""One home's files at a target.

A row belongs to one file, whose name never changes, so no crash and no reader can meet it twice. A manifest beside
the tables says what each file holds. An entry is taken out before its file is touched, and put back after.
"""

import tempfile
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from io import BytesIO
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from ...schemas.errors import Refused, Unavailable
from ...schemas.events import Json
from .target import DRAFT, Target


@dataclass(frozen=True)
class Part:
    number: int
    version: str
    """Changes whenever its rows would."""
    pages: Callable[[], Iterable[list[Json]]]


@dataclass(frozen=True)
class Table:
    name: str
    schema: pa.Schema
    parts: list[Part]


class Manifest(BaseModel):
    size: int = 0
    root: str = ""
    """With `size`: the largest tree of which any event may be in the copy."""
    files: dict[str, tuple[str, int]] = {}
    """The version and the length of each."""


class Copy:
    def __init__(self, target: Target, home_id: str, scratch: Path, stop: threading.Event) -> None:
        self._target, self._home_id, self._scratch, self._stop = target, home_id, scratch, stop
        self._manifest_path = f"_state/{home_id}.json"
        self.manifest = Manifest()
        self.written = self.removed = 0

    def load(self) -> None:
        try:
            self.manifest = Manifest.model_validate_json(self._target.read(self._manifest_path) or "{}")
        except ValidationError:
            raise Refused(
                f"{self._manifest_path} at {self._target.name} is damaged; "
                "`turfwatch publish --replace` writes the copy again."
            ) from None

    def update(self, table: Table, progress: Callable[[str, int, int], None]) -> None:
        folder, known = f"{table.name}/home={self._home_id}", self.manifest.files
        present = self._target.sizes(folder)
        wanted = {f"{folder}/part-{part.number:06d}.parquet": part for part in table.parts}
        due = {
            path: one for path, one in wanted.items() if known.get(path) != (one.version, present.get(path))
        }
        strays = [path for path in present if path not in wanted and _is_ours(path)]
        if not due and not strays:
            return
        for path in (*due, *strays):
            known.pop(path, None)
        self._save()
        for path in strays:
            self._target.delete(path)
            self.removed += 1
        for done, (path, part) in enumerate(due.items(), 1):
            known[path] = (part.version, self._write(path, table.schema, part))
            self._save()
            self.written += 1
            progress(f"Publishing {table.name}", done, len(due))

    def _write(self, path: str, schema: pa.Schema, part: Part) -> int:
        """The scratch file has no name, so a crash leaves nothing in the home that an erasure could miss."""
        try:
            with tempfile.TemporaryFile(dir=self._scratch) as file:
                with pq.ParquetWriter(file, schema, compression="zstd") as writer:
                    for page in part.pages():
                        if self._stop.is_set():
                            raise Unavailable("Publishing was cut short, because the server stopped.")
                        writer.write_table(pa.Table.from_pylist(page, schema))
                length = file.tell()
                file.seek(0)
                self._target.put(path, file)
        except OSError as error:
            raise Unavailable(
                f"Cannot write a file to publish in {self._scratch}: {error.strerror}."
            ) from None
        return length

    def _save(self) -> None:
        self._target.put(self._manifest_path, BytesIO(self.manifest.model_dump_json().encode()))


def _is_ours(path: str) -> bool:
    return fnmatch(path, "*/part-*.parquet") or fnmatch(path, f"*/.part-*{DRAFT}")
