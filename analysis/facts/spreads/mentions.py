"""Which recent messages may spell out a command, kept in memory by the command's first word."""

from bisect import insort
from collections import defaultdict
from functools import lru_cache

from ....schemas.times import FOREVER
from ...index.context import Context
from ...index.stage import Batch
from ..talk import said_at
from . import choices
from .choices import Choice

_MOST_SEARCHED = 500
"""The latest messages with one first word in which a command is looked for."""


class Mentions:
    """A copy of the table `mentions` over a span of time, which moves along with the calls being read."""

    def __init__(self, cx: Context) -> None:
        self._cx, self._db = cx, cx.db
        self._slack = cx.config.fleet.exposure // 4
        self._start, self._end = FOREVER, -FOREVER
        self._places: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """For each opening, the time and `seq` of its messages, in order."""
        self._said: dict[int, tuple[str, list[tuple[int, str, str]]]] = {}
        """For each opening that was asked about: all its texts as one, and each with its time and party."""

    def take(self, batch: Batch, rows: list[tuple[int, int, int]]) -> None:
        """Note the rows that a batch has added to the table."""
        if batch.changed("party"):
            self._said.clear()
        for at, seq, opening in rows:
            if self._start <= at <= self._end:
                insort(self._places[opening], (at, seq))
                self._said.pop(opening, None)

    def cover(self, start: int, end: int) -> None:
        """Hold at least this span. Some time after it is held too, so that few batches need a query."""
        if self._start <= start and end <= self._end:
            return
        self._start, self._end = start - self._slack, end + self._slack
        self._places.clear()
        self._said.clear()
        query = "SELECT at, seq, opening FROM mentions WHERE at BETWEEN ? AND ?"
        for at, seq, opening in self._db.execute(query, (self._start, self._end)):
            self._places[opening].append((at, seq))

    def has(self, opening: int) -> bool:
        return opening in self._places

    def before(self, choice: Choice, opening: int, at: int, window: int) -> list[tuple[int, str]]:
        """When and by whom a command was spelled out before a time, the earliest first."""
        if not self.has(opening):
            return []
        if opening not in self._said:
            self._said[opening] = self._load(opening)
        everything, said = self._said[opening]
        if choice.keyword not in everything or choices.is_routine(choice.label):
            return []
        return [
            (when, party) for when, party, text in said if 0 <= at - when <= window and choice.keyword in text
        ]

    def _load(self, opening: int) -> tuple[str, list[tuple[int, str, str]]]:
        found = (said_at(self._cx, *place) for place in self._places[opening][-_MOST_SEARCHED:])
        said = [(one.at, one.party, _plain(one.text)) for one in found if one]
        return "\n".join({text for _, _, text in said}), said


_plain = lru_cache(maxsize=4096)(choices.plain)
