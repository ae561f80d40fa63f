"""Which transcripts an import has read to their end, so that the next one need not open them."""

from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

from ..collectors.documents import Document
from ..schemas.delivery import Batch
from ..schemas.events import Json
from . import api
from .client import Client
from .tally import Tally

if TYPE_CHECKING:
    from .ops.intake import Stored

SOURCE = "import"
"""Whose position holds them."""
_PACKAGE = Path(__file__).parents[1]
_ERRORS_KEPT = 20


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(errors="replace"), digest_size=10).hexdigest()


class Imported:
    def __init__(self, client: Client, terms: object) -> None:
        """`terms` are all else that decides what a file gives. New readers read everything again."""
        readers = sorted([*_PACKAGE.glob("collectors/**/*.py"), *_PACKAGE.glob("intake/**/*.py")])
        self._terms = _digest(terms, blake2b(b"".join(file.read_bytes() for file in readers)).digest())
        self._client = client
        self._before: Json = client.get("imports/finished")
        self._stamps: dict[str, tuple[str, str]] = {}
        self._read: dict[str, Json] = {}

    def repeat(self, document: Document) -> "Stored | None":
        """What importing a file again would come to, if it has not changed since."""
        with suppress(OSError):  # reading it names the fault
            if document.path:
                now, key = document.path.stat(), _digest(document.path.absolute())
                stamp = _digest(self._terms, now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns)
                self._stamps[document.name] = key, stamp
                if (before := self._before.get(key)) and before["stamp"] == stamp:
                    return api.IMPORTS.read(before["again"])
        return None

    def note(self, document: Document, batch: Batch) -> None:
        again = self._read.setdefault(document.name, vars(Tally()))
        again["duplicates"] += len(batch.records)
        again["rejected"] += len(batch.rejects)
        again["skipped"] += sum(batch.skipped.values())
        errors = [{"where": bad.where, "cause": bad.cause} for bad in batch.rejects]
        again["errors"] = [*again["errors"], *errors][:_ERRORS_KEPT]

    def forget(self, name: str) -> None:
        """Of a file that was not all stored."""
        self._stamps.pop(name, None)

    def save(self) -> None:
        finished = {
            self._stamps[name][0]: {"stamp": self._stamps[name][1], "again": again}
            for name, again in self._read.items()
            if name in self._stamps and again["duplicates"]
        }
        if finished:
            self._client.call(api.IMPORTS, batch=Batch(SOURCE), finished=finished)
