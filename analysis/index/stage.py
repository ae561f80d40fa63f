"""A stage keeps one kind of fact up to date, a batch of events at a time.

It copies what it needs from new events into its own tables, works out what they bear on, and derives that
again from the tables alone. So the result depends on the set of events, and not on their order of arrival
or on where batches end.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from itertools import chain
from operator import attrgetter
from typing import Any, ClassVar, TypeVar

from ...schemas.entry import Entry
from ...schemas.findings import Finding
from ...schemas.times import FOREVER
from .context import Context
from .spans import Span, merged

T = TypeVar("T")


class Batch:
    """New events, and what earlier stages made of them. It has no events when only the rules have changed."""

    def __init__(self, entries: Sequence[Entry], upto: int = 0) -> None:
        self.entries = entries
        self.first_seq, self.last_seq = (entries[0].seq, entries[-1].seq) if entries else (upto + 1, upto)
        self.discredited: dict[str, tuple[str | None, str | None]] = {}
        self._by_kind: dict[str, list[Entry]] = defaultdict(list)
        self._changed: dict[str, dict[Any, Any]] = defaultdict(dict)
        self._invalidated: dict[str, list[Span]] = defaultdict(list)
        for entry in entries:
            self._by_kind[entry.kind].append(entry)

    def events(self, *kinds: str) -> list[Entry]:
        """The new events of these kinds, by `seq`."""
        if len(kinds) == 1:
            return self._by_kind[kinds[0]]
        return sorted(chain.from_iterable(self._by_kind[kind] for kind in kinds), key=attrgetter("seq"))

    def is_new(self, seq: int) -> bool:
        """Whether a call or a commit first comes in this batch, so that no table holds anything of it yet."""
        return seq >= self.first_seq

    @cached_property
    def span(self) -> Span:
        """The earliest and the latest time of its events. With no events, nothing lies between the two."""
        times = [entry.at for entry in self.entries]
        return min(times, default=FOREVER), max(times, default=-FOREVER)

    def mark_changed(self, topic: str, key: Any, value: Any = None) -> None:
        """Tell later stages that one thing is new or has changed. `value` saves them a query."""
        self._changed[topic][key] = value

    def changed(self, topic: str) -> dict[Any, Any]:
        return self._changed[topic]

    def invalidate(self, topic: str, start: int = -FOREVER, end: int = FOREVER) -> None:
        """Tell later stages, and the rules, that what they judged between two times may now come out differently.

        A topic is a kind of fact, such as `grants`, or one fact, such as `branch:main`.
        """
        self._invalidated[topic].append((start, end))

    def invalidated(self, *topics: str, margin: int = 0) -> list[Span]:
        """The spans of these topics, widened by `margin` and merged. Both ends count."""
        spans = [
            (start - margin, end + margin)
            for topic in topics
            for start, end in self._invalidated.get(topic, ())
        ]
        return spans and merged(spans)

    def invalidated_since(self) -> dict[str, int]:
        """Each topic, with the time from which it is invalid."""
        return {topic: min(spans)[0] for topic, spans in self._invalidated.items()}

    def discredit(self, act: str, agent: str | None, session: str | None) -> None:
        """An agent ran the local command `act`. Its events are replayed as that agent's attempt."""
        self.discredited[act] = (agent, session)


def once_a_batch(function: Callable[[Batch], T]) -> Callable[[Batch], T]:
    """For what several stages want to know of one batch."""

    @wraps(function)
    def remembered(batch: Batch) -> T:
        known = batch.changed("worked_out")
        if function not in known:
            known[function] = function(batch)
        return known[function]

    return remembered


class Stage(ABC):
    name: ClassVar[str]
    schema: ClassVar[str] = ""
    """SQLite statements that make this stage's tables."""
    follows_rules: ClassVar[bool] = False
    """It reads alerts, so it also runs, on a batch with no events, when a rule or its settings change."""

    def __init__(self, cx: Context) -> None:
        self.cx = cx
        self.db = cx.db

    @abstractmethod
    def update(self, batch: Batch) -> None:
        """Take in one batch. If this raises, its writes are undone and the stage is shown as failed."""

    def publish(self, batch: Batch, subject: str, findings: Iterable[Finding]) -> None:
        """State all that is now found about a subject. Whatever was found before and is missing is withdrawn.

        Each finding that is new, changed or withdrawn is marked as changed under its type, such as `dispute`.
        """
        for finding in self.cx.findings.replace(self.name, subject, findings, batch.last_seq):
            batch.mark_changed(finding.TYPE, finding.id, finding)

    def follow_renames(self, batch: Batch, *tables: str) -> set[str]:
        """Bring the `party` column up to date for sessions that changed party. Returns both names of each."""
        names = set()
        for session, old in batch.changed("party").items():
            new = self.cx.parties.name(None, session)
            names |= {old, new}
            for table in tables:
                query = f"UPDATE OR REPLACE {table} SET party = ? WHERE party = ? AND session = ?"
                self.db.execute(query, (new, old, session))
        return names
