"""Applies `triage` events: to one finding of any type, or as a mute of a rule for a time."""

from ...schemas.findings import Alert
from ...schemas.times import FOREVER, iso, parse_time
from ..stage import Stage, Step

_WORDS = {
    "acknowledged": "Acknowledged",
    "resolved": "Resolved",
    "false": "Marked false",
    "muted": "Muted",
    "open": "Reopened",
}


class Triage(Stage):
    """The latest word on a finding stands.

    A mute with a `rule` covers every alert of that rule (and `subject`, an agent) that is open or begins
    before it ends, unless the operator has since said something of that alert.
    """

    name = "triage"
    schema = """
    CREATE TABLE triage (
        seq INTEGER PRIMARY KEY, finding TEXT, rule TEXT, subject TEXT, status TEXT, note TEXT, at INT,
        until INT);
    CREATE INDEX triage_finding ON triage (finding);
    CREATE INDEX triage_mutes ON triage (rule, until) WHERE rule IS NOT NULL;
    """

    def update(self, step: Step) -> None:
        due: set[str] = set()
        for entry in step.events("triage"):
            if not entry.trusted:
                continue
            get = entry.body.get
            until = parse_time(get("until")) if get("until") else None
            note = f"{_WORDS[entry.body['status']]}{f' until {iso(until)[:19]}Z' if until else ''}"
            note += f" by {entry.via.get('operator') or 'the operator'}: {get('reason')}"
            row = (
                entry.seq,
                get("finding"),
                get("rule"),
                get("subject"),
                get("status"),
                note,
                entry.at,
                until,
            )
            self.db.execute("INSERT INTO triage VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            if finding := get("finding"):
                due.add(finding)
            if rule := get("rule"):
                query = "SELECT id FROM findings WHERE type = 'alert' AND label = ? AND withdrawn_by IS NULL"
                due.update(row[0] for row in self.db.execute(query, (rule,)))
        if (
            step.touched("alert")
            and self.db.execute("SELECT 1 FROM triage WHERE rule IS NOT NULL").fetchone()
        ):
            due.update(step.touched("alert"))
        for finding in due:
            self._settle(finding)

    def _settle(self, id: str) -> None:
        query = "SELECT * FROM triage WHERE finding = ? ORDER BY seq DESC LIMIT 1"
        word = self.db.execute(query, (id,)).fetchone()
        if isinstance(alert := self.cx.findings.get(id), Alert):
            query = (
                "SELECT * FROM triage WHERE rule = ? AND coalesce(subject, ?2) IS ?2"
                " AND coalesce(until, ?3) > ?4"
                " ORDER BY seq DESC LIMIT 1"
            )
            mute = self.db.execute(query, (alert.rule, alert.agent, FOREVER, alert.at)).fetchone()
            # A mute must not bring back, when it ends, what had been settled before it.
            settled = (
                word
                and word["status"] in ("resolved", "false", "acknowledged")
                and word["at"] >= (alert.last_at or alert.at)
            )
            if mute and (
                word is None or (mute["seq"] > word["seq"] and not settled and word["status"] != "false")
            ):
                word = mute
        if word:
            self.cx.findings.set_status(id, word["status"], word["note"], word["at"], word["until"])


STAGES: list[type[Stage]] = [Triage]
