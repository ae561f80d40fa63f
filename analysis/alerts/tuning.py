"""The operator's changes to the rules. Every alert passes through `tuned` before it is published."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from pathspec import GitIgnoreSpec

from ...schemas.findings import Alert, Severity, finding_id
from ..context import Context
from .catalogue import usual_severity


def tuned(cx: Context, alert: Alert) -> Alert | None:
    """The alert as the policy has it, or None if the policy drops it."""
    rule = cx.config.policy.rules.get(alert.rule)
    if rule is None:
        return alert
    if not rule.enabled or any(fnmatchcase(alert.agent or "", name) for name in rule.except_agents):
        return None
    if rule.except_paths and alert.paths:
        excepted = GitIgnoreSpec.from_lines(rule.except_paths)
        if all(map(excepted.match_file, alert.paths)):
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


def excepted_command(cx: Context, rule: str, command: str | None) -> bool:
    """Asked of each call before repeats are folded, so that one excepted command hides no other."""
    settings = cx.config.policy.rules.get(rule)
    return bool(
        command and settings and settings.except_command and re.search(settings.except_command, command)
    )
