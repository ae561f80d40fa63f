"""Erasure: the bodies, and all that was derived from them. A marker lets it finish after a crash."""

import json
import shutil
from collections.abc import Callable
from contextlib import closing
from itertools import groupby
from pathlib import Path

import orjson

from ..intake.atomic import write_atomically
from ..intake.redact import may_hold_secret, redact, redact_value
from ..ledger import rewrite
from ..ledger.database import timestamp
from ..ledger.store import Ledger
from ..schemas.delivery import Batch, Record
from .caller import Caller
from .narrowing import keep_limits, limits_of
from .owner import HomeOwner

MARKER = "erasing.json"
SET_ASIDE = "before-restore-"
"""Starts the name of each folder that holds a ledger which a restore replaced."""
_LIMITS = "erasing-limits.json"


def erase(service: HomeOwner, caller: Caller, where: str, reason: str) -> int:
    """Erase the bodies of the events that match an SQL condition, and return how many there were."""
    with service.ledger.rewriting:
        if not (ranges := rewrite.erasable(service.ledger, where)):
            return 0
        service.act(caller, {"kind": "erasure", "ranges": ranges, "reason": reason})
        finish_erasure(service)  # one that failed earlier, whose marker is about to be replaced
        _note_limits(service)
        write_atomically(service.home / MARKER, json.dumps(ranges))
        finish_erasure(service, _note_limits)  # again, since the operator may lift a freeze meanwhile
    return sum(last - first + 1 for first, last in ranges)


def _note_limits(service: HomeOwner) -> None:
    write_atomically(service.home / _LIMITS, json.dumps(limits_of(service)))


def erase_secrets(service: HomeOwner, caller: Caller, reason: str) -> int:
    """Hold all that is stored to today's redaction. Returns the number of events that were erased."""
    from ..collectors.worktree.snapshots import Snapshots, blob_ids_of

    ledger = service.ledger
    with ledger.rewriting:
        service.act(caller, {"kind": "act", "what": "erase secrets", "reason": reason})
        pages = ledger.read.matching("kind IN ('edit', 'worktree') AND salt NOT NULL")
        paths = {
            blob: path for page in pages for entry in page for blob, path in blob_ids_of(entry.body).items()
        }
        Snapshots(service.home, service.config.work).redact_again(paths)
        _redact_beside_events(ledger)
        if not (erased := erase(service, caller, _among(holding_secrets(ledger)), reason)):
            write_atomically(service.home / MARKER, "[]")  # the file still has the bytes of what was replaced
            finish_erasure(service)
    return erased


def _redact_beside_events(ledger: Ledger) -> None:
    """The quarantine, and the guards' texts in the collectors' state."""
    with ledger.writing:
        ledger.quarantine.redact_again()
    for (scope,) in ledger.database.rows(
        "SELECT DISTINCT scope FROM state WHERE scope LIKE 'position guards:%'"
    ):
        source = scope.removeprefix("position ")
        held = {key: one for key, one in ledger.position(source).items() if isinstance(one, dict)}
        safe = {key: one | {"text": redact(one["text"])} for key, one in held.items()}
        ledger.append(Batch(source, own=True, position=safe))


def finish_erasure(service: HomeOwner, just_before: Callable[[HomeOwner], None] = lambda _: None) -> None:
    marker = service.home / MARKER
    if not marker.exists():
        return
    from ..collectors.worktree.snapshots import blob_ids_of, drop_snapshots

    ranges = json.loads(marker.read_bytes())
    for page in service.ledger.read.matching(f"kind IN ('edit', 'worktree') AND {rewrite.within(ranges)}"):
        drop_snapshots(service.home, [blob for entry in page for blob in blob_ids_of(entry.body)])
    for folder in service.home.glob(f"{SET_ASIDE}*"):
        _erase_in_copy(service, folder, ranges)
    _forget_guard_texts(service.ledger, ranges)
    with service.analyst.forgetting(ranges):
        just_before(service)
        rewrite.erase(service.ledger, ranges)
    if (limits := service.home / _LIMITS).exists():
        keep_limits(service, json.loads(limits.read_bytes()))
        limits.unlink()
    # Stored reports quote findings, and a crash may have left a working copy of the log.
    for pattern in ("reports", ".work-*"):
        for folder in service.home.glob(pattern):
            shutil.rmtree(folder, ignore_errors=True)
    marker.unlink()


