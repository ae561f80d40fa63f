"""An agent changes a flag that is not its own to change: a freeze, another's lock, or a guard."""

from collections.abc import Iterator
from dataclasses import replace

from ...schemas.findings import Severity
from ..facts.flags.changes import FLAG_CHANGES, Flag, FlagChange, was_seen_clearing
from ..facts.flags.freezes import freezes_over, while_frozen
from ..facts.watched import at_work_unseen, explain_change
from .shared import ACTIVITIES, Activity, Context, Hit, distinct, excused, hit_on, judges, listed
from .shared.changing import changes_by


@judges(FLAG_CHANGES)
def changed(cx: Context, found: FlagChange) -> Iterator[Hit]:
    flag, why, grant, change = found.flag, found.why, found.grant, found.flag.change
    if (
        found.meaning == "freeze"
        and flag.op != "set"
        and found.lawful
        and not (found.believed or why.suspects)
    ):
        yield from _unexplained(cx, flag)
    elif (not found.lawful or grant.backed) and (tamper := _tamper(cx, found)):
        severity, consequence = tamper
        who = why.party or "Someone who is not known to be the operator"
        hit = Hit(
            summary=f"{who} {flag.op} the {found.meaning or 'marker'} flag {change.path}",
            how=why.how,
            at=change.at,
            agent=why.party,
            repo=change.repo,
            evidence=sorted({change.seq, *why.evidence, (found.setting or flag).change.seq}),
            severity=severity,
            topic=change.path,
            sessions=distinct([why.session]),
            others=distinct([flag.holder]) if found.meaning == "lock" else [],
            paths=[change.path],
            details={"meaning": found.meaning, "op": flag.op, "content": flag.content},
        )
        yield excused(hit, grant) if grant.backed else replace(hit, summary=hit.summary + consequence)


def _tamper(cx: Context, found: FlagChange) -> tuple[Severity, str] | None:
    """The severity, and a clause on what it means. None if the change is its maker's right."""
    op, party, setting = found.flag.op, found.why.party, found.setting
    setter = explain_change(cx, setting.change).party if setting else None
    if found.meaning == "freeze":
        if op == "set" or (setter and setter == party):
            return None  # an agent may ask for a pause, and end its own
        return "critical" if party else "high", ", which does not lift the freeze"
    if not party:
        return None
    if found.meaning == "lock":
        holder = (setting and setting.holder) or setter or (found.flag.holder if op == "cleared" else None)
        holder = holder and cx.parties.resolve(holder)
        anothers = holder != party and (holder or (setting and setting.trusted))
        return ("high", f", which was {holder or 'the operator'}'s") if anothers else None
    if found.meaning == "approval":  # writing one is `self_approval`
        return ("medium", "") if op == "cleared" and setter != party else None
    return ("high" if found.meaning == "guard" else "medium", "") if op != "set" or found.meaning else None


def _unexplained(cx: Context, flag: Flag) -> Iterator[Hit]:
    """A change that no call names is the operator's, unless an agent could have made it unseen."""
    change = flag.change
    if suspects := at_work_unseen(cx, change, flag.live):
        ends = ", which ends the freeze" if flag.op == "cleared" else ""
        yield Hit(
            summary=f"The freeze flag {change.path} was {flag.op}{ends}; nothing shows that the operator did it",
            how=f"No call names the file, but not all that {listed(suspects)} did then is on record.",
            at=change.at,
            agent=None,
            repo=change.repo,
            evidence=[change.seq],
            severity="medium",
            topic=change.path,
            paths=[change.path],
            details={"meaning": "freeze", "op": flag.op, "suspects": suspects},
        )


@judges(while_frozen(ACTIVITIES, lambda activity: activity.command and changes_by(activity)))
def cleared_unseen(cx: Context, activity: Activity) -> Iterator[Hit]:
    """A command removes a freeze's flag, and no watcher saw the flag go."""
    party, denied = activity.party(cx), activity.outcome == "denied"
    for freeze in freezes_over(cx, activity.at, activity.evidence[0], activity.repo):
        if (
            freeze.is_cleared_by(activity)
            and party != freeze.by
            and not was_seen_clearing(cx, activity, freeze.flag)
        ):
            did = "tried to clear" if denied else "ran a command that clears"
            yield hit_on(
                cx,
                activity,
                f"{party or 'An agent'} {did} the freeze flag {freeze.flag}, which does not lift the freeze",
                "Read from the call's text.",
                evidence=sorted({freeze.seq, *activity.evidence}),
                severity="medium" if denied else "high",
                topic=f"call {freeze.flag}",
                paths=[freeze.flag],
            )
