"""The shape of one analysis, and how it hears of change.

A stage copies the facts that it needs from new events into its own tables, works out which subjects
they touch, and judges each of those again from the tables alone. So its findings depend on the set
of events, and not on their order of arrival or on where batches end.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, ClassVar

from ..schemas.entry import Entry
from ..schemas.findings import Finding
from .context import Context
from .spans import Span, merged


class Step:
    """One batch of new events, and what earlier stages made of it."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.last_seq = entries[-1].seq
        self.discredited: dict[str, tuple[str | None, str | None]] = {}
        self._by_kind: dict[str, list[Entry]] = defaultdict(list)
        self._touched: dict[str, dict[Any, Any]] = defaultdict(dict)
        self._windows: dict[str, list[Span]] = defaultdict(list)
        for entry in entries:
            self._by_kind[entry.kind].append(entry)

    def events(self, *kinds: str) -> list[Entry]:
        """The new events of these kinds, by `seq`."""
        if len(kinds) == 1:
            return self._by_kind[kinds[0]]
        return sorted(chain.from_iterable(self._by_kind[kind] for kind in kinds), key=attrgetter("seq"))

    def touch(self, topic: str, key: Any, value: Any = None) -> None:
        """Tell later stages that one thing is new or has changed. `value` saves them a query."""
        self._touched[topic][key] = value

    def touched(self, topic: str) -> dict[Any, Any]:
        return self._touched[topic]

    def reopen(self, topic: str, start: int, end: int) -> None:
        """Tell later stages that whatever they judged between two times may now come out differently."""
        self._windows[topic].append((start, end))

    def windows(self, *topics: str, margin: int = 0) -> list[Span]:
        """The reopened spans of these topics, widened by `margin` and merged. Both ends count."""
        spans = [(start - margin, end + margin) for topic in topics for start, end in self._windows[topic]]
        return spans and merged(spans)

    def discredit(self, act: str, agent: str | None, session: str | None) -> None:
        """An agent ran the local command `act`. Its events are replayed as that agent's attempt."""
        self.discredited[act] = (agent, session)


class Stage(ABC):
    name: ClassVar[str]
    schema: ClassVar[str] = ""
    """SQLite statements that make this stage's tables. When any stage's schema changes, the index is rebuilt."""

    def __init__(self, cx: Context) -> None:
        self.cx = cx
        self.db = cx.db

    @abstractmethod
    def update(self, step: Step) -> None:
        """Take in one step. If this raises, its writes are undone and the stage is shown as failed."""

    def publish(self, step: Step, subject: str, findings: Iterable[Finding]) -> None:
        """State all that is now found about a subject. Whatever was found before and is missing is withdrawn.

        Each finding that is new, changed or withdrawn is touched under its type: `dispute`, `alert`, ….
        """
        for finding in self.cx.findings.replace(self.name, subject, findings, step.last_seq):
            step.touch(finding.TYPE, finding.id, finding)
