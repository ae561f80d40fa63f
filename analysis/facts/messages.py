"""When each agent spoke or was spoken to, so that the messages around a commit are found without a scan."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ...schemas.entry import Entry
from ..index.context import Context
from ..index.rows import insert_many
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, instant
from .calls import once
from .calls.table import name_hash

_RECIPIENTS = 8
_NOBODY = "\0"
_PAGE = 2000


class MessageTimes(Stage):
    name = "message_times"
    schema = (
        "CREATE TABLE message_times (who INT, at INT, seq INT, PRIMARY KEY (who, at, seq)) WITHOUT ROWID;"
    )

    def update(self, batch: Batch) -> None:
        rows = [
            (name_hash(name), entry.at, entry.seq)
            for entry in once(batch, "message")
            for name in (entry.agent or entry.session or _NOBODY, *entry.body.get("to", ())[:_RECIPIENTS])
            if name and entry.body.get("text")
        ]
        insert_many(self.db, "message_times", "who, at, seq", rows, "IGNORE")


def messages_near(
    cx: Context, names: Iterable[str], at: int, span: int, before: int, after: int
) -> list[int]:
    """The `seq` of the last messages before a time and the first after it, from or to
    these agents or sessions."""
    found: list[int] = []
    keys = {name_hash(name) for name in names}
    for first, last, order, count in ((at - span, at, "DESC", before), (at + 1, at + span, "ASC", after)):
        query = (
            "SELECT at, seq FROM message_times WHERE who = ? AND at BETWEEN ? AND ?"
            f" ORDER BY at {order} LIMIT ?"
        )
        rows = {tuple(row) for key in keys for row in cx.db.execute(query, (key, first, last, count))}
        found += [seq for _, seq in sorted(rows, reverse=order == "DESC")[:count]]
    return found


class Message(NamedTuple):
    seq: int
    at: int
    agent: str | None
    session: str | None
    repo: str | None
    text: str


def messages_where(test: Callable[[Message], bool]) -> Subjects[Message]:
    """Agents' messages that pass a test. Their text is not in the index, so older ones are read from the ledger."""

    def among(entries: Iterable[Entry]) -> dict[str, Message]:
        found = (
            Message(entry.seq, entry.at, entry.agent, entry.session, entry.repo, text)
            for entry in entries
            if (text := entry.body.get("text"))
            and entry.body.get("channel") != "prompt"
            and entry.body.get("origin") != "human"
        )
        return {f"m{message.seq}": message for message in found if test(message)}

    def every(cx: Context) -> Iterator[str]:
        seqs = [row[0] for row in cx.db.execute("SELECT DISTINCT seq FROM message_times ORDER BY seq")]
        for start in range(0, len(seqs), _PAGE):
            yield from among(cx.entries(seqs[start : start + _PAGE]))

    return Subjects(
        lambda cx, key: among(cx.entries([int(key[1:])])).get(key),
        lambda _, batch: among(once(batch, "message")),
        every,
        instant,
    )
