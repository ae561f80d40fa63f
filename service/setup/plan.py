"""Changes to files, gathered first so that they can be shown before any is made."""

import contextlib
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from ...schemas.errors import BadInput
from . import files
from .journal import Journal


@dataclass
class PlannedChange:
    path: Path
    action: str
    """`create`, `change`, `move` or `remove`."""
    what: str
    user_level: bool
    make: Callable[[], None]


@dataclass
class Plan:
    journal: Journal
    changes: list[PlannedChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was left alone on purpose, and what the user still has to do."""
    problems: list[str] = field(default_factory=list)
    """What could not be done."""
    uses_token: bool = False

    def write(
        self, path: Path, text: str, what: str, *, mode: int | None = None, user_level: bool = False
    ) -> None:
        """Without `mode`, a file keeps its permissions."""
        before = files.read(path)
        held = stat.S_IMODE(path.stat().st_mode) if before is not None else None
        if text == before and mode in (None, held):
            return

        def make() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write_through_link(path, text.encode(errors="surrogateescape"), mode or held or 0o644)

        self.changes.append(
            PlannedChange(path, "create" if before is None else "change", what, user_level, make)
        )

    def remove(self, path: Path, what: str, *, user_level: bool = False) -> None:
        if os.path.lexists(path):
            self.changes.append(PlannedChange(path, "remove", what, user_level, path.unlink))

    def step(self, path: Path, action: str, what: str, make: Callable[[], None]) -> None:
        self.changes.append(PlannedChange(path, action, what, False, make))

    def put_block(self, path: Path, lines: str, what: str) -> None:
        text = files.read(path)
        if files.block_in(text) is None:
            self.note_existing(path)
        self.write(path, files.with_block(text or "", lines), what)

    def take_block(self, path: Path, what: str, *, user_level: bool = False) -> None:
        if files.block_in(text := files.read(path)) is not None:
            self.leave(path, files.without_block(text or ""), what, user_level=user_level)

    def note_existing(self, path: Path) -> None:
        """Call before the first change to a file, so that `leave` can tell whether we made it."""
        self.journal.forget(path)
        if os.path.lexists(path):
            self.journal.note_found(path)
        if path.parent.is_dir() and not any(path.parent.iterdir()):
            self.journal.note_found(path.parent)
        absent = (str(folder) for folder in path.parent.parents if not folder.exists())
        self.journal.made = list(dict.fromkeys([*self.journal.made, *absent]))

    def leave(self, path: Path, text: str, what: str, *, empty: str = "", user_level: bool = False) -> None:
        """Write what is left without us. A file that we made, and that nobody added to, goes."""
        if text != empty or self.journal.was_found(path):
            self.write(path, text, what, user_level=user_level)
            return
        keep_folder = self.journal.was_found(path.parent)

        def make() -> None:
            path.unlink()
            if not keep_folder:
                with contextlib.suppress(OSError):
                    path.parent.rmdir()
                    for folder in takewhile(lambda one: str(one) in self.journal.made, path.parent.parents):
                        folder.rmdir()

        self.changes.append(PlannedChange(path, "remove", what, user_level, make))

    def apply(self, home: Path) -> None:
        """The journal is saved first, so that a run that stops half-way can still be undone."""
        try:
            self.journal.save(home)
        except OSError as error:
            raise BadInput(f"Cannot write to {home}: {error.strerror}.") from None
        for change in self.changes:
            try:
                change.make()
            except OSError as error:
                raise BadInput(f"Cannot {change.action} {change.path}: {error.strerror}.") from None
