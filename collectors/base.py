"""The base class of collectors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..schemas import times
from ..schemas.config import Config
from ..schemas.delivery import Batch
from ..schemas.events import Json
from ..schemas.github import Connection

if TYPE_CHECKING:
    from .elsewhere import Elsewhere

Progress = Callable[[str, int, int | None], None]
"""Told what is being done, how much is done, and of how much if that is known."""


@dataclass(frozen=True)
class Setup:
    """What a collector is built from. Every entry of `config.repos` has its name and an absolute path."""

    home: Path
    config: Config
    clock: Callable[[], int] = times.now
    progress: Progress = lambda what, done, total: None
    elsewhere: "Elsewhere | None" = None
    """In an import: what its transcripts show of folders that are not on this machine."""
    github: tuple[Connection, ...] = ()


@dataclass(frozen=True)
class Watch:
    """A folder in which a change is a reason to poll. It need not exist yet."""

    folder: Path
    recursive: bool = False


class Collector(ABC):
    """Reads one source. Building one does no I/O.

    The runner calls `resume` once, then `poll` whenever a watched folder changes and at least every
    `interval` seconds, always from one thread. After any error it closes the collector and builds a new one.
    """

    source: str
    interval: float = 2.0
    repo: str | None = None
    """The repository that this source belongs to, if it belongs to one."""
    missing: str | None = None
    """Set by a poll that found nothing to read from. The collector goes on looking, and counts as blind."""

    def __init__(self, setup: Setup, source: str) -> None:
        self.setup = setup
        self.source = source
        self.position: Json = {}

    def resume(self, position: Json) -> None:
        """Take up from the position saved with the last stored batch."""
        self.position = position

    def last_look(self, key: str) -> int | None:
        """A time kept in the position. One that a clock set too far ahead says only that we have looked."""
        looked = self.position.get(key)
        return 0 if looked and looked > self.setup.clock() + times.MINUTE else looked

    def watches(self) -> list[Watch]:
        """Asked again after each poll."""
        return []

    @abstractmethod
    def poll(self, *, live: bool) -> Iterator[Batch]:
        """Yield what is new. Code after a `yield` runs only once that batch is stored.

        With `live`, we have been watching since the last poll, so what is new was seen as it happened.
        Without it, what is new is history or backlog. The runner merges each stored batch's position
        into `self.position`.
        """

    def close(self) -> None:  # noqa: B027 - most collectors hold nothing
        """Let go of connections and child processes."""
