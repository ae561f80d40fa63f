"""Keeps the operator's rulings on disputes: upheld or overturned, with a reason.

Marks `ruling` (dispute id to None). A stage that publishes disputes passes each through `ruled`, and
judges `ruled_subjects` again.
"""

from ....schemas.findings import Dispute, Moment, Ruling
from ...index.context import Context
from ...index.rows import insert_one
from ...index.stage import Batch, Stage

RULED = {"uphold": "Upheld", "overturn": "Overturned"}


class Rulings(Stage):
    name = "rulings"
    schema = """
    CREATE TABLE rulings (
        dispute TEXT, at INT, seq INT, action TEXT, holder TEXT, reason TEXT, operator TEXT,
        PRIMARY KEY (dispute, at, seq)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        for entry in batch.events("ruling"):
            if not entry.trusted:
                continue
            dispute, action, reason = (
                str(entry.body.get(key, "")) for key in ("dispute", "action", "reason")
            )
            operator = entry.via.get("operator") or "operator"
            insert_one(
                self.db,
                "rulings",
                dispute=dispute,
                at=entry.at,
                seq=entry.seq,
                action=action,
                holder=entry.body.get("holder"),
                reason=reason,
                operator=operator,
            )
            batch.mark_changed("ruling", dispute)


def ruled(cx: Context, dispute: Dispute) -> Dispute:
    """The dispute with the operator's rulings applied. The last one stands, for the acts that it covered."""
    rows = cx.db.execute("SELECT * FROM rulings WHERE dispute = ? ORDER BY at, seq", (dispute.id,)).fetchall()
    if not rows:
        return dispute
    moments = [
        Moment(
            seq=row["seq"],
            party=row["operator"],
            what=f"{RULED[row['action']]} by {row['operator']}: {row['reason']}",
            at=row["at"],
            observed=row["at"],
        )
        for row in rows
    ]
    changes: dict[str, object] = {
        "timeline": sorted([*dispute.timeline, *moments], key=lambda moment: (moment.at, moment.seq)),
        "evidence": [*dispute.evidence, *(row["seq"] for row in rows)],
    }
    last, margin = rows[-1], dispute.ruling.margin_seconds
    if not dispute.has_act_since(last["at"], last["seq"]):
        changes["ruling"] = Ruling(
            holder=last["holder"], basis="operator", margin_seconds=margin, reason=moments[-1].what
        )
        changes["details"] = {**dispute.details, "automatic_ruling": dispute.ruling.model_dump()}
    return dispute.model_copy(update=changes)


def ruled_subjects(cx: Context, batch: Batch, stage: str) -> set[str]:
    """The subjects of one stage that hold a dispute on which the operator has just ruled."""
    return {
        subject for dispute in batch.changed("ruling") if (subject := cx.findings.subject_of(dispute, stage))
    }
