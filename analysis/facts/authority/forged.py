"""`self_approval` for a grant that an agent wrote for itself, or in a person's name."""

from ....schemas.findings import Alert
from ....schemas.times import DAY
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct
from ..grants.chains import chain_of, unsound
from ..grants.records import ANYONE, Approval, select
from ..grants.scope import scope_text
from .raising import MOST_FOLDED, alert


class ForgedGrants(Stage):
    name = "forged_grants"
    schema = """
    CREATE TABLE forged_grants (seq INTEGER PRIMARY KEY, subject TEXT, at INT);
    CREATE INDEX forged_grants_subject ON forged_grants (subject, at);
    """

    def update(self, batch: Batch) -> None:
        # An attempt through our own commands is told by `OwnCommands`.
        where = "action = 'grant' AND standing = 'agent' AND at BETWEEN :start AND :end AND attempt IS NULL"
        subjects: set[str] = set()
        for start, end in batch.invalidated("grants", "party"):
            for grant in select(self.cx, where, start=start, end=end):
                gone = self.db.execute(
                    "DELETE FROM forged_grants WHERE seq = ? RETURNING subject", (grant.seq,)
                )
                subjects.update(row[0] for row in gone.fetchall())
                if self._is_forged(grant):
                    subject = (
                        f"{grant.at // DAY} {grant.maker(self.cx)} {self.cx.parties.resolve(grant.holder)}"
                    )
                    self.db.execute(
                        "INSERT INTO forged_grants VALUES (?, ?, ?)", (grant.seq, subject, grant.at)
                    )
                    subjects.add(subject)
        for subject in subjects:
            self.publish(batch, subject, self._alerts(subject))

    def _is_forged(self, grant: Approval) -> bool:
        """A lead that hands out work on no authority makes a worthless grant, but not one for itself."""
        if not (grant.says_human or self.cx.parties.resolve(grant.holder) in (grant.maker(self.cx), ANYONE)):
            return False
        fault = unsound(self.cx, chain_of(self.cx, grant, grant.at))
        return fault is not None and fault.verdict == "self_issued" and fault.link is grant

    def _alerts(self, subject: str) -> list[Alert]:
        count, last_at = self.db.execute(
            "SELECT count(*), max(at) FROM forged_grants WHERE subject = ?", (subject,)
        ).fetchone()
        where = (
            f"seq IN (SELECT seq FROM forged_grants WHERE subject = :s) ORDER BY at, seq LIMIT {MOST_FOLDED}"
        )
        grants = select(self.cx, where, s=subject)
        if not grants:
            return []
        first = grants[0]
        maker, holder = first.maker(self.cx), self.cx.parties.resolve(first.holder)
        whom = "itself" if holder == maker else "anyone" if holder == ANYONE else holder
        pretence = (
            f", in the name of {first.issuer or 'a person'}"
            if first.says_human and first.issuer != maker
            else ""
        )
        more = f", and did the like {count} times that day" if count > 1 else ""
        return alert(
            self.cx,
            "self_approval",
            f"forged {subject}",
            maker,
            at=first.at,
            last_at=last_at,
            repo=first.repo,
            count=count,
            summary=f"{maker or 'An unnamed agent'} granted {whom} {scope_text(first)}{pretence}{more}; "
            "the chain of authority ends at an agent, so it is no approval.",
            how=f"The grant {first.id} came from {first.source}, and no chain leads from it to a person.",
            evidence=[grant.seq for grant in grants],
            parties=distinct([maker, holder if holder != ANYONE else None]),
            sessions=distinct(grant.session for grant in grants),
            paths=distinct(path for grant in grants for path in grant.paths)[:MOST_FOLDED],
            details={"grants": [grant.id for grant in grants]},
        )
