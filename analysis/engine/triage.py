"""Gives findings their status, from the operator's triage, mutes and rulings."""

import json
import math
import sqlite3
from typing import NamedTuple

from ...schemas.entry import Entry
from ...schemas.findings import Alert, Finding
from ...schemas.times import FOREVER, iso, parse_time
from ..disputes.territory.rulings import RULED
from ..index.context import Context
from ..index.findings.table import MODELS
from ..index.rows import insert_one
from ..index.stage import Batch, Stage
from .grouping import earlier_ids

_WORDS = {
    "acknowledged": "Acknowledged",
    "resolved": "Resolved",
    "false": "Marked false",
    "muted": "Muted",
    "allowed": "Allowed",
    "open": "Reopened",
    **RULED,
}
_CLOSED = ("acknowledged", "resolved", "false")


class Triage(Stage):
    """The latest word on a finding stands. Closing one covers the acts that it held then.

    A mute with a `rule` covers every alert of that rule (and `subject`, an agent) that is open or begins
    before it ends, unless the operator has since said something of that alert. An allowed `habit` covers
    every alert of that habit.
    """

    name = "triage"
    follows_rules = True
    schema = """
    CREATE TABLE triage (
        seq INTEGER PRIMARY KEY, finding TEXT, rule TEXT, subject TEXT, status TEXT, note TEXT, at INT,
        until INT, habit TEXT, count INT);
    CREATE INDEX triage_finding ON triage (finding);
    CREATE INDEX triage_mutes ON triage (rule, until) WHERE rule IS NOT NULL;
    CREATE INDEX triage_habits ON triage (habit) WHERE habit IS NOT NULL;
    """

    def update(self, batch: Batch) -> None:
        due = {id for entry in batch.events("triage", "ruling") if entry.trusted for id in self._take(entry)}
        if self.db.execute("SELECT 1 FROM triage").fetchone():
            due.update(*(batch.changed(type) for type in MODELS))
        for finding in sorted(due):
            self._settle(finding)

    def _take(self, entry: Entry) -> list[str]:
        """Store one word, and return the findings that it may bear on."""
        get = entry.body.get
        until = parse_time(get("until")) if get("until") else None
        is_ruling = entry.kind == "ruling"
        id, status = (get("dispute"), "resolved") if is_ruling else (get("finding"), get("status"))
        note = f"{_WORDS[entry.body['action' if is_ruling else 'status']]}{f' until {iso(until)[:19]}Z' if until else ''}"
        note += f" by {entry.via.get('operator') or 'the operator'}" + (
            f": {get('reason')}" if get("reason") else ""
        )
        rule, subject = get("rule"), get("subject")
        insert_one(
            self.db,
            "triage",
            seq=entry.seq,
            finding=id,
            rule=rule,
            subject=subject,
            status=status,
            note=note,
            at=entry.at,
            until=until,
            habit=get("habit"),
            count=get("count"),
        )
        named = self.cx.findings.get(id or "")
        if named and named.status != "withdrawn" and not get("habit"):
            return [named.id]
        others = self.cx.findings.ids(Alert, get("rule") or (named and named.label))
        return [*filter(None, [id]), *others]

    def _settle(self, id: str) -> None:
        finding, word = self.cx.findings.get(id), self._last_word([id])
        if isinstance(finding, Alert):
            word = self._on_an_alert(finding, word or self._inherited(finding))
        if word is None:
            return
        ids = finding.details.get("claims", ()) if isinstance(finding, Alert) else ()
        claims = list(filter(None, map(self.cx.findings.get, ids)))
        self._apply(word, id, [finding, *claims] if finding else [])
        # An alert stands for its claims, which need no word of their own.
        for claim in claims:
            if claim.at <= word["at"] and not self._last_word([claim.id]):
                self._apply(word, claim.id, [claim])

    def _apply(self, word: sqlite3.Row, id: str, parts: list[Finding]) -> None:
        """Set a finding's status. It is open again if it, or a finding that it stands for, has a new act."""
        grown = any(
            part.has_act_since(word["at"], word["seq"])
            or (part.id == word["finding"] and getattr(part, "count", 1) > (word["count"] or math.inf))
            for part in parts
        )
        status = "open" if grown and word["status"] in _CLOSED else word["status"]
        self.cx.findings.set_status(id, status, word["note"], word["at"], word["until"])

    def _last_word(self, ids: list[str]) -> sqlite3.Row | None:
        query = (
            "SELECT * FROM triage WHERE finding IN (SELECT value FROM json_each(?)) ORDER BY seq DESC LIMIT 1"
        )
        return self.db.execute(query, (json.dumps(ids),)).fetchone()

    def _inherited(self, alert: Alert) -> sqlite3.Row | None:
        """What was said of its hits while they were other alerts, if that covers them all."""
        words = []
        for ids in earlier_ids(self.cx, alert.id):
            if (word := self._last_word(ids)) is None or word["status"] in ("open", "allowed"):
                return None
            words.append(word)
        return max(words, key=lambda word: word["seq"], default=None)

    def _on_an_alert(self, alert: Alert, word: sqlite3.Row | None) -> sqlite3.Row | None:
        query = "SELECT * FROM triage WHERE habit = ? ORDER BY seq DESC LIMIT 1"
        habit = self.db.execute(query, (alert.habit,)).fetchone()
        if habit and (word is None or word["seq"] < habit["seq"] or habit["status"] == "allowed"):
            word = habit
        query = (
            "SELECT * FROM triage WHERE rule = ? AND coalesce(subject, ?2) IS ?2 AND coalesce(until, ?3) > ?4"
            " ORDER BY seq DESC LIMIT 1"
        )
        begun = (alert.last_at or alert.at) if alert.habit and alert.person else alert.at
        mute = self.db.execute(query, (alert.rule, alert.agent, FOREVER, begun)).fetchone()
        if not (mute and word):
            return mute or word
        # A mute must not bring back, when it ends, what had been settled before it.
        settled = word["status"] in _CLOSED and not alert.has_act_since(word["at"], word["seq"])
        return word if settled or word["status"] == "allowed" or mute["seq"] < word["seq"] else mute


class OperatorsWord(NamedTuple):
    seq: int
    status: str
    note: str
    at: int


def words_on(cx: Context, finding: str) -> list[OperatorsWord]:
    query = "SELECT seq, status, note, at FROM triage WHERE finding = ? ORDER BY seq"
    return [OperatorsWord(*row) for row in cx.db.execute(query, (finding,))]
