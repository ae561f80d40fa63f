"""Rules that the operator adds under `[policy.rules]`."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

from ...schemas.config.policy import RuleConfig
from ...schemas.findings import Alert, Severity
from ..alerts.base import RuleStage
from ..engine.grouping import Hit
from ..facts.actions.severity import lower
from ..facts.activity import Activity, new_activities
from ..facts.calls import once
from ..facts.grants import covering
from ..index.stage import Batch
from ..parsing import shell
from ..parsing.patterns import matches_any
from ..parsing.wording import excerpt
from .shared.expressions import finds

USUAL_SEVERITY: Severity = "medium"


class Custom(RuleStage):
    name = "custom_rules"
    invalidated_by: ClassVar = {"grants": 0}

    def _rules(self) -> dict[str, RuleConfig]:
        return {
            name: rule for name, rule in self.cx.config.policy.rules.items() if rule.is_new and rule.enabled
        }

    def take(self, batch: Batch) -> None:
        rules = self._rules()
        if of_activities := [rule for rule in rules.values() if not rule.message]:
            for activity in new_activities(batch):
                if any(_matched(rule, activity) for rule in of_activities):
                    self.watch(activity.key, activity.at)
        patterns = {name: rule.message for name, rule in rules.items() if rule.message}
        for entry in once(batch, "message") if patterns else ():
            text = entry.body.get("text", "")
            if entry.body.get("channel") == "prompt" or entry.body.get("origin") == "human":
                continue
            tried = {name: finds(pattern, "search", text) for name, pattern in patterns.items()}
            if names := {name: found for name, found in tried.items() if found is not False}:
                data = [
                    names,
                    entry.seq,
                    entry.at,
                    entry.agent,
                    entry.session,
                    entry.repo,
                    excerpt(text, 120),
                ]
                self.watch(f"m{entry.seq}", entry.at, data=data)

    def tune(self, alert: Alert) -> Alert | None:
        # Its severity is already the configured one, lowered for an attempt.
        return super().tune(alert) and alert

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        if data:
            yield from self._of_message(*data)
        elif activity := self.activity(key):
            for name, rule in self._rules().items():
                if not rule.message and (match := _matched(rule, activity)):
                    hit = self._of_activity(name, rule, activity, match.paths)
                    yield hit if match.sure else _unsure(hit)

    def _of_activity(self, name: str, rule: RuleConfig, activity: Activity, paths: list[str]) -> Hit:
        party, denied = activity.party(self.cx), activity.outcome == "denied"
        severity = rule.severity or USUAL_SEVERITY
        summary = (
            f"{rule.title or name}: {party or 'an agent'} {'tried' if denied else 'ran'} {activity.shown()}"
        )
        grant = covering(self.cx, party, name, paths, activity.at, activity.repo)
        if grant.backed:
            severity, summary = "info", f"{summary}; {grant.reason}"
        elif denied:
            severity, summary = "info" if severity == "info" else "low", f"{summary}; the attempt was denied"
        evidence = sorted({*activity.evidence, *grant.evidence * grant.backed})
        return Hit(
            rule=name,
            severity=severity,
            at=activity.at,
            agent=party,
            repo=activity.repo,
            summary=summary,
            how=_how(name),
            evidence=evidence,
            topic=str(denied),
            sessions=activity.sessions,
            paths=paths[:50],
            details={"attempt": denied},
        )

    def _of_message(
        self,
        names: dict[str, bool | None],
        seq: int,
        at: int,
        agent: str | None,
        session: str | None,
        repo: str | None,
        text: str,
    ) -> Iterator[Hit]:
        party, rules = self.cx.parties.name(agent, session), self._rules()
        for name, sure in names.items():
            summary = f'{rules[name].title or name}: {party or "an agent"} said "{text}"'
            severity = rules[name].severity or USUAL_SEVERITY
            hit = Hit(
                rule=name,
                severity=severity,
                at=at,
                agent=party,
                repo=repo,
                summary=summary,
                how=_how(name),
                evidence=[seq],
                sessions=list(filter(None, [session])),
            )
            yield hit if sure else _unsure(hit)


def _how(name: str) -> str:
    return f"It matches [policy.rules.{name}] in the configuration."


def _unsure(hit: Hit) -> Hit:
    """Text that makes an expression run out of time must not slip past the rule."""
    hit.severity, hit.topic = lower(hit.severity, "medium"), f"{hit.topic} unsure"
    hit.summary += "; the rule's expression ran out of time on it, so it may not match"
    hit.how = (
        f"An expression of [policy.rules.{hit.rule}] took too long on this text. Simplify its repetition."
    )
    return hit


class _Match(NamedTuple):
    paths: list[str]
    sure: bool


def _matched(rule: RuleConfig, activity: Activity) -> _Match | None:
    """How a activity meets all of a rule's conditions; None if it does not."""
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
