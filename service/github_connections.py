"""`github.json`: each time that the operator connected a repository to GitHub, or disconnected one."""

import threading
from collections.abc import Container
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..intake.atomic import write_atomically
from ..schemas.errors import BadInput
from ..schemas.github import Connection


class Change(BaseModel):
    repo: str
    connection: Connection | None
    act: str | None = None
    """The local command that made it. If that turns out to have been an agent's, the change is undone."""


class Connections:
    def __init__(self, home: Path) -> None:
        self.file = home / "github.json"
        self._changes: list[Change] = []
        self._lock = threading.RLock()

    def load(self) -> None:
        with self._lock:
            try:
                stored = self.file.read_bytes() if self.file.exists() else None
                self._changes = [] if stored is None else TypeAdapter(list[Change]).validate_json(stored)
            except (OSError, ValidationError):
                raise BadInput(
                    f"{self.file} cannot be read; delete it and connect each repository again."
                ) from None

    def current(self) -> tuple[Connection, ...]:
        return tuple(filter(None, {one.repo: one.connection for one in self._changes}.values()))

    def earlier(self, repo: str, host: str, name: str) -> Connection | None:
        """The last connection of a repository to this place, also if it has ended."""
        made = (one.connection for one in reversed(self._changes) if one.repo == repo)
        return next((one for one in made if one and (one.host, one.name) == (host, name)), None)

    def add(self, change: Change) -> None:
        with self._lock:
            self._save([*self._changes, change])

    def undo(self, acts: Container[str]) -> None:
        with self._lock:
            if (
                kept := [one for one in self._changes if not one.act or one.act not in acts]
            ) != self._changes:
                self._save(kept)

    def _save(self, changes: list[Change]) -> None:
        write_atomically(self.file, TypeAdapter(list[Change]).dump_json(changes, indent=2).decode())
        self._changes = changes
