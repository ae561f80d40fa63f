"""What a reader of one transcript is."""

from abc import ABC, abstractmethod
from pathlib import PurePath
from typing import Any

from ....schemas.delivery import Record
from ....schemas.events import Json
from ..reading import Reading
from ..tools import ToolUse
from ..values import fingerprint
from ..writer import Writer

_MOST_OPEN = 1000


class Transcript(ABC):
    """Takes the rows of one file in order. It remembers what later rows leave out."""

    def __init__(self, reading: Reading, path: PurePath) -> None:
        self.reading = reading
        self.path = path
        self.cwd: str | None = None
        """The folder in which the session works, once a row has told."""
        self._open: dict[Any, ToolUse] = {}
        self.running: dict[str, ToolUse] = {}
        """Commands that went on after their calls returned, by the id that the client gave the process."""

    @staticmethod
    @abstractmethod
    def recognises(row: Json) -> bool: ...

    @abstractmethod
    def read(self, row: Json) -> list[Writer]: ...

    def records(self, row: Json, where: str = "") -> list[Record]:
        """A row's events, keyed by its content, so that a file can be read again after it has grown."""
        outs = [out for out in self.read(row) if out.events]
        key = fingerprint(row, [out.events for out in outs]) if outs else ""
        return [
            one for n, out in enumerate(outs) for one in out.records(f"{out.session}:{key}:{n}", where=where)
        ]

    def hold(self, use: ToolUse) -> None:
        """Keep a call until its result comes."""
        if len(self._open) >= _MOST_OPEN:
            del self._open[next(iter(self._open))]
        self._open[use.call_id] = use

    def release(self, call_id: str | None) -> ToolUse | None:
        return self._open.pop(call_id, None)

    def keep_running(self, process: str, use: ToolUse) -> None:
        if len(self.running) >= _MOST_OPEN:
            del self.running[next(iter(self.running))]
        self.running[process] = use

    def is_open(self, call_id: str | None) -> bool:
        return call_id in self._open
