"""The sealed events and the checkpoints, in files of so many `seq` each."""

from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from inspect import getsource

import orjson
from pydantic import BaseModel

from ...ledger.checkpoint import Checkpoint
from ...ledger.store import Ledger
from ...ledger.stored import Stored, parse
from ...schemas.errors import Refused
from ...schemas.events import Json
from ...schemas.fields import Instant
from .. import privacy
from ..privacy import Privacy
from .columns import schema_of
from .copy import Part, Table

EVENTS_A_FILE = 32_768


class EventRow(BaseModel):
    seq: int
    placed_at: Instant
    kind: str
    agent: str | None
    session: str | None
    repo: str | None
    source: str
    trusted: bool
    time: Instant | None
    observed_at: Instant | None
    recorded_at: Instant
    body: str | None
    salt: str | None
    leaf: str


class CheckpointRow(BaseModel):
    size: int
    signed_at: Instant
    root: str
    note: str


def events(ledger: Ledger, size: int, words: Privacy | None, allow_gaps: bool) -> Table:
    """`words` leaves them out. A part's version follows from its leaves and from which still have bodies."""
    # A release that withholds more must reach what is published already.
    form = sha256(getsource(privacy).encode()).hexdigest()[:16] if words else "whole"
    found = _versions(ledger, "log", "seq", "if(salt IS NULL, leaf || leaf, leaf)", size)
    parts = []
    for number, after in enumerate(range(0, size, EVENTS_A_FILE)):
        last, (count, version) = min(after + EVENTS_A_FILE, size), found.get(number, (0, ""))
        whole = allow_gaps or count == last - after
        pages = partial(_event_pages, ledger, after, last, words) if whole else partial(_gap, after, last)
        parts.append(Part(number, f"{form} {version}", pages))
    return Table("events", schema_of(EventRow), parts)


def checkpoints(ledger: Ledger, size: int) -> Table:
    found = _versions(ledger, "checkpoints", "size", "note || signed_at", size)
    parts = [
        Part(number, version, partial(_checkpoint_pages, ledger, number * EVENTS_A_FILE, size))
        for number, (_, version) in found.items()
    ]
    return Table("checkpoints", schema_of(CheckpointRow), parts)


def _versions(ledger: Ledger, table: str, place: str, value: str, size: int) -> dict[int, tuple[int, str]]:
    """For each part, the number of its rows and a digest of one value of each.

    One, since DuckDB joins the hashes of several by XOR, and the same change in two rows would cancel out.
    """
    rows = ledger.database.rows(
        f"SELECT ({place} - 1) // {EVENTS_A_FILE}, count(*), bit_xor(hash({value})) FROM {table}"
        f" WHERE {place} BETWEEN 1 AND {size} GROUP BY 1 ORDER BY 1"
    )
    return {number: (count, f"{count} {digest:x}") for number, count, digest in rows}


def _gap(after: int, last: int) -> Iterator[list[Json]]:
    raise Refused(
        f"Some of the events {after + 1} to {last} are missing from the log, so the copy keeps what it has; "
        "run `turfwatch verify`."
    )


def _event_pages(ledger: Ledger, after: int, last: int, words: Privacy | None) -> Iterator[list[Json]]:
    for page in ledger.read.stored(after, last):
        query = f"SELECT seq, salt, leaf FROM log WHERE seq BETWEEN {page[0][0]} AND {page[-1][0]}"
        seals = {seq: (salt, leaf) for seq, salt, leaf in ledger.database.rows(query)}
        yield [_event_row(stored, *seals.get(stored[0], (None, None)), words) for stored in page]


def _event_row(stored: Stored, salt: bytes | None, leaf: bytes | None, words: Privacy | None) -> Json:
    entry, body = parse(stored), stored[-1]
    if words and body is not None:
        shown = words.shown(entry.to_json())
        # With the salt, a short prompt could be guessed from the leaf.
        body, salt = orjson.dumps({key: shown[key] for key in entry.body}), None
    return {
        "seq": entry.seq,
        "placed_at": entry.at,
        "kind": entry.kind,
        "agent": entry.agent,
        "session": entry.session,
        "repo": entry.repo,
        "source": entry.source,
        "trusted": entry.trusted,
        "time": entry.time,
        "observed_at": entry.observed_at,
        "recorded_at": entry.recorded_at,
        "body": body,
        "salt": salt and salt.hex(),
        "leaf": leaf and leaf.hex(),
    }


def _checkpoint_pages(ledger: Ledger, after: int, sealed: int) -> Iterator[list[Json]]:
    rows = ledger.database.rows(
        "SELECT size, signed_at, note FROM checkpoints"
        f" WHERE size > {after} AND size <= {min(after + EVENTS_A_FILE, sealed)} ORDER BY size"
    )
    yield [
        {"size": size, "signed_at": at, "root": Checkpoint.from_note(note).root.hex(), "note": note}
        for size, at, note in rows
    ]
