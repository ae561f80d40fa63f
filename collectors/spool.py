"""Drains the spool: what client hooks, git hooks, `turfwatch run` and the SDK left there."""

import contextlib
import os
import stat
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..intake import spool
from ..intake.files import open_no_follow
from ..schemas.delivery import Batch, Record, Reject
from ..schemas.events import Json, check_event
from ..schemas.limits import MAX_REQUEST, size_text
from ..schemas.times import iso
from .base import Collector, Setup, Watch
from .clients.hooks import hook_events
from .places import Places
from .texts import parse_line
from .witness import Witnesses

SOURCE = "hook"
_BATCH_RECORDS = 2000
_BATCH_BYTES = 16 * 1024 * 1024
_ABANDONED_AFTER = 3600
"""Seconds after which an unfinished file is taken to be that of a writer who died."""
_WRITE_DELAY = 10_000_000
"""The longest that a writer holds a record, in microseconds."""


def collectors(setup: Setup) -> list[Collector]:
    return [SpoolCollector(setup)]


class SpoolCollector(Collector):
    """Needs no position: a file is deleted once it is stored, and a repeat is dropped by its records' ids."""

    interval = 1.0

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, SOURCE)
        self._folder = Path(spool.spool_path(setup.home))
        self._witnesses = Witnesses()
        self._places: Places | None = None
        self._stuck: set[str] = set()
        """Files that were reported and must stay: of a later format, or not ours to read or delete."""

    def watches(self) -> list[Watch]:
        return [Watch(self._folder)]

    def poll(self, *, live: bool) -> Iterator[Batch]:
        if self._places is None:
            self._prepare()
        names = (name for name in spool.waiting(str(self._folder)) if name not in self._stuck)
        while True:
            batch, taken, size = Batch(SOURCE, own=True), [], 0
            for name in names:
                size += self._take(name, batch)
                taken.append(name)
                if len(batch.records) >= _BATCH_RECORDS or size >= _BATCH_BYTES:
                    break
            if not taken:
                return
            yield batch
            self._delete(taken)

    def _prepare(self) -> None:
        self._places = Places(self.setup.config)
        spool.make_folder(str(self._folder))
        marker = self._folder / spool.NO_PROMPTS
        if self.setup.config.clients.prompt_text:
            marker.unlink(missing_ok=True)
        elif not os.path.lexists(marker):
            marker.touch(exist_ok=False)
        for unfinished in self._folder.glob("*" + spool.UNFINISHED):
            with contextlib.suppress(OSError):
                if time.time() - unfinished.lstat().st_mtime > _ABANDONED_AFTER:
                    unfinished.unlink()

    def _delete(self, names: list[str]) -> None:
        for name in names:
            if name not in self._stuck:
                try:
                    (self._folder / name).unlink(missing_ok=True)
                except OSError:
                    self._stuck.add(name)

    def _take(self, name: str, batch: Batch) -> int:
        """Add a file's events to the batch, and return its size."""
        where = f"spool/{name}"
        try:
            content, earliest = _read(self._folder / name)
        except FileNotFoundError:
            return 0
        except (OSError, ValueError) as error:
            if isinstance(error, PermissionError):
                self._stuck.add(name)
            batch.rejects.append(Reject(where, getattr(error, "strerror", None) or str(error)))
            return 0
        for number, line in enumerate(content.splitlines(), 1):
            try:
                record = _parse(line)
                if record["v"] > spool.VERSION:
                    self._stuck.add(name)
                    batch.skipped[f"unknown spool format {record['v']}"] += 1
                    break
                record["at"] = min(max(record["at"], earliest), self.setup.clock())
                batch.records += [
                    Record(event, record["at"], key=f"{record['id']}:{index}", where=f"{where}:{number}")
                    for index, event in enumerate(self._events(record, batch.skipped))
                ]
            except Exception as error:  # anyone can write a record, and none may hold up those behind it
                cause = str(error) if isinstance(error, ValueError) else f"a malformed record ({error!r})"
                batch.rejects.append(Reject(f"{where}:{number}", cause, line.decode(errors="replace")))
        return len(content)

    def _events(self, record: Json, skipped: Counter[str]) -> list[Json]:
        assert self._places is not None
        self._places.note(record.get("worktree"), record.get("git_folder"))
        match record.get("type"):
            case "event":
                # Checked here, because the batch may hold turfwatch's own kinds and a sender may not.
                check_event(record.get("event"))
                return [self._placed(record["event"], record.get("cwd"))]
            case "git":
                return self._witnesses.events(record, self._places)
            case "hook" if "unreadable" in record:
                skipped[f"unknown {record.get('client')} hook payload that is not a JSON object"] += 1
                return []
            case "hook":
                return [*_run_parent(record), *hook_events(record, self._places, self.setup.config, skipped)]
            case other:
                skipped[f"unknown spool record {str(other)[:40]}"] += 1
                return []

    def _placed(self, event: Json, cwd: object) -> Json:
        """Writers know their folder; only the configuration knows the repository's name."""
        if (
            self._places
            and isinstance(cwd, str)
            and (place := self._places.of(cwd)).repo
            and "repo" not in event
        ):
            return {"repo": place.repo, "worktree": place.worktree, **event}
        return event


def _run_parent(record: Json) -> list[Json]:
    """A client's session under `turfwatch run` is a child of the run's, whose key signs its commits."""
    payload = record["payload"]
    if (
        not record.get("run")
        or payload.get("hook_event_name") != "SessionStart"
        or not payload.get("session_id")
    ):
        return []
    event = {
        "kind": "session",
        "action": "start",
        "time": iso(record["at"]),
        "session": payload["session_id"],
    }
    return [{**event, "parent": record["run"], "agent": record.get("agent"), "client": record["client"]}]


def _read(path: Path) -> tuple[bytes, int]:
    """A file's content, and the earliest time at which its records can have been seen."""
    descriptor = open_no_follow(path)
    try:
        status = os.fstat(descriptor)
        # Through a link, an agent could have us copy a file that it may not read.
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            raise ValueError("it is a link or a special file")
        if status.st_size > MAX_REQUEST:
            raise ValueError(f"it is larger than {size_text(MAX_REQUEST)}")
        with open(descriptor, "rb", closefd=False) as file:
            content = file.read(status.st_size)
    finally:
        os.close(descriptor)
    # Another user can write any `at`, but cannot set the time at which the kernel saw the file change.
    return content, 0 if status.st_uid == os.geteuid() else status.st_ctime_ns // 1000 - _WRITE_DELAY


def _parse(line: bytes) -> Json:
    record = parse_line(line.decode(errors="replace"), "")
    if isinstance(record, Reject):
        raise ValueError("it is not JSON")
    if not isinstance(record, dict) or type(record.get("v")) is not int:
        raise ValueError("it is not a spool record")
    if record["v"] <= spool.VERSION and not (
        type(record.get("at")) is int and isinstance(record.get("id"), str)
    ):
        raise ValueError("a spool record needs 'id' and 'at'")
    return record
