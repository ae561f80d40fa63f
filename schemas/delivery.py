"""What a collector hands to the ledger, and what it gets back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .events import Json


@dataclass(slots=True)
class Record:
    """One event, not yet checked, with how it was seen."""

    event: Any
    observed_at: int | None = None
    """When our hook, watcher, receiver or the broker saw it happen. None for history and backlog."""
    after: int | None = None
    """For backlog: a time at which we looked and it was not there yet."""
    key: str | None = None
    """Stands in for a missing `id` when repeats are dropped."""
    where: str = ""
    """File and line, for the message if it is rejected."""
    former_keys: tuple[str, ...] = ()
    """Other keys under which a ledger may hold this event already."""


@dataclass(slots=True)
class Reject:
    """Input that could not be used. It is kept, redacted, in the quarantine."""

    where: str
    cause: str
    text: str = ""


@dataclass(slots=True)
class Batch:
    """Events of one source, stored in one transaction together with the collector's position."""

    source: str
    records: list[Record] = field(default_factory=list)
    trusted: bool = False
    own: bool = False
    """turfwatch made these events itself, so they may be of its own kinds."""
    position: Json = field(default_factory=dict)
    """Keys to merge into the source's saved position. A value of None removes its key."""
    rejects: list[Reject] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    """Records that map to no event, counted by type."""
    via: Json = field(default_factory=dict)
    """How the events arrived; see `Entry.via`."""


@dataclass(slots=True)
class Receipt:
    """The answer to a batch, given only after COMMIT."""

    accepted: int = 0
    duplicates: int = 0
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0
    last_seq: int | None = None

    def add(self, other: "Receipt") -> None:
        self.accepted += other.accepted
        self.duplicates += other.duplicates
        self.rejects += other.rejects
        self.skipped += other.skipped
        self.last_seq = self.last_seq if other.last_seq is None else other.last_seq
