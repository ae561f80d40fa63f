"""Rules that the operator adds under `[policy.rules]`."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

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
from .expressions import finds
from .folding import Hit
from .severity import lower

USUAL_SEVERITY: Severity = "medium"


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
                if any(_matched(rule, deed) for rule in of_deeds):
                    self.watch(deed.key, deed.at)
        patterns = {name: rule.message for name, rule in rules.items() if rule.message}
        for entry in once(step, "message") if patterns else ():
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
        elif deed := self.deed(key):
            for name, rule in self._rules().items():
                if not rule.message and (match := _matched(rule, deed)):
                    hit = self._of_deed(name, rule, deed, match.paths)
                    yield hit if match.sure else _unsure(hit)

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


def _matched(rule: RuleConfig, deed: Deed) -> _Match | None:
    """How a deed meets all of a rule's conditions; None if it does not."""
    tool = command = True
    if rule.tool:
        tool = finds(rule.tool, "fullmatch", deed.call.tool or "") if deed.call else False
    if rule.command and tool is not False:
        command = finds(rule.command, "match", *(one.text for one in shell.parse(deed.command or "")))
    if tool is False or command is False:
        return None
    if not rule.paths:
        return _Match([], bool(tool and command))
    # With a tool named, such as `Read`, its paths count even though it changes nothing.
    paths = [*(write.path for write in deed.writes()), *(deed.paths if rule.tool else ())]
    paths = [path for path in dict.fromkeys(paths) if matches_any(rule.paths, path)]
    return _Match(paths, bool(tool and command)) if paths else None
