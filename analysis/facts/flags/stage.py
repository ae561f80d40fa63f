"""Keeps the changes of flags with their verdicts, and the freezes that follow from them.

Marks `flag` (a key to its `FlagChange`) as changed. Invalidates `flags` and `freeze` wherever they change.
"""

import sqlite3
from collections import deque

import orjson

from ....schemas.times import FOREVER
from ...index.rows import insert_one
from ...index.spans import meets
from ...index.stage import Batch, Stage
from ..watched import AFTER, may_be_explained
from . import changes, freezes
from .changes import Flag, FlagChange, examine


class Flags(Stage):
    name = "flags"
    schema = changes.SCHEMA + freezes.SCHEMA

    def update(self, batch: Batch) -> None:
        # An agent's attempt through our own commands has no effect, and raises `self_approval`.
        new = [Flag.of(entry) for entry in batch.events("flag") if not entry.via.get("attempt")]
        due = deque(
            sorted({seq for flag in new for seq in self._store(batch, flag)} | self._invalidated(batch))
        )
        moved: set[str] = set()
        while due:
            row = self.db.execute("SELECT * FROM flag_changes WHERE seq = ?", (due.popleft(),)).fetchone()
            found = examine(self.cx, f"f{row['seq']}")
            batch.mark_changed("flag", f"f{row['seq']}", found)
            # Any change of a flag that has been a freeze may end or renew it, whatever meaning it states.
            if (found and found.meaning == "freeze") or freezes.has_frozen(self.cx, row["path"]):
                moved.add(row["path"])
            if found:
                self._save_verdict(batch, row, found)
            else:  # whoever is now known to have set it bears on the next change
                later = self._select(
                    "path = ? AND at >= ? AND op != 'set' ORDER BY at LIMIT 5", row["path"], row["at"]
                )
                due += later - {*due}
        for path in sorted(moved):
            freezes.settle_freezes(self.cx, batch, path)

    def _select(self, clauses: str, *values: object) -> set[int]:
        return {row[0] for row in self.db.execute(f"SELECT seq FROM flag_changes WHERE {clauses}", values)}

    def _store(self, batch: Batch, flag: Flag) -> set[int]:
        """Returns it and its neighbours in time, which take their meaning and their window from it."""
        change = flag.change
        place = {name: getattr(change, name) for name in ("seq", "path", "at", "start", "end", "repo")}
        insert_one(
            self.db,
            "flag_changes",
            **place,
            meaning=flag.meaning,
            op=flag.op,
            data=orjson.dumps(flag),
            lawful=True,
        )
        if flag.meaning in ("freeze", None):
            batch.invalidate("flags", change.start, change.end)
        after = self._select("path = ? AND at >= ? ORDER BY at LIMIT 20", change.path, change.at)
        before = self._select(
            "path = ? AND at BETWEEN ? AND ? LIMIT 20", change.path, change.at - AFTER, change.at
        )
        return {change.seq} | after | before

    def _invalidated(self, batch: Batch) -> set[int]:
        if not self._select("true LIMIT 1"):
            return set()
        due, meeting = set(), "end >= ? AND start <= ?"
        for span in batch.invalidated("party", "grants"):
            due |= self._select(meeting, *span)
        # Who could have lifted a freeze unseen depends on all that was going on.
        spans = batch.invalidated("activity", margin=AFTER) + batch.invalidated("session_end")
        for span in spans + [(start, FOREVER) for start, _ in batch.invalidated("new_session")]:
            due |= self._select("meaning = 'freeze' AND op != 'set' AND at BETWEEN ? AND ?", *span)
        spans = batch.invalidated("activity")
        for (data,) in self.db.execute(
            f"SELECT data FROM flag_changes WHERE {meeting}", (spans[0][0], spans[-1][1])
        ):
            change = Flag.unpack(data).change
            if meets(spans, change.start, change.end) and may_be_explained(change, batch):
                due.add(change.seq)
        return due

    def _save_verdict(self, batch: Batch, row: sqlite3.Row, found: FlagChange) -> None:
        activity = found.why.activity and found.why.activity.key
        query = "UPDATE flag_changes SET party = ?, lawful = ?, activity = ? WHERE seq = ?"
        self.db.execute(query, (found.why.party, found.lawful, activity, row["seq"]))
        if found.meaning == "freeze" and activity != row["activity"]:
            batch.invalidate("flags", row["start"], row["end"])
