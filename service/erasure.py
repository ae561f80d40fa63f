"""Erasure: the bodies, and all that was derived from them. A marker lets it finish after a crash."""

import json
import shutil
from typing import TYPE_CHECKING

from ..ledger import rewrite
from ..ledger.files import write_atomically
from .operation import Caller

if TYPE_CHECKING:
    from .core import Service

MARKER = "erasing.json"


def erase(service: "Service", caller: Caller, where: str, reason: str) -> int:
    """Erase the bodies of the events that match an SQL condition, and return how many there were."""
    with service.ledger.rewriting:
        if not (ranges := rewrite.erasable(service.ledger, where)):
            return 0
        service.act(caller, {"kind": "erasure", "ranges": ranges, "reason": reason})
        finish_erasure(service)  # one that failed earlier, whose marker is about to be replaced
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
    rewrite.erase(service.ledger, ranges)
    service.analyst.rebuild(forget=True)
    # Stored reports quote findings, and a crash may have left a working copy of the log.
    for pattern in ("reports", ".work-*"):
        for folder in service.home.glob(pattern):
            shutil.rmtree(folder, ignore_errors=True)
    marker.unlink()
