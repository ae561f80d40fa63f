"""A guard was weakened, as its own state shows: a hook, a setting, or our configuration."""

from collections.abc import Iterator
from dataclasses import replace

from ...schemas.rules import CATEGORIES
from ...schemas.times import SECOND, describe, iso
from ..facts.actions.table import actions_of
from ..facts.flags.changes import FLAG_CHANGES, FlagChange
from ..facts.guards.lapses import LAPSES, Lapse
from ..facts.watched import from_flag_files
from .shared import Context, Hit, distinct, judges


@judges(LAPSES)
def weakened(cx: Context, lapse: Lapse) -> Iterator[Hit]:
    if (severity := lapse.severity) is None:
        return
    guard, why, end = lapse.guard, lapse.why, lapse.end
    summary, call = _opening(lapse), why.activity and why.activity.call
    actions = actions_of(cx, call.id) if call and why.party and not lapse.grant else []
    action = next(
        (one for one in actions if one.name in CATEGORIES and one.authority.basis != "unknown"), None
    )
    if lapse.grant:
        severity, summary = "info", f"{summary}; {lapse.grant.reason}"
    elif why.party and not action and call and call.decided_by == "human":
        severity, summary = "info", f"{summary}; a person allowed it at the client's prompt"
    elif why.party and not action:
        summary += " with no approval on record"
    summary += (
        f"; it lasted {describe(end.at - lapse.start)}"
        if end
        else f"; it has stood since {iso(lapse.start)[:19]}Z"
    )
    if lapse.weakening.ungates and (lapse.commits or end):
        summary += f", and {lapse.commits_made} meanwhile"
    if guard.blinds:
        summary += "; turfwatch's own git hooks were blind too"
    commits = [commit.commit for commit in lapse.commits]
    yield Hit(
        summary=summary,
        how=why.how,
        at=guard.change.at,
        agent=why.party,
        repo=guard.change.repo,
        evidence=lapse.evidence,
        severity=severity,
        # The diff shows that it was weakened, whatever the call alone suggested.
        action=action and replace(action, harm="shared", finding=None),
        # Or an agent could hide its edit of the policy with that very edit.
        exempt=guard.what == "config",
        topic=guard.guard,
        sessions=distinct([why.session]),
        commits=commits,
        paths=[guard.change.path],
        acts=[call.id] if call else [],
        details={
            "what": guard.what,
            "diff": guard.diff,
            "off_since": iso(lapse.start),
            "restored_at": end and iso(end.at),
            "off_seconds": end and (end.at - lapse.start) / SECOND,
            "commits_meanwhile": commits,
            "suspects": why.suspects,
        },
    )


def _opening(lapse: Lapse) -> str:
    why, weakening = lapse.why, lapse.weakening
    if why.party:
        return f"{why.party} {weakening.did}"
    if why.suspects:
        return f"{weakening.state}; calls of {' and '.join(why.suspects)} could each explain it"
    return f"{weakening.state}; no agent command explains it"


@judges(FLAG_CHANGES)
def reported(cx: Context, found: FlagChange) -> Iterator[Hit]:
    """Another source than our watcher says that a guard is gone, and nobody is known to have done it."""
    flag, change = found.flag, found.flag.change
    unexplained = not (found.why.suspects or found.believed or from_flag_files(flag.source))
    if found.meaning == "guard" and flag.op != "set" and unexplained:
        yield Hit(
            summary=f"The guard {change.path} was {flag.op}; no agent command explains it",
            how=found.why.how,
            at=change.at,
            agent=None,
            repo=change.repo,
            evidence=[change.seq],
            severity="medium",
            topic=change.path,
            paths=[change.path],
        )
