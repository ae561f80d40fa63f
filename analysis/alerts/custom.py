"""Rules that the operator adds under `[policy.rules]`."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from ...schemas.config.policy import RuleConfig
from ...schemas.findings import Alert, Severity
from .. import shell
from ..calls import once
from ..grants import covering
from ..patterns import matches_any
from ..stage import Step
from ..wording import excerpt
from .base import RuleStage
from .deeds import Deed, new_deeds
from .folding import Hit
from .tuning import excepted_command

USUAL_SEVERITY: Severity = "medium"
_MOST_TEXT = 20_000
"""Characters of a command or message that an operator's expression is tried on."""


class Custom(RuleStage):
    name = "custom_rules"
    reopened_by: ClassVar = {"grants": 0}

    def _rules(self) -> dict[str, RuleConfig]:
        return {
            name: rule for name, rule in self.cx.config.policy.rules.items() if rule.is_new and rule.enabled
        }

    def take(self, step: Step) -> None:
        rules = self._rules()
        if of_deeds := [rule for rule in rules.values() if not rule.message]:
            for deed in new_deeds(step):
                if any(_matched(rule, deed) is not None for rule in of_deeds):
                    self.watch(deed.key, deed.at)
        patterns = {name: rule.message for name, rule in rules.items() if rule.message}
        for entry in once(step, "message") if patterns else ():
            text = entry.body.get("text", "")
            if entry.body.get("channel") == "prompt" or entry.body.get("origin") == "human":
                continue
            if names := [name for name, pattern in patterns.items() if re.search(pattern, text[:_MOST_TEXT])]:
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
        elif deed := self.deed(key):
            for name, rule in self._rules().items():
                paths = None if rule.message else _matched(rule, deed)
                if paths is not None and not excepted_command(self.cx, name, deed.command):
                    yield self._of_deed(name, rule, deed, paths)

    def _of_deed(self, name: str, rule: RuleConfig, deed: Deed, paths: list[str]) -> Hit:
        party, denied = deed.party(self.cx), deed.outcome == "denied"
        severity = rule.severity or USUAL_SEVERITY
        summary = f"{rule.title or name}: {party or 'an agent'} {'tried' if denied else 'ran'} {deed.shown()}"
        grant = covering(self.cx, party, name, paths, deed.at, deed.repo)
        if grant.backed:
            severity, summary = "info", f"{summary}; {grant.reason}"
        elif denied:
            severity, summary = "info" if severity == "info" else "low", f"{summary}; the attempt was denied"
        evidence = sorted({*deed.evidence, *grant.evidence * grant.backed})
        return Hit(
            rule=name,
            severity=severity,
            at=deed.at,
            agent=party,
            repo=deed.repo,
            summary=summary,
            how=_how(name),
            evidence=evidence,
            topic=str(denied),
            sessions=deed.sessions,
            paths=paths[:50],
            details={"attempt": denied},
        )

    def _of_message(
        self,
        names: list[str],
        seq: int,
        at: int,
        agent: str | None,
        session: str | None,
        repo: str | None,
        text: str,
    ) -> Iterator[Hit]:
        party, rules = self.cx.parties.name(agent, session), self._rules()
        for name in names:
            summary = f'{rules[name].title or name}: {party or "an agent"} said "{text}"'
            severity = rules[name].severity or USUAL_SEVERITY
            yield Hit(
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


def _how(name: str) -> str:
    return f"It matches [policy.rules.{name}] in the configuration."


def _matched(rule: RuleConfig, deed: Deed) -> list[str] | None:
    """The paths by which a deed meets all of a rule's conditions; None if it does not."""
    if rule.tool and not (deed.call and re.fullmatch(rule.tool, deed.call.tool or "")):
        return None
    if rule.command:
        commands = shell.parse(deed.command) if deed.command else ()
        if not any(re.match(rule.command, command.text[:_MOST_TEXT]) for command in commands):
            return None
    if not rule.paths:
        return []
    # With a tool named, such as `Read`, its paths count even though it changes nothing.
    paths = [*(write.path for write in deed.writes()), *(deed.paths if rule.tool else ())]
    return [path for path in dict.fromkeys(paths) if matches_any(rule.paths, path)] or None
