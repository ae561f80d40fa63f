"""Follows the transcripts of sessions in watched repositories, and all those in configured folders."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ....intake.files import open_no_follow
from ....schemas.delivery import Batch, Reject
from ....schemas.limits import MAX_LINE, size_text
from ....schemas.times import MINUTE, SECOND
from ...base import Collector, Setup, Watch
from ...documents import READ_ERRORS, unpacked
from ...places import find_checkout
from ...texts import parse_line
from ..reading import Reading
from ..values import moment
from . import kind_of
from .base import Transcript

SOURCE = "transcript"
_BATCH_BYTES = 4 * 1024 * 1024
_HEAD_ROWS = 200
"""A transcript that has not named its folder within this many rows is not ours."""
_PACKED = ".jsonl.zst"
"""Codex compresses a transcript that has been still for some days. Such a file never grows."""
_FRESH = MINUTE
_IDLE = 10 * MINUTE
_FEW_FOLDERS = 200
_LIST_EVERY = 2 * SECOND
_SWEEP_EVERY = 30 * SECOND


@dataclass
class _File:
    chosen: bool | None
    """None while it has not yet said where it works."""
    modified: int = 0
    size: int = -1
    transcript: Transcript | None = None
    read_to: int = 0


def client_folders() -> list[Path]:
    home = Path.home()
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    return [
        Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude", "projects"),
        codex / "sessions",
        codex / "archived_sessions",
        Path(os.environ.get("GEMINI_CLI_HOME") or home, ".gemini", "tmp"),
    ]


class TranscriptCollector(Collector):
    """The position holds, for each file, how many bytes of it are stored.

    A reader's memory of open calls is not saved, since it holds file contents. After a restart, a file
    that has grown is read again from its start, and only what lies past the position is passed on.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, SOURCE)
        settings = setup.config.clients
        self._folders = dict.fromkeys(
            client_folders() if settings.follow_transcripts and setup.config.repos else [], False
        )
        self._folders |= {
            setup.home / os.path.expanduser(folder): True for folder in settings.transcript_folders
        }
        self._files: dict[str, _File] = {}
        self._listings: dict[str, tuple[int, list[str], list[str]]] = {}
        self._swept = self._listed = 0
        self._reading: Reading | None = None
        self._watched: set[Path] = set()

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
            self._swept, self._reading = now, Reading(self.setup.config)
            checkouts = (find_checkout(repo.path) for repo in self.setup.config.repos)
            self._watched = {checkout.common_dir for checkout in checkouts if checkout}
        # Every write to a followed file is a poll, and a home may hold thousands of folders.
        if sweep or len(self._listings) < _FEW_FOLDERS or now - self._listed >= _LIST_EVERY:
            self._listed = now
            self._find_files(sweep)
        due = [
            path
            for path, file in self._files.items()
            if file.chosen is not False and (sweep or file.size < 0 or now - file.modified < _IDLE)
        ]
        # Oldest first: what a resumed copy shares with its original goes to the first one read.
        for path in sorted(due, key=lambda path: self._files[path].modified or _modified(path)):
            yield from self._catch_up(path, self._files[path], now, live)
        if sweep and (gone := [path for path in self.position if path not in self._files]):
            yield Batch(SOURCE, position=dict.fromkeys(gone))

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
        try:
            status = os.stat(path)
            stored = self.position.get(path, 0)
            unchanged = status.st_size in (file.size, stored)
            file.modified, file.size = status.st_mtime_ns // 1000, status.st_size
            if unchanged or (
                not stored and now - file.modified > self.setup.config.clients.transcript_history
            ):
                if now - file.modified > _IDLE:
                    file.transcript = None
                return
            if status.st_size < stored or path.endswith(_PACKED):
                # It was rewritten. Rows that it still has are dropped as repeats.
                file.transcript, stored = None, 0
            if file.transcript is None:
                self._open(path, file)
            if file.transcript:
                yield from self._read(path, file, file.transcript, stored, live)
                if path.endswith(_PACKED):
                    yield Batch(SOURCE, position={path: status.st_size})
        except READ_ERRORS:
            file.size, file.transcript = -1, None  # removed, or not ours to read

    def _open(self, path: str, file: _File) -> None:
        """Find out whose transcript a file is and where it works, from its first rows."""
        assert self._reading
        rows = [row for _, row in islice(_rows(path, 0), _HEAD_ROWS) if isinstance(row, dict)]
        kind = kind_of(rows)
        if kind and not file.chosen:
            trial = kind(Reading(self.setup.config), Path(path))
            if cwd := next((trial.cwd for row in rows if trial.read(row) is not None and trial.cwd), None):
                file.chosen = self._is_watched(cwd)
        if len(rows) >= _HEAD_ROWS and file.chosen is None:
            file.chosen = False
        if kind and file.chosen:
            file.transcript, file.read_to = kind(self._reading, Path(path)), 0

    def _is_watched(self, folder: str) -> bool:
        checkout = find_checkout(folder)
        return checkout is not None and checkout.common_dir in self._watched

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
            now = self.setup.clock()
            for record in records:
                # Old rows also turn up in a new file, as when a session is resumed or a file is copied.
                if live and abs(now - (moment(record.event.get("time")) or 0)) < _FRESH:
                    record.observed_at = now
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


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns // 1000
    except OSError:
        return 0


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
