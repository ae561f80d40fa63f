"""Applies `triage` events: to one finding of any type, or as a mute of a rule for a time."""

import json
import sqlite3

from ...schemas.entry import Entry
from ...schemas.findings import Alert
from ...schemas.times import FOREVER, iso, parse_time
from ..alerts.folding import earlier_ids
from ..stage import Stage, Step

_WORDS = {
    "acknowledged": "Acknowledged",
    "resolved": "Resolved",
    "false": "Marked false",
    "muted": "Muted",
    "allowed": "Allowed",
    "open": "Reopened",
}
_CLOSED = ("acknowledged", "resolved", "false")


class Triage(Stage):
    """The latest word on a finding stands. Closing one covers the acts that it held then.

    A mute with a `rule` covers every alert of that rule (and `subject`, an agent) that is open or begins
    before it ends, unless the operator has since said something of that alert. An allowed `habit` covers
    every alert of that habit.
    """

    name = "triage"
    schema = """
    CREATE TABLE triage (
        seq INTEGER PRIMARY KEY, finding TEXT, rule TEXT, subject TEXT, status TEXT, note TEXT, at INT,
        until INT, habit TEXT);
    CREATE INDEX triage_finding ON triage (finding);
    CREATE INDEX triage_mutes ON triage (rule, until) WHERE rule IS NOT NULL;
    CREATE INDEX triage_habits ON triage (habit) WHERE habit IS NOT NULL;
    """

    def update(self, step: Step) -> None:
        due = {id for entry in step.events("triage") if entry.trusted for id in self._take(entry)}
        if self.db.execute("SELECT 1 FROM triage").fetchone():
            due.update(step.touched("alert"), step.touched("dispute"))
        for finding in sorted(due):
            self._settle(finding)

    def _take(self, entry: Entry) -> list[str]:
        """Store one word, and return the findings that it may bear on."""
        get = entry.body.get
        until = parse_time(get("until")) if get("until") else None
        note = f"{_WORDS[entry.body['status']]}{f' until {iso(until)[:19]}Z' if until else ''}"
        note += f" by {entry.via.get('operator') or 'the operator'}: {get('reason')}"
        about = (get("finding"), get("rule"), get("subject"))
        row = (entry.seq, *about, get("status"), note, entry.at, until, get("habit"))
        self.db.execute("INSERT INTO triage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        named = self.cx.findings.get(get("finding") or "")
        if named and named.status != "withdrawn" and not get("habit"):
            return [named.id]
        query = "SELECT id FROM findings WHERE type = 'alert' AND coalesce(?, label) = label AND withdrawn_by IS NULL"
        others = [row[0] for row in self.db.execute(query, (get("rule") or (named and named.label),))]
        return [*filter(None, [get("finding")]), *others]

    def _settle(self, id: str) -> None:
        finding, word = self.cx.findings.get(id), self._last_word([id])
        if isinstance(finding, Alert):
            word = self._on_an_alert(finding, word or self._inherited(finding))
        if word is None:
            return
        status = word["status"]
        if finding and status in _CLOSED and max(finding.acts, default=0) > word["seq"]:
            status = "open"
        self.cx.findings.set_status(id, status, word["note"], word["at"], word["until"])
        # An alert stands for its claims, which need no word of their own.
        for claim in finding.details.get("claims", ()) if isinstance(finding, Alert) else ():
            made = self.cx.findings.get(claim)
            if made and made.at <= word["at"] and not self._last_word([claim]):
                self.cx.findings.set_status(claim, word["status"], word["note"], word["at"], word["until"])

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
        settled = word["status"] in _CLOSED and word["at"] >= (alert.last_at or alert.at)
        return word if settled or word["status"] == "allowed" or mute["seq"] < word["seq"] else mute


STAGES: list[type[Stage]] = [Triage]
