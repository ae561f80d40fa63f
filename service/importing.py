"""Importing files. They are read in the importing process, and only batches go to the service."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import orjson

from ..collectors.base import Setup
from ..collectors.clients.values import content_hash
from ..collectors.documents import Document
from ..collectors.formats import Format
from ..collectors.lines import BATCH, EVENTS
from ..schemas.delivery import Batch, Record, Reject
from ..schemas.errors import BadInput, TooLarge
from ..schemas.events import KINDS, Json, check_event
from ..schemas.limits import MAX_DOCUMENT, size_text
from . import api
from .client import Client
from .imported import Imported
from .sources import all_formats
from .tally import Tally

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".pb", ".gz", ".zst", ".csv", ".tsv", ".xml", ".sarif")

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
    client: Client, setup: Setup, files: list[tuple[Document, bool]], *, trusted: bool, defaults: Json
) -> Json:
    """Returns the counts, the first errors, and under `unusable` a sentence for each file that gave nothing.

    `defaults` are fields for the events that lack them.
    """
    imported = Imported(client, (setup.config, trusted, defaults))
    sender, unusable, known, new = _Sender(client, trusted, imported), [], [], []
    for document, named in files:
        if repeat := imported.repeat(document):
            sender.tally.add(repeat)
            known.append(document)
        else:
            new.append((document, named))
    if chosen := list(_recognised(new, unusable)):
        unusable += _read(chosen, known, sender, setup, defaults)
    if not unusable and not sender.tally.total:
        unusable.append("There is nothing there that turfwatch can use.")
    refused = (
        client.post("imports/vouch", files=[one.name for one, _ in files]).get("reason") if trusted else None
    )
    if not refused:
        imported.save()
    return {**vars(sender.tally), "unusable": unusable, **({"refused": refused} if refused else {})}


def _read(
    chosen: list[tuple[Document, Format, bool]],
    known: list[Document],
    sender: "_Sender",
    setup: Setup,
    defaults: Json,
) -> Iterator[str]:
    """Send the files' events, and say of each that gave none why. `known` transcripts only show where work was done."""
    from ..collectors.clients.transcripts import FORMAT as TRANSCRIPTS
    from ..collectors.elsewhere import Elsewhere

    transcripts = [document for document, format, _ in chosen if format is TRANSCRIPTS]
    elsewhere = Elsewhere(setup.config, repo=defaults.get("repo"))
    starts = elsewhere.survey([*known, *transcripts] if transcripts else [])
    setup = replace(setup, elsewhere=elsewhere)
    # Sessions go in oldest first, since analysis judges again whatever follows a late event.
    # A resumed copy begins when its original does, and what they share goes to the first one read.
    chosen.sort(key=lambda one: (starts[one[0].name], _size(one[0])) if one[0].name in starts else (0, 0))
    for document, format, named in chosen:
        try:
            for batch in _keyed(_filled(batch, defaults) for batch in format.read(document, setup)):
                if format is TRANSCRIPTS:
                    sender.imported.note(document, batch)
                sender.add(batch)
                setup.progress(f"Importing {Path(document.name).name}", sender.tally.total, None)
                named = named and not (batch.skipped or any(map(_is_event, batch.records)))
            if named:
                yield f"{document.name} holds nothing that turfwatch can use."
        except (BadInput, TooLarge) as error:
            sender.imported.forget(document.name)
            yield str(error)
    sender.flush()


def _size(document: Document) -> int:
    with suppress(OSError):  # reading it names the fault
        return document.path.stat().st_size if document.path else len(document.content or b"")
    return 0


def _recognised(
    files: list[tuple[Document, bool]], unusable: list[str]
) -> Iterator[tuple[Document, Format, bool]]:
    """Each file with its format. A folder's files that hold no events are passed over."""
    formats = all_formats() if files else []
    for document, named in files:
        try:
            format = _format_of(document, formats)
            if named or format is not EVENTS or any("kind" in row for row in document.sample):
                yield document, format, named
            document.forget()
        except (BadInput, TooLarge) as error:
            unusable.append(str(error))


def _format_of(document: Document, formats: list[Format]) -> Format:
    if document.sample and all(str(row.get("kind")) in KINDS for row in document.sample):
        return EVENTS
    format = next((format for format in formats if format.recognises(document)), EVENTS)
    if (
        format is EVENTS
        and b"\0" in document.head[:1024]
        and json.detect_encoding(document.head).startswith("utf-8")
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
            # A client's record is the same event under any options. A result is one of each commit.
            keys = [*record.former_keys, *([record.key] if record.key else [])]
            with_options = [f"{key} {sorted(lacking.items())}" for key in keys]
            record.former_keys += tuple(with_options)
            if "commit" in lacking and record.key:
                record.key = with_options[-1]
    return batch


def _keyed(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Key each record by its content, so that a file imported again, under any name, adds nothing.

    Equal lines within one file are separate events, so each repeat has a number.
    """
    recent: dict[str, int] = {}
    older: dict[str, int] = {}
    for batch in batches:
        for record in batch.records:
            if record.key is not None:
                continue
            try:
                digest = content_hash(record.event)
            except orjson.JSONEncodeError:
                continue  # the ledger names the fault
            repeats = recent[digest] = (recent.get(digest) or older.get(digest, 0)) + 1
            record.key = f"{digest}#{repeats}"
        if len(recent) > _REMEMBERED:
            # Memory stays bounded: a line that never came twice is forgotten in the end.
            older, recent = recent, {digest: repeats for digest, repeats in recent.items() if repeats > 1}
        yield batch


class _Sender:
    """Holds batches until they fill a commit, since a commit costs as much as hundreds of events."""

    def __init__(self, client: Client, trusted: bool, imported: Imported) -> None:
        self._client, self._trusted, self.imported = client, trusted, imported
        self._held: list[Batch] = []
        self._size = 0
        self.tally = Tally()

    def add(self, batch: Batch) -> None:
        batch.rejects = [Reject(bad.where, bad.cause, bad.text[:100_000]) for bad in batch.rejects]
        self._held.append(batch)
        self._size += len(batch.records) + len(batch.rejects)
        if self._size >= BATCH:
            self.flush()

    def flush(self) -> None:
        held, self._held, self._size = self._held, [], 0
        if held:
            self._send(held)

    def _send(self, batches: list[Batch]) -> None:
        try:
            answer = self._client.call(api.IMPORTS, batch=batches[0], more=batches[1:], trusted=self._trusted)
        except TooLarge:
            for half in _halves(batches):
                self._send(half)
            return
        self.tally.add(answer)
        if answer.rejected > sum(len(batch.rejects) for batch in batches):  # and we cannot tell whose
            for batch in batches:
                self.imported.forget(batch.source.removeprefix("import:"))


def _halves(batches: list[Batch]) -> tuple[list[Batch], list[Batch]]:
    if len(batches) > 1:
        return batches[: len(batches) // 2], batches[len(batches) // 2 :]
    (batch,) = batches
    if len(batch.records) + len(batch.rejects) < 2:
        raise TooLarge(f"{batch.source.removeprefix('import:')} has an event that is too large to send.")
    records, rejects = len(batch.records) // 2, (len(batch.rejects) + 1) // 2
    return (
        [replace(batch, records=batch.records[:records], rejects=batch.rejects[:rejects])],
        [Batch(batch.source, batch.records[records:], rejects=batch.rejects[rejects:])],
    )


def _is_event(record: Record) -> bool:
    try:
        return bool(check_event(record.event, own=True))
    except ValueError:
        return False
