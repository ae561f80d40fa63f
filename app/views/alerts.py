"""The alerts, one alert with its evidence and triage, freezes, guards and rules."""

from typing import Any

import streamlit as st
from markupsafe import Markup

from ...schemas.findings import SEVERITIES, Alert, Finding
from ...schemas.rules import RuleSummary
from ...service import api
from ...service.ops.alerts import AlertCase, TriageEntry
from ...service.ops.freezes import FreezeState
from ...service.ops.policy import GuardState
from .. import markup as m
from .. import parts
from ..view import View, asked

_STATUSES = ("open", "acknowledged", "resolved", "false", "muted", "allowed", "withdrawn")
_TRIAGE = {
    "Acknowledge": "acknowledged",
    "Resolve": "resolved",
    "Mark false": "false",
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
    parts.tabs(view, "alerts", tabs)


def _alerts(view: View) -> None:
    rules = [rule.id for rule in view.get(api.POLICY_RULES).rules]
    with st.container(horizontal=True):
        rule = st.selectbox(
            "Rule", rules, index=None, placeholder="Every rule", key="rule", bind="query-params", width=260
        )
        least = st.selectbox("At least", SEVERITIES, index=1, width=160)
        status = st.selectbox("Status", _STATUSES, width=180)
    empty = f"No {f'{rule} ' if rule else ''}alert of severity {least} or above is {status}."
    parts.paged(view, api.ALERTS, parts.finding_list(view), empty, rule=rule, severity=least, status=status)


def _one(view: View, case: AlertCase) -> None:
    alert, rule = case.alert, case.rule
    parts.title(view, rule.title if rule else "Alert", back=("All alerts", view.url("alerts")))
    parts.finding_head(view, alert, m.badge(alert.severity), m.badge(alert.rule, "plain"))
    left, right = st.columns([1.25, 1], gap="medium")
    with left:
        m.show(parts.finding_facts(view, alert, Repeats=alert.count if alert.count > 1 else None))
    with right:
        if rule:
            m.show(
                m.card(
                    m.heading("What to do"),
                    *(m.paragraph(f"{n}. {step}", "tw-small") for n, step in enumerate(rule.runbook, 1)),
                )
            )
        triage(view, alert)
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
        return m.heading(m.words(name).capitalize()) + parts.records(view, value[:100])
    return None


def triage(view: View, finding: Finding) -> None:
    if finding.status == "withdrawn":
        return
    if not view.can_act:
        parts.read_only("triage")
        return
    has_habit = isinstance(finding, Alert) and finding.habit
    closed = (finding.status, None if has_habit else "allowed")
    choices = {label: status for label, status in _TRIAGE.items() if status not in closed}
    with parts.form(f"triage {finding.id}"):
        reason = st.text_area("Reason", height=80, placeholder="Recorded in the log with your name")
        with st.container(horizontal=True, gap="xsmall"):
            for label, status in (choices | ({"Reopen": "open"} if finding.status != "open" else {})).items():
                if st.form_submit_button(label, type="primary" if status == "acknowledged" else "secondary"):
                    duration = "1d" if status == "muted" else None
                    parts.act(
                        view,
                        api.TRIAGE,
                        f"It is now {status}.",
                        id=finding.id,
                        status=status,
                        reason=reason,
                        duration=duration,
                    )


def _freezes(view: View) -> None:
    repo = view.filters.get("repo")
    freezes, standing = (
        view.get(api.FREEZES, repo=repo, ended=True)[::-1][:50],
        view.get(api.FREEZES, repo=repo),
    )
    columns: m.Columns[FreezeState] = {
        "Frozen": lambda row: m.codes(row.paths) if row.paths else "everything",
        "State": lambda row: m.badge("standing", "warn") if row in standing else m.badge("ended"),
        "From": lambda row: m.when(row.since),
        "To": lambda row: m.when(row.until),
        "Set by": lambda row: row.by,
        "Note": lambda row: m.join(
            [
                row.reason,
                row.cleared_by and f"{row.cleared_by} cleared its flag without the right to.",
            ]
        ),
        "During it": lambda row: m.link("violations", view.url("alerts", rule="freeze_violation")),
        "Evidence": lambda row: m.evidence(view, row.evidence),
    }
    m.show(
        m.table(freezes, columns)
        if freezes
        else m.empty("No freeze has been declared. A freeze stops nobody: it flags what changes during it.")
    )
    if not view.can_act:
        parts.read_only("freeze")
        return
    m.show(m.heading("Declare a freeze"))
    with parts.form("freeze"):
        with st.container(horizontal=True):
            paths = st.text_input("Paths", placeholder="Everything, or patterns such as src/billing/**")
            paths = paths.strip() or None
            duration = st.text_input("For", placeholder="Until lifted, or 2h", width=180).strip() or None
            reason = st.text_input("Reason").strip() or None
        with st.container(horizontal=True):
            if st.form_submit_button("Freeze", type="primary"):
                parts.act(
                    view,
                    api.FREEZE,
                    "The freeze stands.",
                    paths=paths,
                    repo=repo,
                    reason=reason,
                    duration=duration,
                )
            if st.form_submit_button("Unfreeze", disabled=not standing):
                parts.act(view, api.UNFREEZE, "The freeze is lifted.", paths=paths, repo=repo, reason=reason)


def _guards(view: View) -> None:
    found = view.get(api.POLICY_GUARDS, repo=view.filters.get("repo"))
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
