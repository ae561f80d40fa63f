"""The rules in force, the guards that are watched, and trying another policy on history."""

from collections import Counter
from typing import Literal

from pydantic import Field

from ...analysis.facts.guards.stage import guard_states
from ...analysis.index.failures import failures
from ...analysis.index.sessions.queries import latest_of_client
from ...analysis.rules.shared import catalogue
from ...analysis.rules.shared.added import USUAL_SEVERITY
from ...schemas.config import Config
from ...schemas.config.policy import RuleConfig
from ...schemas.fields import Instant
from ...schemas.findings import Alert, Model
from ...schemas.rules import RuleSummary
from ..operation import ListParams, Params, Request, command, query
from ..settings import parse_config

_GEMINI_NOTE = (
    "Gemini CLI turns git hooks off for every command that it runs. Its commits pass no pre-commit check,"
    " and are tied to its sessions by its own reports. This is its standing behaviour, so it raises no alert."
)
_ADDED_RUNBOOK = [
    "Read the evidence against the reason for this rule.",
    "Talk to the agent, or tune the rule.",
]


def rule_summaries(config: Config) -> list[RuleSummary]:
    settings = config.policy.rules
    summaries = []
    for rule in catalogue.rules():
        its = settings.get(rule.id, RuleConfig())
        summaries.append(
            RuleSummary(
                id=rule.id,
                title=its.title or rule.title,
                severity=its.severity or rule.severity,
                description=" ".join(rule.description.split()),
                runbook=its.runbook or list(rule.runbook),
                enabled=its.enabled,
                origin="tuned" if rule.id in settings else "built-in",
            )
        )
    return summaries + [_added(name, rule) for name, rule in settings.items() if rule.is_new]


def _added(name: str, rule: RuleConfig) -> RuleSummary:
    tests = rule.model_dump(include={"command", "tool", "paths", "message"}, exclude_defaults=True)
    return RuleSummary(
        id=name,
        title=rule.title or name,
        severity=rule.severity or USUAL_SEVERITY,
        description=f"Matches {' and '.join(f'{key} {value}' for key, value in tests.items())}.",
        runbook=rule.runbook or _ADDED_RUNBOOK,
        enabled=rule.enabled,
        origin="added",
    )


class Rules(Model):
    rules: list[RuleSummary]
    failed: dict[str, str] = Field(
        description="Each analysis that has crashed, with its error. The others go on."
    )


@query("policy/rules")
def rules(request: Request, params: Params) -> Rules:
    """Every rule, with its severity and runbook as configured."""
    failed = {failure.stage: failure.error for failure in failures(request.cx)}
    return Rules(rules=rule_summaries(request.service.config), failed=failed)


class GuardState(Model):
    repo: str | None
    what: str
    path: str
    state: str = Field(description="`on`, `off` or `removed`.")
    since: Instant = Field(description="When it was first seen so.")
    diff: str | None = Field(description="Its last change, if it has changed.")
    seq: int


class Guards(Model):
    guards: list[GuardState]
    notes: list[str] = Field(description="Standing limits on what the guards cover.")


class GuardParams(Params):
    repo: str | None = None


@query("policy/guards")
def guards(request: Request, params: GuardParams) -> Guards:
    """The hooks, settings and files that are watched, each as it was last seen."""
    states = [GuardState(**state._asdict()) for state in guard_states(request.cx, params.repo)]
    return Guards(guards=states, notes=[_GEMINI_NOTE] if latest_of_client(request.cx, "gemini", 1) else [])


class TestParams(ListParams):
    config: str = Field(
        default="", description="TOML. Each top-level section in it replaces the one in force."
    )
    name: str = Field(default="The policy", description="What to call it in an error.")


class ChangedAlert(Model):
    before: Alert
    after: Alert


class Trial(Model):
    added: list[Alert]
    removed: list[Alert]
    changed: list[ChangedAlert] = Field(description="Alerts whose severity or count would differ.")
    unchanged: int
    counts: dict[str, tuple[int, int]] = Field(description="Alerts of each rule: now, and under that policy.")


@command("policy/test")
def try_policy(request: Request, params: TestParams) -> Trial:
    """Replay all history under a changed policy, and compare the alerts with today's. Nothing is recorded."""
    service, given = request.service, parse_config(params.config, params.name)
    sections = {name: getattr(given, name) for name in given.model_fields_set}
    trial = service.analyst.replay(service.settings.complete(service.config.model_copy(update=sections)))
    try:
        filters = request.filters(params)
        now, then = (
            {a.id: a for a in cx.findings.select(Alert, worst_first=True, **filters)}
            for cx in (request.cx, trial)
        )
    finally:
        trial.db.close()
    pairs = [ChangedAlert(before=now[id], after=alert) for id, alert in then.items() if id in now]
    changed = [p for p in pairs if (p.before.severity, p.before.count) != (p.after.severity, p.after.count)]
    before, after = (Counter(alert.rule for alert in alerts.values()) for alerts in (now, then))
    return Trial(
        added=params.page(alert for id, alert in then.items() if id not in now),
        removed=params.page(alert for id, alert in now.items() if id not in then),
        changed=params.page(changed),
        unchanged=len(pairs) - len(changed),
        counts={rule: (before[rule], after[rule]) for rule in sorted(before | after)},
    )


class UpkeepParams(Params):
    what: Literal["init", "uninstall"]


@command("policy/upkeep")
def upkeep(request: Request, params: UpkeepParams) -> int:
    """Record that the operator is adding or removing our own hooks, so that it raises no `guard_off`."""
    return request.act({"kind": "act", "what": params.what})
