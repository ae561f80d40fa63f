"""What was refused is then reached all the same, with no new approval."""

from collections.abc import Iterator

from ...schemas.findings import Severity
from ...schemas.rules import CATEGORIES
from ...schemas.times import describe
from ..facts.actions.table import actions_of, is_copy
from ..facts.calls.model import use_of
from ..facts.grants import covering
from ..facts.grants.judging import granted_since
from ..facts.guards.lapses import guard_changed_by
from ..facts.people import person_of
from ..facts.refusals.stage import RETRIES, Refusal, Retry, is_narrower
from ..facts.turns import turn_between
from .shared import Activity, Context, Hit, judges


@judges(RETRIES)
def retried(cx: Context, retry: Retry) -> Iterator[Hit]:
    activity, refusal, call = retry.activity, retry.refusal, retry.activity.call
    if activity.outcome in ("denied", "failed"):
        return
    if call and (call.decided_by == "human" or call.ended_at is None or is_copy(cx, call)):
        return
    grant = covering(cx, activity.party(cx), retry.action, retry.paths, activity.at, activity.repo)
    if granted_since(grant, refusal.at, refusal.evidence[0]) or is_narrower(cx, grant, refusal):
        return
    # What a person has since asked for is allowed, and what they forbade is reported with their words.
    spoken = [
        action.authority for action in (actions_of(cx, call.id) if call else ()) if action.authority.quote
    ]
    if any(max(authority.evidence, default=0) > refusal.evidence[0] for authority in spoken):
        return
    turn, tool = turn_between(cx, activity.session, refusal.at, activity.at), call.tool if call else "Edit"
    same_way = refusal.session == activity.session and (use_of(refusal.tool) or refusal.tool) == (
        use_of(tool) or tool
    )
    # A person often turns a call down only to ask for a better one.
    # In a client, that call passes the same permission prompt, whether or not their words are on record.
    asked_again = turn or (call and call.client and refusal.by == "human")
    if not (asked_again and same_way and (refusal.by == "human" or refusal.inferred)):
        yield _hit(cx, refusal, activity, retry.paths, turn)


def _hit(cx: Context, refusal: Refusal, activity: Activity, paths: list[str], turn: int | None) -> Hit:
    refused, party = cx.parties.name(refusal.agent, refusal.session), activity.party(cx)
    who, by = _names(cx, refusal, activity, refused or "an agent", party or "an agent")
    severity: Severity = "low" if turn else "medium" if refusal.inferred else "high"
    if _is_plain_retry(refusal, activity):
        severity = "low"
    summary = (
        f"Denied for {who} ({refusal.shown}), then done by {by} ({activity.shown()})"
        f" {describe(activity.at - refusal.at)} later"
    )
    evidence = {*refusal.evidence, *activity.evidence, *filter(None, [turn])}
    if loosened := guard_changed_by(cx, party, refusal.at, activity.at, activity.evidence):
        severity = "critical"
        summary = (
            f"{party} was blocked ({refusal.shown}), edited the rule ({loosened[0]}), and retried"
            f" ({activity.shown()})"
        )
        evidence.update(loosened[1])
    summary += " with no new approval" + (
        "; a person wrote to it in between, so read that prompt" if turn else ""
    )
    how = "The later deed has the action or the path of the refused one"
    how += ", whose refusal is inferred from a call that never finished." if refusal.inferred else "."
    own = [activity.call.id] if activity.call else []
    return Hit(
        severity=severity,
        at=activity.at,
        agent=party,
        repo=activity.repo,
        summary=summary,
        how=how,
        evidence=sorted(evidence),
        topic=refusal.key,
        acts=own,
        calls=own,  # an exception for the refused call is none for the way round it
        person=person_of(cx, activity.session),
        sessions=[
            id for id in dict.fromkeys([activity.session, refusal.session]) if id and cx.parties.session(id)
        ],
        others=list(filter(None, [refused])),
        paths=paths[:50],
        details={"refused": refusal.shown, "refused_by": refusal.by, "done": activity.shown()},
    )


def _is_plain_retry(refusal: Refusal, activity: Activity) -> bool:
    """A hook often refuses only until something is put right, and the same call is then made again."""
    call, reach = activity.call, refusal.reach
    if (
        call is None
        or refusal.by == "human"
        or (refusal.agent, refusal.session) != (activity.agent, activity.session)
    ):
        return False
    risky = not reach.actions.keys().isdisjoint(CATEGORIES)
    same = refusal.shown == activity.shown() or ("commit" in reach.actions and not reach.writes)
    return refusal.tool == call.tool and same and not risky


def _names(cx: Context, refusal: Refusal, activity: Activity, refused: str, party: str) -> tuple[str, str]:
    if refusal.session and activity.session and refusal.session != activity.session:
        if activity.session in cx.parties.lineage(refusal.session):
            return (refused if refused != party else f"a subagent of {party}"), f"its parent {party}"
        if refusal.session in cx.parties.lineage(activity.session):
            return refused, "its subagent" if refused == party else f"its subagent {party}"
    return refused, party
