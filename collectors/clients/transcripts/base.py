"""The base class of transcript readers."""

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
        self._opening: str | None = None
        """The identity of the conversation's first row, which its resumed copies share."""
        self._opened: set[str | None] = set()

    @staticmethod
    @abstractmethod
    def recognises(row: Json) -> bool: ...

    @abstractmethod
    def read(self, row: Json) -> list[Writer]: ...

    def identity(self, row: Json) -> str | None:
        """What the row just read shares with its copy in a resumed or forked session, and with no other row."""
        return None

    def records(self, row: Json, where: str = "") -> list[Record]:
        """A row's events, keyed so that neither a second reading nor a resumed copy adds them again."""
        outs = [out for out in self.read(row) if out.events]
        if not outs:
            return []
        key, identity = fingerprint(row, [out.events for out in outs]), self.identity(row)
        self._opening = self._opening or identity
        records = []
        for n, out in enumerate(outs):
            if self._opening and not out.root and out.session not in self._opened:
                self._opened.add(out.session)
                out.aside("session", "opening", action="start", opening=self._opening)
            own = out.records(f"{out.session}:{key}:{n}", where=where)
            self._share_keys(out, own, identity)
            records += own
        return records

    def _share_keys(self, out: Writer, records: list[Record], identity: str | None) -> None:
        """Take the session's id out of the keys of what was done, since a copy has another id."""
        numbers: dict[str, int] = {}
        for (name, event), record in zip(out.events, records, strict=True):
            if _holds_for_a_copy(event, name):
                continue
            if name and self._opening and not out.root:
                shared = name.replace(f":{out.session}:", f":{self._opening}:", 1)
            elif identity and not name:
                numbers[event["kind"]] = numbers.get(event["kind"], 0) + 1
                shared = f"{identity}:{event['kind']}:{numbers[event['kind']]}"
            else:
                continue
            record.former_keys, record.key = (record.key or shared,), shared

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


def _holds_for_a_copy(event: Json, name: str | None) -> bool:
    """A resumed session has a start of its own, and is still bound by what the person said before it."""
    if event["kind"] == "session":
        return bool(name) and event["action"] == "start"
    return event["kind"] == "instructions" or (event["kind"] == "message" and event.get("origin") == "human")
