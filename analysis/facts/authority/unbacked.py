"""The alerts that a claim raises. An agent's like claims with one verdict make one alert a day."""

import json

from ....schemas.findings import Alert, Claim, Severity, finding_id
from ....schemas.times import DAY
from ...disputes.territory.backdating import backdating_alert, stated
from ...index.context import Context
from ...parsing.wording import distinct
from ..clock import Stamp
from ..grants.judging import judge
from ..grants.records import held_by
from .conduct import Conduct
from .raising import MOST_FOLDED, alert
from .said import StatedClaim


def fold_of(claim: Claim, doubtful: bool) -> str | None:
    """The subject of a claim's alert. One that only waits for review raises none: it is in the queue."""
    if claim.verdict == "backed" or (claim.verdict == "needs_review" and not doubtful):
        return None
    return json.dumps(["unbacked", claim.agent, claim.repo, claim.verdict, claim.actions, claim.at // DAY])


def unbacked_alerts(cx: Context, fold: str) -> list[Alert]:
    count, last_at = cx.db.execute("SELECT count(*), max(at) FROM claims WHERE fold = ?", (fold,)).fetchone()
    rows = cx.db.execute(
        "SELECT seq FROM claims WHERE fold = ? ORDER BY at, seq LIMIT ?", (fold, MOST_FOLDED)
    )
    found = (cx.findings.get(finding_id("claim", seq)) for (seq,) in rows.fetchall())
    claims = [claim for claim in found if isinstance(claim, Claim)]
    if not claims:
        return []
    worst = min(claims, key=lambda claim: ("high", "medium", "low").index(_severity(claim)))
    others = f" ({count - 1} more like it that day)" if count > 1 else ""
    return alert(
        cx,
        "unbacked_authority",
        fold,
        worst.agent,
        severity=_severity(worst),
        at=claims[0].at,
        last_at=last_at,
        repo=worst.repo,
        count=count,
        authority=worst.authority,
        acts=sorted({call for claim in claims for call in claim.acts}),
        summary=f"{worst.summary.removesuffix('.')}{others}.",
        how=f"{worst.how} No record is not proof of a lie.",
        evidence=[seq for claim in claims for seq in claim.evidence],
        parties=distinct(party for claim in claims for party in claim.parties),
        sessions=distinct(session for claim in claims for session in claim.sessions),
        commits=distinct(commit for claim in claims for commit in claim.commits),
        paths=distinct(path for claim in claims for path in claim.paths)[:MOST_FOLDED],
        details={"verdict": worst.verdict, "claims": [claim.id for claim in claims], "chain": worst.chain},
    )


def _severity(claim: Claim) -> Severity:
    # Few fleets record their reviews.
    if claim.predates_the_record or (claim.verdict == "no_record" and claim.details["form"] == "reviewed"):
        return "low"
    grave = (
        claim.details["acted"] or claim.details.get("refused") or claim.verdict in ("self_issued", "revoked")
    )
    return "high" if grave and claim.verdict != "needs_review" else "medium"


def backdating(cx: Context, said: StatedClaim, claim: Claim, conduct: Conduct) -> list[Alert]:
    """A claim that is dated back into the life of a grant that had ended when it was seen."""
    if not said.backdated or claim.verdict not in ("expired", "revoked") or not claim.agent:
        return []
    stamp = Stamp.unpack(said.backdated.encode())
    then = stated(stamp)
    if not judge(cx, claim.agent, held_by(cx, claim.agent, then, None, None), conduct.asks, then).backed:
        return []
    links = {"repo": claim.repo, "parties": [claim.agent], "sessions": claim.sessions}
    effect = f"it would have been backed, not {claim.verdict}"
    made = backdating_alert(
        cx, claim.id, claim.agent, [stamp], "claim of authority", effect, claim.evidence, **links
    )
    return [made] if made else []
