"""What analysis reads from: the index, the settings, and the events behind a finding."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ...schemas.config import Config
from ...schemas.entry import Entry
from .findings.table import Findings
from .sessions.parties import Parties

SAME_REPO = "(repo IS NULL OR :repo IS NULL OR repo = :repo)"
"""`same_repo` in SQL, for a `repo` column and a `:repo` parameter."""


def same_repo(one: str | None, other: str | None) -> bool:
    """An event that names no repository may be about any."""
    return one is None or other is None or one == other


@dataclass
class Context:
    db: sqlite3.Connection
    """The index. Rows are `sqlite3.Row`. The engine owns transactions: never commit here."""
    config: Config
    entries: Callable[[Iterable[int]], list[Entry]]
    """Events by `seq`, from the ledger. A call costs milliseconds, so a stage keeps what it needs in a table."""
    parties: Parties = field(init=False)
    findings: Findings = field(init=False)
    cache: dict[str, Any] = field(default_factory=dict)
    """For copies of what the index holds. Emptied whenever the index is rolled back."""
    dependencies: dict[str, int | None] = field(default_factory=dict)
    """See `depends_on`."""

    def __post_init__(self) -> None:
        self.parties = Parties(self.db, self.depends_on)
        self.findings = Findings(self.db)

    def depends_on(self, topic: str, until: int | None = None) -> None:
        """A query says what its answer rests on, so that the rule which asked is run again when that changes.

        It is needed only for what can change with no event near the rule's subject in time. `until` is the latest
        time that matters, if that lies past the subject's end.
        """
        self.dependencies[topic] = until

    def forget(self) -> None:
        self.cache.clear()
        self.parties.forget()
