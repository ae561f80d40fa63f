"""All that history says against a branch."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from ...intake.redact import redact
from ...schemas.config import Config
from ...schemas.gate import Verdict
from .branch import Branch
from .guards import weakened_guards
from .landings import recent_landings
from .tests import weakened_tests
from .undone import undone_work

if TYPE_CHECKING:
    from ..ops.gate import Gate


def judge(branch: Branch, config: Config, ruled_on: Collection[str] = ()) -> Verdict:
    """`ruled_on` are the files whose overwriting the operator has settled."""
    landings = recent_landings(branch) if branch.edits else []
    undone = list(undone_work(branch, landings, config.work))
    for finding in undone:
        if finding.fails and all(path in ruled_on for path in finding.paths):
            finding.fails, finding.summary = False, f"{finding.summary} The operator has ruled on it."
    reverted = {path for finding in undone if not finding.fails for path in finding.paths}
    findings = [
        *undone,
        *weakened_guards(branch, config.policy.guard_files),
        *(finding for finding in weakened_tests(branch) if finding.paths[0] not in reverted),
    ]
    for finding in findings:
        finding.summary = redact(finding.summary)
    return Verdict(
        ok=not any(finding.fails for finding in findings),
        commits=len(branch.commits),
        findings=sorted(findings, key=lambda finding: not finding.fails),
        not_checked=branch.not_checked,
        landings=len(landings),
        path=str(branch.git.folder),
    )


def with_record(verdict: Verdict, record: "list[Gate]") -> Verdict:
    """Add the ledger's answers, each about some of the commits."""
    return Verdict.model_validate(
        dict(verdict)
        | {
            "ok": verdict.ok and all(part.ok for part in record),
            "disputes": list({one.id: one for part in record for one in part.disputes}.values()),
            "alerts": list({one.id: one for part in record for one in part.alerts}.values()),
            "unseen": [sha for part in record for sha in part.unseen],
        }
    )
