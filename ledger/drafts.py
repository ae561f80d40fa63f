"""From a delivered batch to the exact bytes that will be hashed: check, stamp, redact, fingerprint."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import orjson

from ..intake.redact import may_hold_secret, redact, redact_value
from ..schemas.delivery import Batch, Record, Reject
from ..schemas.events import Json, check_event
from ..schemas.limits import MAX_EVENT, MAX_NAME, MAX_NESTING, size_text
from ..schemas.surrogates import json_without_surrogates
from ..schemas.times import MINUTE, iso
from .leaf import Columns, columns_of


@dataclass(slots=True)
class Draft:
    where: str
    kind: str
    body: bytes
    columns: Columns
    after: int | None
    key: int | None
    """Fingerprint of the sender's id within its source."""
    twin: int | None
    """Fingerprint of the collector's key. With either fingerprint on record, the event is a repeat."""
    former: list[int]
    """Fingerprints of `Record.former_keys`. They are looked for, and not stored."""


def source_name(source: str) -> str:
    """A source is one line of the leaf's envelope."""
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "?", redact(source))[:MAX_NAME] or "unknown"


def draft_batch(batch: Batch, fingerprint_key: bytes, now: int) -> tuple[list[Draft], list[Reject]]:
    # Keyed, so that nobody can craft a collision to keep another's event out. Trust is in the scope,
    # so that an agent cannot take a trusted event's id first.
    by_id = blake2b(
        f"{batch.trusted}\n{batch.source}\n".encode(errors="replace"), key=fingerprint_key, digest_size=8
    )
    # Files share one scope, so that a file adds nothing under another name, nor a transcript that was followed.
    scope = "import" if batch.source.startswith(("import:", "transcript")) else batch.source
    by_key = blake2b(
        f"{batch.trusted}\t{scope}\n".encode(errors="replace"), key=fingerprint_key, digest_size=8
    )
    via = json.dumps(
        {key: redact_value(value) for key, value in batch.via.items()},
        separators=(",", ":"),
        ensure_ascii=False,
    ).encode(errors="replace")
    drafts, rejects = [], list(batch.rejects)
    for record, seen in zip(batch.records, _observed(batch, now), strict=True):
        try:
            event = _stamped(record, batch, seen)
            own = _own_via(event, record, batch, now)
            stored, body = _serialise(event)
            body, columns = _with_via(body, via, own), columns_of(stored)
        except (ValueError, OverflowError, orjson.JSONEncodeError) as error:
            rejects.append(Reject(record.where or batch.source, str(error), _as_text(record.event)))
            continue
        key = _print(by_id, event["id"]) if event.get("id") else None
        twin = _print(by_key, record.key) if record.key else None
        former = [_print(by_key, one) for one in record.former_keys]
        drafts.append(Draft(record.where, event["kind"], body, columns, own.get("after"), key, twin, former))
    return drafts, [
        Reject(redact(bad.where), redact(bad.cause), redact(bad.text[:100_000])) for bad in rejects
    ]


def _print(scope: Any, text: str) -> int:
    digest = scope.copy()
    digest.update(text.encode(errors="replace"))
    return int.from_bytes(digest.digest())


def _observed(batch: Batch, now: int) -> Iterator[int | None]:
    """When each record was seen. Lines that were read in one go are set a microsecond apart, in their order."""
    lines = not batch.own or batch.source.startswith("import:")
    previous, ties = None, 0
    for record in batch.records:
        seen = now if record.observed_at is None and batch.trusted else record.observed_at
        previous, ties = seen, ties + 1 if lines and seen == previous else 0
        yield None if seen is None else seen + ties


def _stamped(record: Record, batch: Batch, seen: int | None) -> Json:
    event = check_event(record.event, own=batch.own)
    for field in ("agent", "session", "repo"):
        if field in event and len(event[field]) > MAX_NAME:
            raise ValueError(f"'{field}' is longer than {MAX_NAME} characters")
    if batch.trusted:
        event["trusted"] = True
    if seen is not None:
        event["observed_at"] = (batch.trusted and event.get("time")) or iso(seen)
    return event


def _own_via(event: Json, record: Record, batch: Batch, now: int) -> Json:
    """What this event adds to its batch's `via`. An agent's token speaks only as that agent."""
    own: Json = {}
    # A last look that lies ahead was timed by a wrong clock, and bounds nothing.
    if record.after and record.after < now + MINUTE and record.observed_at is None and not batch.trusted:
        own["after"] = record.after
    if agent := batch.via.get("token_agent"):
        if event.get("agent", agent) != agent:
            own["spoke_as"] = redact(event["agent"])
        event["agent"] = agent
    return own


def _with_via(body: bytes, via: bytes, own: Json) -> bytes:
    """Added after redaction, since its key `token` would send every event down the slow path."""
    if own:
        via = orjson.dumps(orjson.loads(via) | own)
    return body if via == b"{}" else b'%s,"via":%s}' % (body[:-1], via)


def _serialise(event: Json) -> tuple[Json, bytes]:
    """The event as it will read back, which is redacted, and its bytes."""
    try:
        body = orjson.dumps(event)
    except orjson.JSONEncodeError:
        try:
            # Half a surrogate pair, as from a file name that is not UTF-8, or an integer past 64 bits.
            event = json_without_surrogates(event)
            body = orjson.dumps(event)
        except (ValueError, TypeError, RecursionError):
            raise ValueError(f"is not plain JSON, or is nested deeper than {MAX_NESTING} levels") from None
    if len(body) > 2 * MAX_NESTING:
        if len(body) > MAX_EVENT:
            raise ValueError(f"is larger than {size_text(MAX_EVENT)}")
        if body.count(b"{") + body.count(b"[") > MAX_NESTING and _too_deep(event):
            raise ValueError(f"is nested deeper than {MAX_NESTING} levels")
    if not may_hold_secret(body):
        return event, body
    body = orjson.dumps(redact_value(orjson.loads(body)))
    return orjson.loads(body), body


def _too_deep(event: Json) -> bool:
    level: list[Any] = [event]
    for _ in range(MAX_NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True


def _as_text(event: object) -> str:
    try:
        return json.dumps(redact_value(event), default=str)
    except (ValueError, RecursionError):
        return "(nested too deeply to keep)"
