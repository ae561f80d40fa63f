"""The alerts, one alert with its evidence and triage, freezes, guards and rules."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup

from ...schemas.findings import SEVERITIES, Alert, Finding
from ...schemas.rules import RuleSummary
from ...service import api
from ...service.ops.alerts import AlertCase, TriageEntry
from ...service.ops.freezes import FreezeState
from ...service.ops.policy import GuardState
from .. import controls, parts
from .. import markup as m
from ..advice import advice
from ..controls import Choice
from ..view import View, asked

_STATUSES = ("acknowledged", "resolved", "false", "muted", "allowed", "withdrawn", "all")
_TRIAGE = {
    "Resolve": "resolved",
    "Acknowledge": "acknowledged",
    "False alarm": "false",
    "Mute for a day": "muted",
    "Allow this habit": "allowed",
}


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, view.get(api.ALERTS_SHOW, id=id))
        return
    parts.title(
        view, "Alerts", "Ways around a guard, and acts without authority. Repeats fold into one alert."
    )
    tabs = {
        "alerts": ("Alerts", _alerts),
        "freezes": ("Freezes", _freezes),
        "guards": ("Guards", _guards),
        "rules": ("Rules", _rules),
    }
    parts.tabs(view, tabs)


def _alerts(view: View) -> None:
    rules = [rule.id for rule in view.get(api.POLICY_RULES).rules]
    least, status, rule = asked("least") or "low", asked("status") or "open", asked("rule")
    view = controls.narrowed(
        view,
        *controls.USUAL,
        rule=Choice.of("Rule", "Every rule", rules),
        least=Choice(
            "Severity",
            "Low or above",
            {one: f"{one.capitalize()} or above" for one in SEVERITIES if one != "low"},
        ),
        status=Choice.of("Status", "Open", _STATUSES),
    )
    state = "on record" if status == "all" else status
    empty = f"No {f'{m.words(rule)} ' if rule else ''}alert of severity {least} or above is {state}."
    parts.paged(
        view, api.ALERTS, lambda rows: selectable(view, rows), empty, rule=rule, severity=least, status=status
    )


def selectable(view: View, findings: Sequence[Finding]) -> Markup:
    """A list of findings, of which an operator can decide many at once."""
    if not view.can_act:
        return parts.finding_list(view)(findings)
    labels = {"resolved": "Resolve selected", "false": "False alarms", "open": "Reopen"}
    buttons = (
        controls.button(label, api.INBOX_DECIDE, takes="ids reason", done="That is recorded.", status=status)
        for status, label in labels.items()
    )
    lines = (parts.finding_item(view, one, controls.tick("ids", "Select", [one.id])) for one in findings)
    return controls.form(
        m.tag("div", controls.row(controls.tick_all("ids"), *buttons, controls.reason()), "tw-bulk"),
        m.items(lines),
    )


def _one(view: View, case: AlertCase) -> None:
    alert, rule = case.alert, case.rule
    parts.title(view, rule.title if rule else "Alert", back=("All alerts", view.url("alerts")))
    parts.finding_head(view, alert, m.badge(alert.severity), m.badge(alert.rule, "plain"))
    left, right = st.columns([1.25, 1], gap="medium")
    with left:
        claims = [m.link(m.code(id), view.url("authority", id=id)) for id in alert.details.get("claims", ())]
        m.show(
            parts.finding_facts(
                view, alert, Repeats=alert.count if alert.count > 1 else None, Claims=m.some(claims, 5)
            )
        )
    with right:
        about = {
            "id": alert.id, "agent": alert.agent, "session": next(reversed(alert.sessions), None),
            "commit": next(iter(alert.commits), None),
        }  # fmt: skip
        steps = (
            m.paragraph(advice(view, step, at=alert.last_at or alert.at, **about), "tw-small")
            for step in (rule.runbook if rule else ())
        )
        m.show(m.card(m.heading("What to do"), *steps, triage(view, alert)))
    m.show(*(_detail(view, name, value) for name, value in alert.details.items()))
    if case.triage:
        columns: m.Columns[TriageEntry] = {
            "When": lambda row: m.when(row.at),
            "Status": lambda row: m.badge(row.status),
            "Why": lambda row: row.note,
            "Event": lambda row: m.evidence(view, [row.seq]),
        }
        m.show(m.heading("Triage"), m.table(case.triage, columns))
    parts.evidence(view, alert.evidence, {"finding": alert.id})


def _detail(view: View, name: str, value: Any) -> Markup | None:
    """Each rule has details of its own. A diff and a list of occurrences are worth a place on the page."""
    if name == "diff" and isinstance(value, str) and value:
        return m.heading("What changed") + m.diff(value)
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        return (
            m.heading(m.words(name).capitalize())
            + parts.records(view, value[:100])
            + m.left_out(100, len(value), "rows")
        )
    return None


def triage(view: View, finding: Finding) -> Markup | None:
    if finding.status == "withdrawn":
        return None
    if not view.can_act:
        return parts.read_only("triage")
    has_habit = isinstance(finding, Alert) and finding.habit
    closed = (finding.status, None if has_habit else "allowed")
    choices = {"Reopen": "open"} if finding.status != "open" else {}
    choices |= {label: status for label, status in _TRIAGE.items() if status not in closed}
    buttons = (
        controls.button(
            label, api.TRIAGE, takes="reason", done=f"It is now {status}.", id=finding.id, status=status,
            duration="1d" if status == "muted" else None,
        )
        for label, status in choices.items()
    )  # fmt: skip
    return controls.form(controls.row(controls.reason()), controls.row(*buttons))


def frozen(freeze: FreezeState) -> Markup:
    return m.join(
        [m.codes(freeze.paths) if freeze.paths else "Everything", f"in {freeze.repo or 'every repository'}"]
    )


def lift(freeze: FreezeState) -> Markup:
    return controls.button(
        "Lift", api.UNFREEZE, done="That freeze is lifted.", flag=freeze.flag, repo=freeze.repo
    )


def _freezes(view: View) -> None:
    repo = controls.narrowed(view, "repo").applied.get("repo")
    standing = view.get(api.FREEZES, repo=repo)
    freezes, pager = parts.page_of(view, view.get(api.FREEZES, repo=repo, ended=True)[::-1])
    columns: m.Columns[FreezeState] = {
        "Frozen": frozen,
        "State": lambda row: (
            m.join([m.badge("standing", "warn"), lift(row) if view.can_act else None])
            if row in standing
            else m.badge("ended")
        ),
        "From": lambda row: m.when(row.since),
        "To": lambda row: m.when(row.until),
        "Set by": lambda row: row.by,
        "Note": lambda row: m.join(
            [row.reason, row.cleared_by and f"{row.cleared_by} cleared its flag without the right to."]
        ),
        "During it": lambda row: m.link("violations", view.url("alerts", rule="freeze_violation")),
        "Evidence": lambda row: m.evidence(view, row.evidence),
    }
    fields = controls.row(
        controls.field("paths", "Paths", "Everything, or src/billing/**"),
        controls.field("duration", "For", "Until lifted, or 2h"),
        controls.reason(),
        controls.button(
            f"Freeze {repo}" if repo else "Freeze",
            api.FREEZE,
            takes="paths duration reason",
            done="The freeze is recorded.",
            primary=True,
            repo=repo,
        ),
    )
    none = m.empty("No freeze has been declared. A freeze stops nobody: it flags what changes during it.")
    m.show(controls.form(fields) if view.can_act else parts.read_only("freeze"))
    m.show(m.table(freezes, columns) if freezes else none, pager)


def _guards(view: View) -> None:
    view = controls.narrowed(view, "repo")
    found = view.rows(api.POLICY_GUARDS)
    columns: m.Columns[GuardState] = {
        "Guard": lambda row: m.words(row.what),
        "Where": lambda row: m.tag("span", m.join([row.repo, m.code(row.path)]), "tw-long"),
        "State": lambda row: m.badge(row.state, "good" if row.state == "on" else "warn"),
        "Since": lambda row: m.when(row.since),
        "Last change": lambda row: row.diff and m.folded("diff", m.diff(row.diff)),
        "Event": lambda row: m.evidence(view, [row.seq]),
    }
    m.show(
        *map(m.notice, found.notes),
        m.table(found.guards, columns)
        if found.guards
        else m.empty(view.why_empty("No hook or permission setting has been seen.")),
        m.paragraph(m.link("Who changed them", view.url("alerts", rule="guard_off")))
        if found.guards
        else None,
    )


def _rules(view: View) -> None:
    view = controls.narrowed(view, *controls.USUAL)
    found, counts = view.get(api.POLICY_RULES), view.rows(api.ALERTS_COUNTS)
    columns: m.Columns[RuleSummary] = {
        "Rule": lambda row: m.link(row.id, view.url("alerts", rule=row.id)),
        "Severity": lambda row: m.badge(row.severity if row.enabled else "off"),
        "Open": lambda row: counts.get(row.id, 0),
        "Fires when": lambda row: m.sentence(row.description),
    }
    m.show(
        *(m.notice(f"The analysis '{name}' failed: {error}", "bad") for name, error in found.failed.items()),
        m.table(found.rules, columns),
    )
