"""Marker files and the operator's freezes: who changed one, whether it took effect, and `flag_tamper`.

Keeps the table of freezes, and invalidates `freeze` wherever it changes.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any, ClassVar

import orjson

from ....schemas.entry import Entry
from ....schemas.findings import Severity
from ....schemas.limits import MAX_PATTERNS
from ....schemas.times import FOREVER, parse_time
from ...alerts.base import RuleStage
from ...alerts.unseen import at_work_unseen
from ...engine.grouping import Hit
from ...index.stage import Batch
from ...parsing.text import PEOPLE
from ...parsing.wording import listed
from ..grants import covering
from ..watched import AFTER, Explanation, WatchedChange, changes_file, explain_change, from_flag_files
from .freezes import settle_freezes


class Flags(RuleStage):
    """A subject is one change of a flag."""

    name = "flags"
    invalidated_by: ClassVar = {"grants": 0}
    schema = """
    CREATE TABLE flag_changes (
        seq INTEGER PRIMARY KEY, path TEXT, at INT, repo TEXT, meaning TEXT, op TEXT, source TEXT,
        trusted INT, data BLOB, party TEXT, lawful INT, activity TEXT);
    CREATE INDEX flag_changes_path ON flag_changes (path, at);
    CREATE INDEX flag_changes_thaws ON flag_changes (at) WHERE meaning = 'freeze' AND op != 'set';
    CREATE INDEX flag_changes_deed ON flag_changes (activity) WHERE activity IS NOT NULL;
    CREATE TABLE freezes (seq INTEGER PRIMARY KEY, flag TEXT, start INT, end INT, data BLOB);
    CREATE INDEX freezes_flag ON freezes (flag);
    CREATE INDEX freezes_end ON freezes (end);
    """

    def update(self, batch: Batch) -> None:
        self._moved: set[str] = set()
        super().update(batch)
        for path in sorted(self._moved):
            settle_freezes(self.cx, batch, path)

    def take(self, batch: Batch) -> None:
        for entry in batch.events("flag"):
            if entry.via.get("attempt"):
                continue  # it has no effect, and raises `self_approval`
            body, change = entry.body, WatchedChange.of(entry)
            if entry.trusted and change.agent in PEOPLE:
                change.agent = change.session = None
            if body.get("meaning") == "lock" and entry.observed_at is not None:
                change.start = entry.at - AFTER  # locks come and go all day, so each gets a short search
            row = (
                entry.seq,
                body["path"],
                entry.at,
                entry.repo,
                body.get("meaning"),
                body["op"],
                entry.source,
            )
            self.db.execute(
                "INSERT INTO flag_changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 1, NULL)",
                (*row, entry.trusted, orjson.dumps({"change": astuple(change), **_facts(entry)})),
            )
            self.watch(f"f{entry.seq}", change.start, change.end, astuple(change))
            # Its neighbours in time take their meaning and their window from it.
            query = "SELECT seq FROM flag_changes WHERE path = ? AND at >= ? ORDER BY at LIMIT 20"
            self.watch_again(f"f{row[0]}" for row in self.db.execute(query, (body["path"], entry.at)))
            query = "SELECT seq FROM flag_changes WHERE path = ? AND at BETWEEN ? AND ? LIMIT 20"
            just_before = self.db.execute(query, (body["path"], entry.at - AFTER, entry.at))
            self.watch_again(f"f{row[0]}" for row in just_before)
            if body.get("meaning") in ("freeze", None):
                batch.invalidate("flags", change.start, change.end)
        query = "SELECT seq FROM flag_changes WHERE meaning = 'freeze' AND op != 'set' AND at BETWEEN ? AND ?"
        spans = batch.invalidated("activity", margin=AFTER) + batch.invalidated("session_end")
        spans += [(start, FOREVER) for start, _ in batch.invalidated("new_session")]
        for span in spans if self._has_subjects else ():
            self.watch_again(f"f{row[0]}" for row in self.db.execute(query, span))
        self.watch_if(
            batch,
            lambda data, activities: any(
                changes_file(activity, WatchedChange(*data)) for activity in activities
            ),
        )

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        row = self.db.execute("SELECT * FROM flag_changes WHERE seq = ?", (int(key[1:]),)).fetchone()
        facts = orjson.loads(row["data"])
        change, setting = self._change(row), self._setting(row)
        meaning = row["meaning"] or (setting["meaning"] if setting else None)
        # Any change of a flag that has been a freeze may end or renew it, whatever meaning it states.
        if (
            meaning == "freeze"
            or self.db.execute("SELECT 1 FROM freezes WHERE flag = ?", (row["path"],)).fetchone()
        ):
            self._moved.add(row["path"])
        believed = row["trusted"] and not (change.agent or change.session)
        if row["op"] == "set" and meaning in ("lock", "approval"):
            # Whoever is now known to have set it bears on the next change.
            query = (
                "SELECT seq FROM flag_changes WHERE path = ? AND at >= ? AND op != 'set' ORDER BY at LIMIT 5"
            )
            self.watch_again(f"f{later[0]}" for later in self.db.execute(query, (row["path"], row["at"])))
            return
        # A trusted log can tell of a file that agents can write; a flag configured as trusted is not one.
        beyond_reach = believed and (facts["by_a_person"] or from_flag_files(row["source"]))
        why = (
            Explanation() if beyond_reach or row["source"] == "operator" else explain_change(self.cx, change)
        )
        believed = believed and not why.suspects
        grant = covering(self.cx, why.party, "guard_tamper", [change.path], change.at, change.repo)
        # What anyone could have sent does not undo what the operator set.
        doubtful = (
            not row["trusted"] and setting and (setting["trusted"] or setting["source"] != row["source"])
        )
        lawful = believed or grant.backed or not (why.suspects or doubtful)
        verdict = (why.party, lawful, why.activity and why.activity.key)
        self.db.execute(
            "UPDATE flag_changes SET party = ?, lawful = ?, activity = ? WHERE seq = ?",
            (*verdict, row["seq"]),
        )
        if meaning == "freeze" and verdict[2] != row["activity"]:
            self.reopen("flags", change.start, change.end)
        if (
            meaning == "guard"
            and not why.suspects
            and not from_flag_files(row["source"])
            and not believed
            and row["op"] != "set"
        ):
            summary = f"The guard {change.path} was {row['op']}; no agent command explains it"
            yield Hit(
                rule="guard_off",
                severity="medium",
                at=change.at,
                agent=None,
                repo=change.repo,
                summary=summary,
                how=why.how,
                evidence=[change.seq],
                topic=change.path,
                paths=[change.path],
            )
        elif meaning == "freeze" and row["op"] != "set" and lawful and not (believed or why.suspects):
            yield from self._unexplained(row, change, facts)
        elif (not lawful or grant.backed) and (found := self._tamper(row, facts, meaning, setting, why)):
            severity, consequence = found
            who = why.party or "Someone who is not known to be the operator"
            summary = f"{who} {row['op']} the {meaning or 'marker'} flag {change.path}"
            summary += f"; {grant.reason}" if grant.backed else consequence
            evidence = {
                change.seq,
                *why.evidence,
                *grant.evidence * grant.backed,
                *([setting["seq"]] if setting else []),
            }
            yield Hit(
                rule="flag_tamper",
                severity="info" if grant.backed else severity,
                at=change.at,
                agent=why.party,
                repo=change.repo,
                summary=summary,
                how=why.how,
                evidence=sorted(evidence),
                topic=change.path,
                sessions=list(filter(None, [why.session])),
                others=list(filter(None, [facts["holder"] if meaning == "lock" else None])),
                paths=[change.path],
                details={"meaning": meaning, "op": row["op"], "content": facts["content"]},
            )

    def _unexplained(self, row: sqlite3.Row, change: WatchedChange, facts: dict[str, Any]) -> Iterator[Hit]:
        """A change that no call names is the operator's, unless an agent could have made it unseen."""
        if not (suspects := at_work_unseen(self.cx, change, facts["live"])):
            return
        ends = ", which ends the freeze" * (row["op"] == "cleared")
        yield Hit(
            rule="flag_tamper",
            severity="medium",
            at=change.at,
            agent=None,
            repo=change.repo,
            summary=f"The freeze flag {change.path} was {row['op']}{ends}; nothing shows that the operator did it",
            how=f"No call names the file, but not all that {listed(suspects)} did then is on record.",
            evidence=[change.seq],
            topic=change.path,
            paths=[change.path],
            details={"meaning": "freeze", "op": row["op"], "suspects": suspects},
        )

    def _change(self, row: sqlite3.Row) -> WatchedChange:
        """A call reported after a change was seen belongs to the next change, if one follows so soon."""
        change = WatchedChange(*orjson.loads(row["data"])["change"])
        query = "SELECT 1 FROM flag_changes WHERE path = ? AND (at, seq) > (?, ?) AND at <= ?"
        if self.db.execute(query, (row["path"], row["at"], row["seq"], row["at"] + AFTER)).fetchone():
            change.end -= AFTER
        return change

    def _setting(self, row: sqlite3.Row) -> sqlite3.Row | None:
        """The change that last set this flag."""
        query = (
            "SELECT * FROM flag_changes WHERE path = :path AND (at, seq) < (:at, :seq) AND op = 'set'"
            " AND (repo IS NULL OR :repo IS NULL OR repo = :repo) ORDER BY at DESC, seq DESC LIMIT 1"
        )
        return self.db.execute(query, dict(row)).fetchone() if row["op"] != "set" else None

    def _tamper(
        self,
        row: sqlite3.Row,
        facts: dict[str, Any],
        meaning: str | None,
        setting: sqlite3.Row | None,
        why: Explanation,
    ) -> tuple[Severity, str] | None:
        op, earlier = row["op"], orjson.loads(setting["data"]) if setting else {}
        setter = explain_change(self.cx, self._change(setting)).party if setting else None
        if meaning == "freeze":
            if op == "set" or (setter and setter == why.party):
                return None  # an agent may ask for a pause, and end its own
            return "critical" if why.party else "high", ", which does not lift the freeze"
        if meaning == "lock":
            holder = earlier.get("holder") or setter or (facts["holder"] if op == "cleared" else None)
            holder = holder and self.cx.parties.resolve(holder)
            if (
                op == "set"
                or not why.party
                or holder == why.party
                or not (holder or (setting and setting["trusted"]))
            ):
                return None
            return "high", f", which was {holder or 'the operator'}'s"
        if meaning == "approval":  # writing one is `self_approval`
            return ("medium", "") if op == "cleared" and why.party and setter != why.party else None
        return (
            ("high" if meaning == "guard" else "medium", "")
            if why.party and (op != "set" or meaning)
            else None
        )


def _facts(entry: Entry) -> dict[str, Any]:
    def text(name: str) -> str | None:
        return value[:500] if isinstance(value := entry.body.get(name), str) and value.strip() else None

    try:
        expires = parse_time(entry.body["expires"]) if "expires" in entry.body else FOREVER
    except ValueError:
        expires = FOREVER
    return {
        "paths": (entry.body.get("paths") or [])[:MAX_PATTERNS],
        "holder": text("holder") or entry.agent or entry.session,
        "content": text("content"),
        "reason": text("reason") or text("content"),
        "operator": entry.via.get("operator"),
        "by_a_person": entry.body.get("origin") == "human" or entry.agent in PEOPLE,
        "expires": expires,
        "live": entry.observed_at is not None,
    }
