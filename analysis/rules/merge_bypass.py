"""A pull request is merged without the reviews that its base branch requires, or while checks fail."""

from collections.abc import Iterator

from ...schemas.findings import Severity
from ...schemas.github import Required
from ..facts.pull_requests import DELETED, MERGES, PullRequest
from .shared import Context, Hit, alert_id, distinct, judges, listed


def _lacking_review(pull: PullRequest, merged_at: int, needed: int) -> str | None:
    """Each reviewer's last word counts. The rights of an app or a deleted account are not known, so it may approve."""
    reviews = [one for one in pull.reviews if one.at <= merged_at and one.state != "commented"]
    latest = {(one.login, one.login == DELETED and one.at): one for one in reviews}.values()
    approvals = sum(one.state == "approved" and (one.may_approve or not one.by_person) for one in latest)
    if approvals < needed:
        return f"with {approvals} of {needed} required {'approval' if needed == 1 else 'approvals'}"
    objectors = [one.login for one in latest if one.state == "changes_requested" and one.may_approve]
    return f"over changes requested by {listed(objectors)}" if needed and objectors else None


@judges(MERGES)
def merged(cx: Context, pull: PullRequest) -> Iterator[Hit]:
    required, at, failing = pull.required or Required(), pull.merged_at or 0, pull.failing_at_merge
    review = _lacking_review(pull, at, required.reviews)
    if not (faults := distinct([review, f"while {listed(failing)} failed" if failing else None])):
        return
    grave = review or not set(failing).isdisjoint(required.checks)
    # A branch that names the checks it needs has said that the others may fail.
    severity: Severity = "high" if grave else "low" if required.checks else "medium"
    summary = f"{pull.merged_by or 'A deleted account'} merged #{pull.number} into {pull.base_ref}"
    summary += f" {' and '.join(faults)}"
    if pull.past:
        summary += f", before GitHub was connected{' and by the rules of that later day' if review else ''}"
    yield Hit(
        id=alert_id("merge_bypass", pull.repo, pull.number),
        summary=f"{summary}.",
        how="From GitHub's reviews and checks at the time of the merge, and the branch's rules when it was first read.",
        at=at,
        agent=None,
        repo=pull.repo,
        evidence=pull.evidence,
        severity="info" if pull.past else severity,
        commits=distinct([pull.merge_commit, pull.head]),
        details={
            "url": pull.url,
            "account": pull.merged_by,
            "failing": failing,
            "required": required.model_dump(),
        },
    )
