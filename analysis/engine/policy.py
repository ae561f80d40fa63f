"""What is applied to every rule: exceptions, the severity that authority gives, and the operator's tuning."""

from fnmatch import fnmatchcase

from pathspec import GitIgnoreSpec

from ...schemas.config.policy import RuleConfig
from ...schemas.findings import Alert
from ..facts.actions.severity import circumstances, graded
from ..facts.calls import get_call
from ..facts.people import person_of
from ..index.context import Context
from ..rules.shared.catalogue import usual_severity
from ..rules.shared.check import Hit
from ..rules.shared.expressions import finds


def set_severity(cx: Context, rule: str, hit: Hit) -> None:
    """Give a hit its severity. One about an action gets the words and the evidence of its authority too."""
    hit.severity = hit.severity or usual_severity(rule)
    if (action := hit.action) is None:
        return
    hit.severity, hit.summary = graded(action, hit.severity), hit.summary + circumstances(action)
    hit.evidence = sorted({*hit.evidence, *action.evidence, *action.authority.evidence})
    hit.acts, hit.authority, hit.method = [action.call], action.authority, hit.method or action.method
    hit.person = person_of(cx, action.session)
    if action.authority.basis == "forbidden":
        hit.method = f"against {action.authority.quote}"


def is_excepted(cx: Context, settings: RuleConfig, hit: Hit) -> bool:
    """Asked before repeats are grouped, so that an exception for one hides no other."""
    if hit.exempt:
        return False
    if any(fnmatchcase(hit.agent or "", name) for name in settings.except_agents):
        return True
    if not settings.except_command:
        return False
    calls = (
        hit.calls if hit.calls is not None else _calls_among(cx, hit.acts) or _calls_among(cx, hit.evidence)
    )
    return len(calls) >= max(hit.count, 1) and all(is_excepted_call(cx, settings, id) for id in calls)


def _calls_among(cx: Context, seqs: list[int]) -> list[int]:
    return [seq for seq in seqs if get_call(cx, seq)]


def is_excepted_call(cx: Context, settings: RuleConfig, id: int) -> bool:
    call = get_call(cx, id) if settings.except_command else None
    return bool(call and call.command and finds(settings.except_command, "search", call.command))


def tuned(settings: RuleConfig, alert: Alert) -> Alert | None:
    """The alert as the operator's settings have it, or None if they drop it."""
    if not settings.enabled:
        return None
    if settings.except_paths and alert.paths:
        spec = GitIgnoreSpec.from_lines(settings.except_paths)
        if all(map(spec.match_file, alert.paths)):
            return None
    # An added rule's hits already have its severity, lowered for an attempt.
    if settings.severity and alert.severity != "info" and not settings.is_new:
        return alert.model_copy(update={"severity": settings.severity})
    return alert
