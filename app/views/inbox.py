"""The first screen: all that waits for a decision, beside what landed and who is at work."""

from collections import Counter
from dataclasses import dataclass

import streamlit as st
from markupsafe import Markup

from ...schemas.times import DAY, iso, now
from ...schemas.wording import counted, landing_name, listed
from ...service import api
from ...service.ops.freezes import FreezeState
from ...service.ops.inbox import Item
from .. import controls, parts
from .. import markup as m
from ..advice import advice
from ..view import View
from .alerts import frozen, lift

_PAGE = 50
_MOST_ITEMS = 1000
_BESIDE = 6
_MOST_LANDINGS = 200
_DECISIONS = {"resolved": "Resolve", "false": "False alarm", "allowed": "Allow this habit"}
_SAID = {
    "forbidden": "had forbidden it",
    "none": "had last said",
    None: "had last said",
    "unknown": "had last said",
}


@dataclass
class _Held:
    """The list as it was when the page was opened. It stays so, and so nothing moves under the pointer."""

    items: list[Item]
    freezes: list[FreezeState]


def page(view: View) -> None:
    if not view.health.repos and not any(source.events for source in view.health.sources):
        parts.title(
            view,
            "Connect your first agent",
            "Nothing is on record yet. To look around first, run `turfwatch demo`.",
        )
        m.show(_connect(view))
        return
    parts.title(view, "Inbox")
    view = controls.narrowed(view, "since", "repo", "person", "agent")
    left, right = st.columns([2.1, 1], gap="large")
    with left:
        _inbox(view)
    with right:
        m.show(
            None if view.health.connected or view.health.scripted else _connect(view),
            _landed(view),
            _at_work(view),
            _watching(view),
        )


def _inbox(view: View) -> None:
    current = _Held(
        view.rows(api.INBOX, limit=_MOST_ITEMS + 1), view.get(api.FREEZES, repo=view.applied.get("repo"))
    )
    held: _Held | None = st.session_state.get("inbox")
    if held is None or st.session_state["just opened"] or not (held.items or held.freezes):
        held = st.session_state["inbox"] = current
    problems = (m.notice(m.link(problem, view.url("coverage")), "bad") for problem in view.health.problems)
    if not (held.items or held.freezes):
        m.show(_nothing(view), *problems)
        return
    waiting = {item.id for item in current.items}
    new = len(waiting - {item.id for item in held.items}) + sum(
        one not in held.freezes for one in current.freezes
    )
    count = f"Over {_MOST_ITEMS:,} things" if current.items[_MOST_ITEMS:] else counted(len(waiting), "thing")
    again = view.here(page=None, shown=view.health.analysed)
    refresh = (
        f"Show {new:,} new" if new else "Clear what is decided" if len(held.items) > len(waiting) else None
    )
    m.show(
        m.tag(
            "div", m.join([m.tag("b", f"{count} to decide"), refresh and m.link(refresh, again)]), "tw-count"
        )
    )
    items, pager = parts.page_of(view, held.items[:_MOST_ITEMS], _PAGE)
    lines = [_freeze(view, one, one in current.freezes) for one in held.freezes]
    lines += [
        (_request if item.type == "request" else _finding)(view, item, item.id in waiting) for item in items
    ]
    bulk = _bulk(view) if any(item.type != "request" for item in items) else None
    m.show(controls.form(bulk, m.tag("ol", m.join(lines, ""), "tw-inbox")), pager, *problems)


def _bulk(view: View) -> Markup:
    if not view.can_act:
        return parts.read_only("decide")
    labels = {
        "resolved": "Resolve selected",
        "false": "False alarms",
        "allowed": "Allow habits",
        "open": "Undo selected",
    }
    buttons = (
        controls.button(label, api.INBOX_DECIDE, takes="ids reason", done="That is recorded.", status=status)
        for status, label in labels.items()
    )
    return m.tag("div", controls.row(controls.tick_all("ids"), *buttons, controls.reason()), "tw-bulk")


