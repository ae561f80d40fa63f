"""Importing files. They are read in the importing process, and only batches go to the service."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import IO

import orjson

from ..collectors.base import Setup
from ..collectors.documents import Document
from ..collectors.formats import Format
from ..collectors.lines import EVENTS
from ..collectors.texts import encoding_of
from ..schemas.delivery import Batch, Reject
from ..schemas.errors import BadInput, TooLarge
from ..schemas.events import KINDS, Json
from ..schemas.limits import MAX_DOCUMENT, size_text
from .door import Door
from .sources import all_formats

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".pb", ".gz", ".csv", ".tsv", ".xml", ".sarif")
_SHOWN = 1000
_REMEMBERED = 500_000


def documents(paths: Iterable[Path]) -> list[tuple[Document, bool]]:
    """Each file, and whether it was named or only found in a named folder."""
    found = []
    for path in paths:
        if path.is_dir():
            files = sorted(
                file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file()
            )
            found += [(Document(str(file), file), False) for file in files]
        elif path.is_file():
            found.append((Document(str(path), path), True))
        elif os.path.exists(path):
            with path.open("rb") as pipe:
                found.append((piped(str(path), pipe), True))
        else:
            raise BadInput(f"{path} does not exist.")
    return found


def piped(name: str, pipe: IO[bytes]) -> Document:
    """A pipe can be read only once, and recognising a format takes several looks, so it is held whole."""
    content = pipe.read(MAX_DOCUMENT + 1)
    if len(content) > MAX_DOCUMENT:
        raise TooLarge(f"{name} gives over {size_text(MAX_DOCUMENT)}; save it as a file, and import that.")
    return Document(name, content=content)


def import_documents(
    door: Door, setup: Setup, files: list[tuple[Document, bool]], *, trusted: bool, defaults: Json
) -> Json:
    """Returns the counts, the first errors, and under `unusable` a sentence for each file that gave nothing.

    `defaults` are fields for the events that lack them.
    """
    counts: Counter[str] = Counter()
    errors, unusable = [], []
    formats = all_formats()
    for document, named in files:
        mine: Counter[str] = Counter()
        try:
            format = _format_of(document, formats)
            if not named and format is EVENTS and not any("kind" in row for row in document.sample):
                continue
            for batch in _keyed(_filled(batch, defaults) for batch in format.read(document, setup)):
                for answer in _deliver(door, batch, trusted):
                    errors += answer.pop("errors")[: _SHOWN - len(errors)]
                    mine.update(answer)
                setup.progress(f"Importing {Path(document.name).name}", mine.total(), None)
            if named and not (mine["accepted"] or mine["duplicates"] or mine["skipped"]):
                unusable.append(f"{document.name} holds nothing that turfwatch can use.")
        except (BadInput, TooLarge) as error:
            unusable.append(str(error))
        counts.update(mine)
    if not unusable and not counts.total():
        unusable.append("There is nothing there that turfwatch can use.")
    refused = (
        door.post("imports/vouch", files=[one.name for one, _ in files]).get("reason") if trusted else None
    )
    totals = {name: counts[name] for name in ("accepted", "duplicates", "rejected", "skipped")}
    return {**totals, "errors": errors, "unusable": unusable, **({"refused": refused} if refused else {})}


def _format_of(document: Document, formats: list[Format]) -> Format:
    if document.sample and all(str(row.get("kind")) in KINDS for row in document.sample):
        return EVENTS
    format = next((format for format in formats if format.recognises(document)), EVENTS)
    if (
        format is EVENTS
        and b"\0" in document.head[:1024]
        and encoding_of(document.head).startswith("utf-8")
        and not document.sample
    ):
        raise BadInput(f"{document.name} is a binary file in no format that turfwatch reads.")
    return format


def _filled(batch: Batch, defaults: Json) -> Batch:
    for record in batch.records if defaults else ():
        if isinstance(event := record.event, dict):
            lacking = {name: value for name, value in defaults.items() if not event.get(name)}
            if event.get("kind") != "check":
                lacking.pop("commit", None)  # on a grant it would narrow the authority
            record.event = event | lacking
            record.key = record.key and f"{record.key} {sorted(lacking.items())}"
    return batch


def _keyed(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Key each record by its content, so that a file imported again, under any name, adds nothing.

    Equal lines within one file are separate events, so each repeat has a number.
    """
    recent: dict[bytes, int] = {}
    older: dict[bytes, int] = {}
    for batch in batches:
        for record in batch.records:
            if record.key is not None:
                continue
            try:
                digest = blake2b(
                    orjson.dumps(record.event, option=orjson.OPT_SORT_KEYS), digest_size=12
                ).digest()
            except orjson.JSONEncodeError:
                continue  # the ledger names the fault
            repeats = recent[digest] = (recent.get(digest) or older.get(digest, 0)) + 1
            record.key = f"{digest.hex()}#{repeats}"
        if len(recent) > _REMEMBERED:
            # Memory stays bounded: a line that never came twice is forgotten in the end.
            older, recent = recent, {digest: repeats for digest, repeats in recent.items() if repeats > 1}
        yield batch


def _deliver(door: Door, batch: Batch, trusted: bool) -> Iterator[Json]:
    batch.rejects = [Reject(bad.where, bad.cause, bad.text[:100_000]) for bad in batch.rejects]
    try:
        yield door.post("imports", batch=batch, trusted=trusted)
    except TooLarge:
        if len(batch.records) + len(batch.rejects) < 2:
            raise
        records, rejects = len(batch.records) // 2, (len(batch.rejects) + 1) // 2
        yield from _deliver(
            door, replace(batch, records=batch.records[:records], rejects=batch.rejects[:rejects]), trusted
        )
        yield from _deliver(
            door, Batch(batch.source, batch.records[records:], rejects=batch.rejects[rejects:]), trusted
        )
