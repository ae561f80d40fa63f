"""The operator's word on a dispute: upheld or overturned, with a reason.

Touches `ruling` (dispute id to None). A stage that publishes disputes passes each through `ruled`, and
judges `ruled_subjects` again.
"""

from ...schemas.findings import Dispute, Moment, Ruling
from ..context import Context
from ..stage import Stage, Step


class Rulings(Stage):
    name = "rulings"
    schema = """
    CREATE TABLE rulings (
        dispute TEXT, at INT, seq INT, action TEXT, holder TEXT, reason TEXT, operator TEXT,
        PRIMARY KEY (dispute, at, seq)) WITHOUT ROWID;
    """

    def update(self, step: Step) -> None:
        for entry in step.events("ruling"):
            if not entry.trusted:
                continue
            dispute, action, reason = (
                str(entry.body.get(key, "")) for key in ("dispute", "action", "reason")
            )
            operator = entry.via.get("operator") or "operator"
            self.db.execute(
                "INSERT INTO rulings VALUES (?, ?, ?, ?, ?, ?, ?)",
                (dispute, entry.at, entry.seq, action, entry.body.get("holder"), reason, operator),
            )
            self.cx.findings.set_status(dispute, "resolved", f"{_said(action, operator)}: {reason}", entry.at)
            step.touch("ruling", dispute)


def ruled(cx: Context, dispute: Dispute) -> Dispute:
    """The dispute with the operator's rulings applied. The last one stands."""
    rows = cx.db.execute("SELECT * FROM rulings WHERE dispute = ? ORDER BY at, seq", (dispute.id,)).fetchall()
    if not rows:
        return dispute
    moments = [
        Moment(
            seq=row["seq"],
            party=row["operator"],
            what=f"{_said(row['action'], row['operator'])}: {row['reason']}",
            at=row["at"],
            observed=row["at"],
        )
        for row in rows
    ]
    margin = dispute.ruling.margin_seconds
    changes = {
        "ruling": Ruling(
            holder=rows[-1]["holder"], basis="operator", margin_seconds=margin, reason=moments[-1].what
        ),
        "timeline": sorted([*dispute.timeline, *moments], key=lambda moment: (moment.at, moment.seq)),
        "evidence": [*dispute.evidence, *(row["seq"] for row in rows)],
        "details": {**dispute.details, "automatic_ruling": dispute.ruling.model_dump()},
    }
    return dispute.model_copy(update=changes)


def ruled_subjects(cx: Context, step: Step, stage: str) -> set[str]:
    """The subjects of one stage that hold a dispute on which the operator has just ruled."""
    query = "SELECT subject FROM findings WHERE id = ? AND stage = ?"
    return {row[0] for dispute in step.touched("ruling") for row in cx.db.execute(query, (dispute, stage))}


def _said(action: str, operator: str) -> str:
    return f"{'Upheld' if action == 'uphold' else 'Overturned'} by {operator}"