def _line(tick: Markup | None, body: list[object], buttons: list[Markup], *, decided: bool) -> Markup:
    content = m.tag("div", m.join(body, ""), "tw-what") + controls.row(*buttons)
    return m.tag("li", m.tag("div", tick or "") + m.tag("div", content), "tw-decided" if decided else "")


def _finding(view: View, item: Item, waiting: bool) -> Markup:
    ids, agent = [item.id or "", *item.related], next(iter(item.parties), None)
    steps = (
        advice(
            view,
            step,
            id=item.id,
            agent=agent,
            session=item.session,
            commit=next(iter(item.commits), None),
            at=item.at,
        )
        for step in item.advice
    )
    said = item.said and m.join(
        [m.dim(f"{item.person or 'The person'} {_SAID.get(item.basis, 'had asked')}:"), f"“{item.said}”"]
    )
    summary = m.link(m.sentence(item.summary), m.url_of(view, item.type, item.id), "tw-sentence")
    body = [
        m.tag("div", m.join([m.badge(item.severity), summary])),
        said and m.tag("div", said, "tw-said"),
        m.tag("div", m.join(steps), "tw-small tw-dim"),
        m.meta(
            m.words(item.label), item.person, item.session and m.titled(view, item, 60, item.at),
            None if item.person else m.agents(view, item.parties), parts.times(item.count), m.when(item.at),
        ),
    ]  # fmt: skip
    if waiting:
        buttons = [
            controls.button(
                label, api.INBOX_DECIDE, takes="reason", done="That is recorded.", ids=ids, status=status
            )
            for status, label in _DECISIONS.items()
            if status != "allowed" or item.habit
        ]
    else:
        finding = view.get(api.FINDING, id=item.id).finding
        undo = controls.button("Undo", api.INBOX_DECIDE, done="It is open again.", ids=ids, status="open")
        outcome = m.dim(finding.status_note or "It is now part of another item.")
        buttons = [outcome] if finding.status in ("open", "withdrawn") else [undo, outcome]
    if not view.can_act:
        return _line(None, body, [] if waiting else buttons[-1:], decided=not waiting)
    return _line(controls.tick("ids", "Select", ids), body, buttons, decided=not waiting)


def _request(view: View, item: Item, waiting: bool) -> Markup:
    body: list[object] = [
        m.tag("div", m.join([m.badge("request", "warn"), m.sentence(item.summary)])),
        m.meta(m.agents(view, item.parties), item.repo, m.when(item.at), m.evidence(view, item.evidence)),
    ]
    grant = controls.button(
        "Grant for an hour", api.AUTHORITY_GRANT, takes="reason", request=item.id, duration="1h"
    )
    if waiting:
        buttons = [grant, controls.button("Deny", api.AUTHORITY_DENY, takes="reason", request=item.id)]
    else:
        grants = view.get(api.AUTHORITY_GRANTS, since=iso(item.at), state="active")
        if any(one.grant == item.id for one in grants):
            buttons = [controls.button("Undo", api.AUTHORITY_REVOKE, grant=item.id), m.dim("Granted")]
        else:
            buttons = [m.dim("Not granted"), grant]
    return _line(None, body, buttons if view.can_act else [], decided=not waiting)


def _freeze(view: View, freeze: FreezeState, stands: bool) -> Markup:
    until = m.join(["until", m.when(freeze.until)]) if freeze.until else "until it is lifted"
    violations = m.link("what changed during it", view.url("alerts", rule="freeze_violation"))
    body: list[object] = [
        m.tag("div", m.join([m.badge("freeze", "note"), frozen(freeze), "is frozen", until])),
        m.meta(freeze.reason, freeze.by, m.when(freeze.since), violations),
    ]
    left = freeze.until and f"{max(1, (freeze.until - now()) // 1_000_000)}s"
    again = controls.button(
        "Undo",
        api.FREEZE,
        done="It is frozen again.",
        paths=freeze.paths,
        repo=freeze.repo,
        reason=freeze.reason,
        duration=left,
    )
    buttons = [lift(freeze)] if stands else [again, m.dim("It no longer stands")]
    return _line(None, body, buttons if view.can_act else [], decided=not stands)


