"""Follows the transcripts of sessions in watched repositories, and all those in configured folders."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ....intake.files import open_no_follow
from ....schemas.delivery import Batch, Record, Reject
from ....schemas.limits import MAX_LINE, size_text
from ....schemas.times import MINUTE, SECOND
from ...base import Collector, Setup, Watch
from ...documents import READ_ERRORS, unpacked
from ...lines import BATCH
from ...texts import parse_line
from ..known import CLIENTS
from ..reading import Reading
from ..values import moment
from . import kind_of
from .base import Transcript
from .choosing import Chooser, Found, in_order, last_time
from .store import Store

SOURCE = "transcript"
_BATCH_BYTES = 4 * 1024 * 1024
_HEAD_ROWS = 200
"""A transcript that has not named its folder within this many rows is not ours."""
_PACKED = ".jsonl.zst"
"""Codex compresses a transcript that has been still for some days. Such a file never grows."""
_FRESH = MINUTE
_IDLE = 10 * MINUTE
_SEEN_AT_ONCE = 3
_FEW_FOLDERS = 200
_LIST_EVERY = 2 * SECOND
_SWEEP_EVERY = 30 * SECOND


@dataclass
class _File:
    chosen: bool | None
    """None while it has not yet said where it works."""
    modified: int = 0
    size: int = -1
    kind: type[Transcript] | None = None
    transcript: Transcript | None = None
    read_to: int = 0
    found: Found | None = None


def client_folders() -> list[Path]:
    return [client.data_folder / name for client in CLIENTS.values() for name in client.transcripts]


class TranscriptCollector(Collector):
    """The position holds, for each file, how many bytes of it are stored.

    A reader's memory of open calls is not saved, since it holds file contents. After a restart, a file
    that has grown is read again from its start, and only what lies past the position is passed on.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, SOURCE)
        settings = setup.config.clients
        follows = settings.follow_transcripts and setup.config.repos
        self._folders = dict.fromkeys(client_folders() if follows else [], False)
        self._folders |= {
            setup.home / os.path.expanduser(folder): True for folder in settings.transcript_folders
        }
        self._files: dict[str, _File] = {}
        self._listings: dict[str, tuple[int, list[str], list[str]]] = {}
        self._swept = self._listed = 0
        self._reading: Reading | None = None
        self._chooser = Chooser(setup.config)
        self._stores: list[Store] = [
            client.load(client.store)(client.data_folder, self._chooser)
            for client in CLIENTS.values()
            if client.store and follows
        ]

    def watches(self) -> list[Watch]:
        # Only the folders of sessions at work: a recursive watch would wake for every session on the machine.
        active = {
            os.path.dirname(path) for path, file in self._files.items() if file.transcript and file.chosen
        }
        return [Watch(Path(folder)) for folder in sorted(active)]

    def poll(self, *, live: bool) -> Iterator[Batch]:
        now = self.setup.clock()
        sweep = not live or not 0 <= now - self._swept < _SWEEP_EVERY
        if sweep or self._reading is None:
            self._swept, self._reading = now, Reading(self.setup.config, elsewhere=self._chooser.elsewhere)
        # Every write to a followed file is a poll, and a home may hold thousands of folders.
        if sweep or len(self._listings) < _FEW_FOLDERS or now - self._listed >= _LIST_EVERY:
            self._listed = now
            self._find_files(sweep)
        due = self._due(now, sweep)
        held, looked = Batch(SOURCE), time.monotonic()
        for done, path in enumerate(due):
            for batch in self._catch_up(path, self._files[path], now, live):
                held = _joined(held, batch)
                # A commit costs as much as hundreds of events. The first files go alone, to be seen at once.
                if len(held.records) >= BATCH or done < _SEEN_AT_ONCE:
                    yield held
                    held = Batch(SOURCE)
            if len(due) > _SEEN_AT_ONCE <= done + 1:
                self.setup.progress("Reading transcripts", done + 1, len(due))
            if time.monotonic() - looked > _LIST_EVERY / SECOND:  # sessions at work do not wait for history
                yield held
                yield from self._at_work(set(due[done + 1 :]), live)
                held, looked = Batch(SOURCE), time.monotonic()
        if held.position:
            yield held
        yield from self._from_stores(now, live)
        if sweep and (gone := [path for path in self.position if not self._is_known(path)]):
            yield Batch(SOURCE, position=dict.fromkeys(gone))

    def _is_known(self, path: str) -> bool:
        return path in self._files or any(path.startswith(str(store.folder)) for store in self._stores)

    def _from_stores(self, now: int, live: bool) -> Iterator[Batch]:
        assert self._reading
        history, batch = self.setup.config.clients.transcript_history, Batch(SOURCE)
        for store in self._stores:
            for found, position in store.news(
                self.position, self._reading, 0 if history is None else now - history
            ):
                records = [one for one in found if isinstance(one, Record)]
                self._note_fresh(records, live)
                rejects = [one for one in found if isinstance(one, Reject)]
                skipped = self._reading.take_skipped()
                batch = _joined(
                    batch, Batch(SOURCE, records, rejects=rejects, position=position, skipped=skipped)
                )
                if len(batch.records) >= BATCH:
                    yield batch
                    batch = Batch(SOURCE)
        if batch.position or batch.rejects:
            yield batch

    def _note_fresh(self, records: list[Record], live: bool) -> None:
        """Old rows also turn up in a new file, as when a session is resumed or a file is copied."""
        now = self.setup.clock()
        for record in records if live else ():
            if abs(now - (moment(record.event.get("time")) or 0)) < _FRESH:
                record.observed_at = now

    def _due(self, now: int, sweep: bool) -> list[str]:
        """The transcripts of ours that have something new, in the order in which to read them."""
        grown = [
            file
            for path, file in self._files.items()
            if file.chosen is not False
            and (sweep or file.size < 0 or now - file.modified < _IDLE)
            and self._has_grown(path, file, now)
        ]
        unplaced = [file.found for file in grown if file.chosen is None and file.found and file.found.folder]
        ours = self._chooser.ours(unplaced) if unplaced else set()
        for one in unplaced:
            self._files[one.path].chosen = one.path in ours
        return [one.path for one in in_order(file.found for file in grown if file.chosen and file.found)]

    def _at_work(self, waiting: set[str], live: bool) -> Iterator[Batch]:
        now = self.setup.clock()
        for path, file in self._files.items():
            if (
                file.transcript
                and path not in waiting
                and now - file.modified < _IDLE
                and self._has_grown(path, file, now)
            ):
                yield from self._catch_up(path, file, now, live)

    def _has_grown(self, path: str, file: _File, now: int) -> bool:
        try:
            status, stored = os.stat(path), self.position.get(path, 0)
            unchanged = status.st_size in (file.size, stored)
            file.modified, file.size = status.st_mtime_ns // 1000, status.st_size
            history = self.setup.config.clients.transcript_history
            if unchanged or (not stored and history is not None and now - file.modified > history):
                if now - file.modified > _IDLE:
                    file.transcript = None
                return False
            if file.transcript is None:
                self._look_into(path, file)
        except READ_ERRORS:
            file.size, file.transcript = -1, None  # removed, or not ours to read
            return False
        return True

    def _look_into(self, path: str, file: _File) -> None:
        """Find out whose transcript a file is, where it works and when it began, from its first rows."""
        trial, began, count = None, None, 0
        for count, (_, row) in enumerate(islice(_rows(path, 0), _HEAD_ROWS), 1):  # noqa: B007
            if isinstance(row, dict) and (kind := file.kind or kind_of([row])):
                file.kind, trial = kind, trial or kind(Reading(self.setup.config), Path(path))
                times = [out.at for out in trial.read(row) if out.at]
                began = began or next(iter(times), None)
                if trial.cwd:
                    break
        if count >= _HEAD_ROWS and file.chosen is None and not (trial and trial.cwd):
            file.chosen = False
        file.found = trial and Found(path, file.size, trial.cwd, began or 0, last_time(path) or file.modified)

    def _find_files(self, sweep: bool) -> None:
        known, self._files = self._files, {}
        for folder, everything in self._folders.items():
            for path in self._transcripts_in(str(folder), sweep):
                file = self._files[path] = known.get(path) or _File(None)
                if everything:
                    file.chosen = True

    def _transcripts_in(self, folder: str, sweep: bool, depth: int = 0) -> Iterator[str]:
        """A folder is listed again only when it has changed."""
        try:
            changed = os.stat(folder).st_mtime_ns
            if sweep or self._listings.get(folder, (None,))[0] != changed:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
                files = [
                    e.path
                    for e in entries
                    if e.name.endswith((".jsonl", _PACKED)) and e.is_file(follow_symlinks=False)
                ]
                self._listings[folder] = (
                    changed,
                    files,
                    [e.path for e in entries if e.is_dir(follow_symlinks=False)],
                )
        except OSError:
            self._listings.pop(folder, None)
            return
        _, files, folders = self._listings[folder]
        yield from files
        for child in folders if depth < 6 else ():
            yield from self._transcripts_in(child, sweep, depth + 1)

    def _catch_up(self, path: str, file: _File, now: int, live: bool) -> Iterator[Batch]:
        assert self._reading and file.kind
        stored = self.position.get(path, 0)
        if file.size < stored or path.endswith(_PACKED):
            # It was rewritten. Rows that it still has are dropped as repeats.
            file.transcript, stored = None, 0
        if file.transcript is None:
            file.transcript, file.read_to = file.kind(self._reading, Path(path)), 0
        try:
            yield from self._read(path, file, file.transcript, stored, live)
            if path.endswith(_PACKED):
                yield Batch(SOURCE, position={path: file.size})
        except READ_ERRORS:
            file.size, file.transcript = -1, None
        if now - file.modified > _IDLE:
            file.transcript = None

    def _read(
        self, path: str, file: _File, transcript: Transcript, stored: int, live: bool
    ) -> Iterator[Batch]:
        transcript.reading = reading = self._reading or transcript.reading
        batch = Batch(SOURCE)
        for end, row in _rows(path, file.read_to):
            where = f"{path}, byte {file.read_to}"
            records = transcript.records(row, where) if isinstance(row, dict) else []
            file.read_to = end
            if end <= stored:
                reading.skipped.clear()
                continue
            self._note_fresh(records, live)
            batch.records += records
            if isinstance(row, Reject):
                batch.rejects.append(Reject(where, row.cause))
            if end - stored >= _BATCH_BYTES:
                batch.position, batch.skipped, stored = {path: end}, reading.take_skipped(), end
                yield batch
                batch = Batch(SOURCE)
        if file.read_to > stored:
            batch.position, batch.skipped = {path: file.read_to}, reading.take_skipped()
            yield batch


def _joined(first: Batch, second: Batch) -> Batch:
    first.records += second.records
    first.rejects += second.rejects
    first.position |= second.position
    first.skipped = Counter(first.skipped) + Counter(second.skipped)
    return first


def _rows(path: str, offset: int) -> Iterator[tuple[int, object]]:
    """Each whole line's value, with the offset of its end. A line that is still being written waits."""
    with open(open_no_follow(path), "rb") as file:
        file.seek(offset)
        stream = unpacked(file) if path.endswith(_PACKED) else file
        while line := stream.readline(MAX_LINE):
            too_long, offset = not line.endswith(b"\n"), offset + len(line)
            while line and not line.endswith(b"\n"):
                line = stream.readline(MAX_LINE)
                offset += len(line)
            if not line:
                return
            if too_long:
                yield offset, Reject(path, f"longer than {size_text(MAX_LINE)}")
            else:
                yield offset, parse_line(line.decode(errors="replace"), path) if line.strip() else None
