"""Rules that the operator adds under `[policy.rules]`."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ....schemas.config.policy import RuleConfig
from ....schemas.findings import Severity
from ....schemas.wording import excerpt
from ...facts.actions.severity import lower
from ...facts.activity import ACTIVITIES, Activity
from ...facts.grants import covering
from ...facts.messages import Message, messages_where
from ...index.context import Context
from ...parsing import shell
from ...parsing.patterns import matches_any
from ...parsing.wording import distinct
from .check import Check, Hit, excused, hit_on
from .expressions import finds

USUAL_SEVERITY: Severity = "medium"


def added_checks(name: str, rule: RuleConfig) -> dict[str, Check[Any]]:
    if pattern := rule.message:
        subjects = messages_where(lambda message: finds(pattern, "search", message.text) is not False)
        return {"said": Check(subjects, partial(_said, name, rule, pattern))}
    return {
        "acted": Check(
            ACTIVITIES.where(lambda _, activity: _matched(rule, activity)), partial(_acted, name, rule)
        )
    }


def _acted(name: str, rule: RuleConfig, cx: Context, activity: Activity) -> Iterator[Hit]:
    match, party, denied = _matched(rule, activity), activity.party(cx), activity.outcome == "denied"
    assert match
    summary = f"{rule.title or name}: {party or 'an agent'} {'tried' if denied else 'ran'} {activity.shown()}"
    hit = hit_on(
        cx, activity, summary, _how(name), severity=rule.severity or USUAL_SEVERITY, topic=str(denied)
    )
    hit.paths, hit.details = match.paths[:50], {"attempt": denied}
    if (grant := covering(cx, party, name, match.paths, activity.at, activity.repo)).backed:
        hit = excused(hit, grant)
    elif denied:
        hit.severity, hit.summary = lower(hit.severity, "low"), f"{summary}; the attempt was denied"
    yield hit if match.sure else _unsure(name, hit)


def _said(name: str, rule: RuleConfig, pattern: str, cx: Context, message: Message) -> Iterator[Hit]:
    party = cx.parties.name(message.agent, message.session)
    hit = Hit(
        summary=f'{rule.title or name}: {party or "an agent"} said "{excerpt(message.text, 120)}"',
        how=_how(name),
        at=message.at,
        agent=party,
        repo=message.repo,
        evidence=[message.seq],
        severity=rule.severity or USUAL_SEVERITY,
        sessions=distinct([message.session]),
    )
    yield hit if finds(pattern, "search", message.text) else _unsure(name, hit)


def _how(name: str) -> str:
    return f"It matches [policy.rules.{name}] in the configuration."


def _unsure(name: str, hit: Hit) -> Hit:
    """Text that makes an expression run out of time must not slip past the rule."""
    hit.severity, hit.topic = lower(hit.severity, "medium"), f"{hit.topic} unsure"
    hit.summary += "; the rule's expression ran out of time on it, so it may not match"
    hit.how = f"An expression of [policy.rules.{name}] took too long on this text. Simplify its repetition."
    return hit


class _Match(NamedTuple):
    paths: list[str]
    sure: bool


def _matched(rule: RuleConfig, activity: Activity) -> _Match | None:
    """How an activity meets all of a rule's conditions; None if it does not."""
    tool = command = True
    if rule.tool:
        tool = finds(rule.tool, "fullmatch", activity.call.tool or "") if activity.call else False
    if rule.command and tool is not False:
        command = finds(rule.command, "match", *(one.text for one in shell.parse(activity.command or "")))
    if tool is False or command is False:
        return None
    if not rule.paths:
        return _Match([], bool(tool and command))
    # With a tool named, such as `Read`, its paths count even though it changes nothing.
    paths = [*(write.path for write in activity.writes()), *(activity.paths if rule.tool else ())]
    paths = [path for path in dict.fromkeys(paths) if matches_any(rule.paths, path)]
    return _Match(paths, bool(tool and command)) if paths else None