def erase_again(service: HomeOwner, caller: Caller, folder: Path) -> None:
    """After a restore: what had been erased in the ledger that is now in this folder."""
    with closing(Ledger(folder)) as replaced:
        query = "SELECT seq, leaf FROM log WHERE salt IS NULL AND seq <= "
        erased = _same_events(service.ledger, replaced.database.rows(f"{query}{service.ledger.size}"))
    erase(service, caller, _among(erased), "It had been erased before a backup was restored.")


def _erase_in_copy(service: HomeOwner, folder: Path, ranges: list[list[int]]) -> None:
    """In a replaced ledger: the same events, its own record of the same guards, and any secret."""
    if not (folder / "ledger.duckdb").exists():
        return
    ledger, chosen = service.ledger, rewrite.within(ranges)
    guards = {
        entry.body.get("guard")
        for page in ledger.read.matching(f"kind = 'guard' AND {chosen}")
        for entry in page
    }
    with closing(Ledger(folder, service.clock)) as copy:
        seqs = _same_events(copy, ledger.database.rows(f"SELECT seq, leaf FROM log WHERE {chosen}"))
        pages = copy.read.matching("kind = 'guard' AND salt NOT NULL")
        seqs += [entry.seq for page in pages for entry in page if entry.body.get("guard") in guards - {None}]
        where = _among([*seqs, *holding_secrets(copy)])
        if keep := service.config.evidence.retention:
            where = f"({where} OR recorded_at < {timestamp(service.clock() - keep)})"
        if found := rewrite.erasable(copy, where):
            event = {"kind": "erasure", "ranges": found, "reason": "They were erased in the ledger in use."}
            copy.append(Batch("operator", [Record(event, service.clock())], trusted=True, own=True))
            _forget_guard_texts(copy, found)
        _redact_beside_events(copy)
        rewrite.erase(copy, found)


def _same_events(ledger: Ledger, rows: list[tuple[int, bytes]]) -> list[int]:
    """Those of another ledger's events that this one has too. The two part ways after the backup."""
    theirs = set(rows)
    query = f"SELECT seq, leaf FROM log WHERE {_among([seq for seq, _ in rows])}"
    return [row[0] for row in ledger.database.rows(query) if row in theirs]


def _among(seqs: list[int]) -> str:
    runs = groupby(enumerate(sorted(set(seqs))), lambda pair: pair[1] - pair[0])
    return rewrite.within([(run[0][1], run[-1][1]) for _, pairs in runs if (run := list(pairs))])


def _forget_guard_texts(ledger: Ledger, ranges: list[list[int]]) -> None:
    """A collector keeps each guard's text beside the events, to show the next change as a diff."""
    for page in ledger.read.matching(f"kind = 'guard' AND {rewrite.within(ranges)}"):
        for source, file in {(entry.source, entry.body.get("file")) for entry in page}:
            held = {
                key: one | {"text": ""}
                for key, one in ledger.position(source).items()
                if isinstance(one, dict) and file and one.get("file") == file
            }
            ledger.append(Batch(source, own=True, position=held))


def holding_secrets(ledger: Ledger) -> list[int]:
    """The events that today's redaction would change."""
    return [
        entry.seq
        for page in ledger.read.matching("salt NOT NULL AND kind != 'erasure'")
        for entry in page
        if may_hold_secret(orjson.dumps(entry.body)) and redact_value(entry.body) != entry.body
    ]
