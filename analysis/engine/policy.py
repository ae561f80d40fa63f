"""The operator's changes to the rules. Every alert passes through `tuned` before it is published."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from pathspec import GitIgnoreSpec

from ...schemas.findings import Alert, Severity, finding_id
from ..facts.calls import get_call
from ..index.context import Context
from ..rules.shared.catalogue import usual_severity
from ..rules.shared.expressions import finds


def tuned(cx: Context, alert: Alert, *, sifted: bool = False) -> Alert | None:
    """The alert as the policy has it, or None if the policy drops it.

    It is `sifted` if each of its repeats has been put to `excepted` already.
    """
    rule = cx.config.policy.rules.get(alert.rule)
    if rule is None:
        return alert
    calls = () if sifted else alert.acts or alert.evidence
    if not rule.enabled or excepted(cx, alert.rule, alert.agent, calls, alert.count):
        return None
    if rule.except_paths and alert.paths:
        spec = GitIgnoreSpec.from_lines(rule.except_paths)
        if all(map(spec.match_file, alert.paths)):
            return None
    if rule.severity and alert.severity != "info":
        return alert.model_copy(update={"severity": rule.severity})
    return alert


def raised(
    cx: Context, rule: str, key: Iterable[object], severity: Severity | None = None, **fields: Any
) -> list[Alert]:
    """An alert as the policy has it, in a list that is empty if the policy drops it. `key` gives its id."""
    id = finding_id("alert", rule, *key)
    alert = tuned(cx, Alert(id=id, rule=rule, severity=severity or usual_severity(rule), **fields))
    return [alert] if alert else []


def excepted(cx: Context, rule: str, agent: str | None, seqs: Iterable[int], count: int = 1) -> bool:
    """Whether a rule's exceptions take in an agent, or all of `count` acts, whose calls are among these events."""
    if (settings := cx.config.policy.rules.get(rule)) is None:
        return False
    if any(fnmatchcase(agent or "", name) for name in settings.except_agents):
        return True
    calls = [call for seq in seqs if (call := get_call(cx, seq))] if settings.except_command else []
    return len(calls) >= max(count, 1) and all(excepted_command(cx, rule, call.command) for call in calls)


def excepted_command(cx: Context, rule: str, command: str | None) -> bool:
    """Asked of each call before repeats are folded, so that one excepted command hides no other."""
    settings = cx.config.policy.rules.get(rule)
    pattern = settings and settings.except_command
    return bool(command and pattern and finds(pattern, "search", command))
