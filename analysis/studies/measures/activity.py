"""Counts what each party does in each window of ten minutes.

Marks `activity` (party to its `ChangedWindows`).
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ....schemas.entry import Entry
from ....schemas.times import MINUTE
from ...facts.calls import once
from ...facts.calls.prefilter import calls_with, new_records
from ...index.context import Context
from ...index.rows import insert_many, insert_one
from ...index.stage import Batch, Stage
from ...parsing.triggers import UNSUCCESSFUL

WINDOW = 10 * MINUTE
MEASURES = ("tool calls", "failed or denied calls", "edits", "deleted files", "messages")
COLUMNS = ("calls", "failures", "edits", "deletions", "messages")
_ADD = ", ".join(
    [*(f"{name} = {name} + excluded.{name}" for name in COLUMNS), "last_seq = excluded.last_seq"]
)
_ACTIVITY_COLUMNS = ", ".join(["window, who, repo, party", *COLUMNS, "first_seq, last_seq"])
SUMS = ", ".join(f"sum({name})" for name in COLUMNS)


class ChangedWindows(NamedTuple):
    """The first and last window whose counts a batch has changed, and the most that it added to any count."""

    first: int
    last: int
    added: int


class Counts(Stage):
    name = "activity"
    schema = f"""
    CREATE TABLE activity (
        window INT, who TEXT, repo TEXT, party TEXT, {" INT, ".join(COLUMNS)} INT, first_seq INT,
        last_seq INT, PRIMARY KEY (window, who, repo)) WITHOUT ROWID;
    CREATE INDEX activity_party ON activity (party, window);
    CREATE TABLE activity_windows (window INTEGER PRIMARY KEY);
    CREATE TABLE activity_failures (call INTEGER PRIMARY KEY);
    """

    def update(self, batch: Batch) -> None:
        self._rename(batch)
        rows: dict[tuple[int, str, str], list[int]] = {}
        for measure, entries in enumerate(self._acts(batch)):
            seqs = defaultdict(list)
            for entry in entries:
                seqs[entry.at // WINDOW, entry.agent or entry.session, entry.repo or ""].append(entry.seq)
            for key, counted in seqs.items():
                if key[1]:
                    row = rows.get(key) or rows.setdefault(key, [0] * len(MEASURES) + [counted[0]] * 2)
                    row[measure], row[-2], row[-1] = (
                        len(counted),
                        min(row[-2], counted[0]),
                        max(row[-1], counted[-1]),
                    )
        parties = {who: self.cx.parties.resolve(who) for _, who, _ in rows}
        counts = [(*key, parties[key[1]], *row) for key, row in rows.items()]
        insert_many(self.db, "activity", _ACTIVITY_COLUMNS, counts, upsert=_ADD)
        insert_many(self.db, "activity_windows", "window", {key[:1] for key in rows}, "IGNORE")
        for (window, who, _), row in rows.items():
            _mark_changed(batch, parties[who], ChangedWindows(window, window, max(row[:-2])))

    def _acts(self, batch: Batch) -> list[list[Entry]]:
        """The events to count, in order, for each of `MEASURES`. A call counts at its first record."""
        calls, edits = batch.changed("call"), once(batch, "edit")
        return [
            [entry for entry in batch.events("tool_call") if entry.seq in calls],
            sorted(self._failures(batch), key=lambda entry: entry.seq),
            [entry for entry in edits if entry.body.get("op") != "delete"],
            [entry for entry in edits if entry.body.get("op") == "delete"],
            [
                entry
                for entry in once(batch, "message")
                if entry.body.get("channel") not in ("prompt", "reply")
            ],
        ]

    def _failures(self, batch: Batch) -> Iterator[Entry]:
        """A call counts as a failure at the first record that says so."""
        for call in calls_with(batch, UNSUCCESSFUL):
            first = next(filter(_says_failed, new_records(batch, call)), None)
            if first and insert_one(self.db, "activity_failures", "IGNORE", call=call.id).rowcount:
                yield first

    def _rename(self, batch: Batch) -> None:
        for session, old in batch.changed("party").items():
            new = self.cx.parties.resolve(session)
            query = "UPDATE activity SET party = ? WHERE party = ? AND who = ? RETURNING window"
            if windows := [row[0] for row in self.db.execute(query, (new, old, session)).fetchall()]:
                for party in (old, new):
                    _mark_changed(batch, party, ChangedWindows(min(windows), max(windows), 0))


def _says_failed(entry: Entry) -> bool:
    failed = entry.body.get("outcome") in ("failed", "denied") or entry.body.get("exit_code")
    return entry.kind == "tool_call" and bool(failed)


def _mark_changed(batch: Batch, party: str, news: ChangedWindows) -> None:
    if known := batch.changed("activity").get(party):
        news = ChangedWindows(
            min(news.first, known.first), max(news.last, known.last), news.added + known.added
        )
    batch.mark_changed("activity", party, news)


def windows_of(
    cx: Context, party: str, first: int, last: int, limit: int = -1, newest: bool = False
) -> list[tuple]:
    """A party's active windows as (window, *counts, first seq, last seq), oldest first.

    `limit` may keep the newest.
    """
    rows = cx.db.execute(
        f"SELECT window, {SUMS}, min(first_seq), max(last_seq) FROM activity"
        " WHERE party = ? AND window BETWEEN ? AND ? GROUP BY window "
        f"ORDER BY window {'DESC' if newest else 'ASC'} LIMIT ?",
        (party, first, last, limit),
    )
    return sorted(map(tuple, rows))