def _nothing(view: View) -> Markup:
    totals = view.get(api.TOTALS, **{name: value for name, value in view.applied.items() if name != "person"})
    minor = Counter(totals.alerts).total() + Counter(totals.disputes).total()
    rules = sum(rule.enabled for rule in view.get(api.POLICY_RULES).rules)
    checked = (
        f"{counted(view.health.analysed, 'event')} went through {rules} rules, and the checks for lost work."
    )
    others = (
        minor
        and not view.applied.get("person")
        and m.link(f"{counted(minor, 'minor finding')} on record", view.url("alerts"))
    )
    return m.tag(
        "div",
        m.heading("Nothing waits for a decision")
        + m.paragraph(view.why_empty(checked))
        + m.paragraph(others or ""),
        "tw-empty",
    )


def _connect(view: View) -> Markup:
    steps = {
        "Record agents as they work": view.health.connect_with,
        "Or run any other agent": "turfwatch run --agent ada -- your-agent",
    }
    about = "No agent reports live yet. This installs their hooks, and `turfwatch uninstall` takes them out."
    first, *rest = (m.heading(name) + m.block(command) for name, command in steps.items())
    return m.card(first, m.paragraph(about, "tw-small tw-dim"), *(() if view.health.repos else rest))


def _landed(view: View) -> Markup:
    which = {name: value for name, value in view.applied.items() if name != "since"}
    yesterday = now() - DAY
    since = max(
        yesterday, view.get(api.AUDIT_LATEST, repo=which.get("repo"), limit=_MOST_LANDINGS).since or 0
    )
    rows, whole_day = view.get(api.AUDIT, since=iso(since), **which), since == yesterday
    lines = (
        m.item(
            m.link(landing_name(row), view.url("commits", rev=row.commit, of=row.repo)), m.cut(row.subject, 90),
            view.url("commits", rev=row.commit, of=row.repo), listed(row.persons),
            *(m.badge(one, "warn") for one in row.exceptions),
        )
        for row in rows[:_BESIDE]
    )  # fmt: skip
    more = f"All {len(rows):,} in the audit" if rows[_BESIDE:] and whole_day else "The audit"
    nothing = "Nothing in the last 24 hours." if whole_day else "None of the latest landings."
    return m.card(
        m.heading("Landed since yesterday" if whole_day else "Landed lately"),
        m.tag("div", m.items(lines), "tw-tight") if rows else m.paragraph(nothing, "tw-dim tw-small"),
        m.link(more, view.url("audit", since="24h" if rows or not whole_day else None), "tw-small"),
    )


def _at_work(view: View) -> Markup:
    rows = [row for row in view.rows(api.SESSIONS, live=True, newest_first=True, limit=200) if not row.parent]
    latest = rows or [row for row in view.rows(api.SESSIONS_TREE, limit=_BESIDE) if not row.depth]
    lines = (
        m.tag(
            "div",
            m.titled(view, row, 60)
            + m.meta(row.person or m.agent(view, row.agent), None if rows else m.when(row.last_at)),
            "tw-entry",
        )
        for row in latest[:_BESIDE]
    )
    return m.card(
        m.heading("At work now" if rows else "Latest sessions"),
        *(lines if latest else [m.paragraph("No session is on record.", "tw-dim tw-small")]),
        m.link(
            f"All {len(rows):,} at work" if rows[_BESIDE:] else "All sessions",
            view.url("sessions"),
            "tw-small",
        ),
    )


def _watching(view: View) -> Markup:
    return m.card(
        m.heading("Coverage"),
        m.paragraph(view.health.summary, "tw-small"),
        m.link("In detail", view.url("coverage"), "tw-small"),
    )
