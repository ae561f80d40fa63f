"""Erasure: the bodies, and all that was derived from them. A marker lets it finish after a crash."""

import json
import shutil
from typing import TYPE_CHECKING

import orjson

from ..intake.redact import may_hold_secret, redact_value
from ..ledger import rewrite
from ..ledger.files import write_atomically
from ..schemas.delivery import Batch
from .narrowing import keep_limits, limits_of
from .operation import Caller

if TYPE_CHECKING:
    from .core import Service

MARKER = "erasing.json"
_LIMITS = "erasing-limits.json"


def erase(service: "Service", caller: Caller, where: str, reason: str) -> int:
    """Erase the bodies of the events that match an SQL condition, and return how many there were."""
    with service.ledger.rewriting:
        if not (ranges := rewrite.erasable(service.ledger, where)):
            return 0
        service.act(caller, {"kind": "erasure", "ranges": ranges, "reason": reason})
        finish_erasure(service)  # one that failed earlier, whose marker is about to be replaced
        write_atomically(service.home / _LIMITS, json.dumps(limits_of(service)))
        write_atomically(service.home / MARKER, json.dumps(ranges))
        finish_erasure(service)
    return sum(last - first + 1 for first, last in ranges)


def finish_erasure(service: "Service") -> None:
    marker = service.home / MARKER
    if not marker.exists():
        return
    from ..collectors.worktree.snapshots import blob_ids_of, drop_snapshots

    ranges = json.loads(marker.read_bytes())
    for page in service.ledger.read.matching(f"kind IN ('edit', 'worktree') AND {rewrite.within(ranges)}"):
        drop_snapshots(service.home, [blob for entry in page for blob in blob_ids_of(entry.body)])
    _forget_guard_texts(service, ranges)
    rewrite.erase(service.ledger, ranges)
    service.analyst.rebuild(forget=True)
    if (limits := service.home / _LIMITS).exists():
        keep_limits(service, json.loads(limits.read_bytes()))
        limits.unlink()
    # Stored reports quote findings, and a crash may have left a working copy of the log.
    for pattern in ("reports", ".work-*"):
        for folder in service.home.glob(pattern):
            shutil.rmtree(folder, ignore_errors=True)
    marker.unlink()


def _forget_guard_texts(service: "Service", ranges: list[list[int]]) -> None:
    """A collector keeps each guard's text beside the events, to show the next change as a diff."""
    for page in service.ledger.read.matching(f"kind = 'guard' AND {rewrite.within(ranges)}"):
        for source, file in {(entry.source, entry.body.get("file")) for entry in page}:
            states = service.ledger.position(source).items()
            held = {
                key: one | {"text": ""}
                for key, one in states
                if isinstance(one, dict) and file and one.get("file") == file
            }
            service.ingest(Batch(source, own=True, position=held))


def holding_secrets(service: "Service") -> list[int]:
    """The events that today's redaction would change."""
    return [
        entry.seq
        for page in service.ledger.read.matching("salt NOT NULL AND kind != 'erasure'")
        for entry in page
        if may_hold_secret(orjson.dumps(entry.body)) and redact_value(entry.body) != entry.body
    ]
