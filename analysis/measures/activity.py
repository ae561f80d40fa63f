"""Counts what each party does in each window of ten minutes.

Touches `activity` (party to the first and last window whose counts changed).
"""

from collections.abc import Iterator

from ...schemas.entry import Entry
from ...schemas.times import MINUTE
from ..calls import once
from ..context import Context
from ..stage import Stage, Step

WINDOW = 10 * MINUTE
MEASURES = ("tool calls", "failed or denied calls", "edits", "deleted files", "messages")
COLUMNS = ("calls", "failures", "edits", "deletions", "messages")
_CALLS, _FAILURES, _EDITS, _DELETIONS, _MESSAGES = range(len(MEASURES))


class Counts(Stage):
    name = "activity"
    schema = f"""
    CREATE TABLE activity (
        window INT, who TEXT, repo TEXT, party TEXT, {" INT, ".join(COLUMNS)} INT, first_seq INT,
        last_seq INT,
        PRIMARY KEY (window, who, repo)) WITHOUT ROWID;
    CREATE INDEX activity_party ON activity (party, window);
    CREATE TABLE activity_windows (window INTEGER PRIMARY KEY);
    CREATE TABLE activity_failures (call INTEGER PRIMARY KEY);
    """

    def update(self, step: Step) -> None:
        self._rename(step)
        rows: dict[tuple[int, str, str], list[int]] = {}
        for entry, measure in self._acts(step):
            if who := entry.agent or entry.session:
                key = (entry.at // WINDOW, who, entry.repo or "")
                row = rows.get(key) or rows.setdefault(key, [0] * len(MEASURES) + [entry.seq] * 2)
                row[measure] += 1
                if not row[-2] <= entry.seq <= row[-1]:
                    row[-2:] = min(row[-2], entry.seq), max(row[-1], entry.seq)
        parties = {who: self.cx.parties.resolve(who) for _, who, _ in rows}
        self.db.executemany(
            f"INSERT INTO activity VALUES ({', '.join('?' * (len(COLUMNS) + 6))}) ON CONFLICT DO UPDATE SET"
            f" {', '.join(f'{name} = {name} + excluded.{name}' for name in COLUMNS)}, "
            "last_seq = excluded.last_seq",
            [(*key, parties[key[1]], *row) for key, row in rows.items()],
        )
        self.db.executemany("INSERT OR IGNORE INTO activity_windows VALUES (?)", {key[:1] for key in rows})
        for window, who, _ in rows:
            _touch(step, parties[who], window, window)

    def _acts(self, step: Step) -> Iterator[tuple[Entry, int]]:
        """A call counts at its first record, and as a failure at the first record that says so."""
        calls, failing = step.touched("call"), {}
        for entry in step.events("tool_call"):
            if entry.seq in calls:
                yield entry, _CALLS
            if entry.body.get("outcome") in ("failed", "denied") or entry.body.get("exit_code"):
                failing[entry.seq] = entry
        for call in calls.values() if failing else ():
            seqs = [seq for seq in call.evidence if seq in failing]
            if (
                seqs
                and self.db.execute("INSERT OR IGNORE INTO activity_failures VALUES (?)", (call.id,)).rowcount
            ):
                yield failing[min(seqs)], _FAILURES
        for entry in once(step, "edit"):
            yield entry, _DELETIONS if entry.body.get("op") == "delete" else _EDITS
        for entry in once(step, "message"):
            if entry.body.get("channel") not in ("prompt", "reply"):
                yield entry, _MESSAGES

    def _rename(self, step: Step) -> None:
        for session, old in step.touched("party").items():
            new = self.cx.parties.resolve(session)
            query = "UPDATE activity SET party = ? WHERE party = ? AND who = ? RETURNING window"
            if windows := [row[0] for row in self.db.execute(query, (new, old, session)).fetchall()]:
                for party in (old, new):
                    _touch(step, party, min(windows), max(windows))


def _touch(step: Step, party: str, first: int, last: int) -> None:
    known = step.touched("activity").get(party, (first, last))
    step.touch("activity", party, (min(first, known[0]), max(last, known[1])))


def windows_of(
    cx: Context, party: str, first: int, last: int, limit: int = -1, newest: bool = False
) -> list[tuple]:
    """A party's active windows as (window, *counts, first seq, last seq), oldest first.

    `limit` may keep the newest.
    """
    rows = cx.db.execute(
        f"SELECT window, {', '.join(f'sum({name})' for name in COLUMNS)}, min(first_seq), "
        "max(last_seq) FROM activity"
        " WHERE party = ? AND window BETWEEN ? AND ? GROUP BY window "
        f"ORDER BY window {'DESC' * newest} LIMIT ?",
        (party, first, last, limit),
    )
    return sorted(map(tuple, rows))
