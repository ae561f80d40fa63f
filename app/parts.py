"""Pieces that several pages are made of: titles, tabs, paged lists, forms, findings and evidence."""

import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st
from markupsafe import Markup
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..reports.tables import write_csv
from ..schemas.errors import TurfwatchError
from ..schemas.events import Json
from ..schemas.findings import Alert, Claim, Dispute, Finding
from ..schemas.fleet import Statement
from ..schemas.markets import Agreement
from ..schemas.times import parse_time
from ..schemas.wording import authority_text, gist
from ..service import api
from ..service.connection import LocalClient
from ..service.endpoint import Endpoint, T
from ..service.ops.attention import AnyFinding
from ..service.ops.inbox import Item
from . import markup as m
from .view import View, asked

PAGE = 25
_MOST_EXPORTED = 100_000
_MOST_EVIDENCE = 60
_SEARCHED = 500_000
"""A search for words unpacks every event that it looks at, so at first it looks at about this many."""


def title(view: View, text: str, about: str = "", back: tuple[str, str] | None = None) -> None:
    """The top of a page, with the outcome of the operator's last act. `back` is a label and an address."""
    st.session_state["titled"] = True
    health, lag = view.health, view.health.size - view.health.analysed
    outcome = st.session_state.get("outcome")
    m.show(
        m.link(f"← {back[0]}", back[1], "tw-small") if back else None,
        m.tag("h1", _named(text, health.scripted)),
        m.paragraph(about, "tw-dim"),
        m.notice(f"Catching up: {lag:,} events are still to be analysed.") if lag > 5000 else None,
        m.notice(*outcome[1:]) if outcome and outcome[0] == _place() else None,
    )


def _named(text: str, scripted: bool) -> Markup:
    return m.join([text, m.badge("demo: this fleet is scripted", "note") if scripted else None])


def _place() -> tuple:
    return st.context.url, st.query_params.to_dict()


def tabs(view: View, page: str, named: Mapping[str, tuple[str, Callable[[View], None]]]) -> None:
    """Tabs that are links, so that each has an address. Each is a label and what draws it, if it is chosen."""
    chosen = next((key for key in named if key == asked("tab")), next(iter(named)))
    links = (
        m.link(label, view.url(page, tab=key), "tw-chosen" if key == chosen else "")
        for key, (label, _) in named.items()
    )
    m.show(m.tag("nav", m.join(links, ""), "tw-tabs"))
    named[chosen][1](view)


def paged(
    view: View,
    endpoint: Endpoint[list[T]],
    draw: Callable[[list[T]], Markup],
    empty: str,
    *,
    size: int = PAGE,
    watched: bool = True,
    **params: Any,
) -> list[T]:
    """One page of a list, asked of the service, with buttons to turn it and to export the whole.

    A list of what is `watched` for says, when it is empty, which sources were live.
    """
    operation = endpoint.name
    state = f"offset {operation} {view.filters} {params}"
    offset = st.session_state.get(state, 0)
    rows = view.rows(endpoint, **params, limit=size + 1, offset=offset)
    m.show(draw(rows[:size]) if rows else m.empty(view.why_empty(empty) if watched else empty))
    if not rows and not offset:
        return []

    def turn(by: int) -> None:
        st.session_state[state] = max(0, offset + by)

    def export() -> bytes:
        everything = as_json(view.rows(endpoint, **params, limit=_MOST_EXPORTED))
        text = io.StringIO()
        write_csv(text, list(dict.fromkeys(key for row in everything for key in row)), everything)
        return text.getvalue().encode("utf-8-sig")

    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if offset or len(rows) > size:
            for label, by, possible in (("Previous", -size, offset > 0), ("Next", size, len(rows) > size)):
                st.button(label, key=f"{label} {operation}", on_click=turn, args=(by,), disabled=not possible)
            st.caption(f"Rows {offset + 1:,} to {offset + len(rows[:size]):,}", width="content")
        st.download_button(
            "Export CSV",
            export,
            f"{operation.replace('/', '-')}.csv",
            "text/csv",
            key=f"export {operation}",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )
    return rows[:size]


def act(view: View, endpoint: Endpoint[object], done: str, **params: Any) -> None:
    """Run an operator's act, and draw the page again with its outcome at the top."""
    try:
        caller = replace(view.client.caller, timeout=20)  # an act is checked against all that is on record
        LocalClient(view.client.service, caller).run(endpoint, **params)
        view.client.service.analyst.settle(2)
        st.session_state["outcome"] = (_place(), done, "good")
        st.session_state["acts"] = st.session_state.get("acts", 0) + 1
    except TurfwatchError as error:
        st.session_state["outcome"] = (_place(), str(error), "bad")
    st.rerun()


def form(name: str) -> Any:
    """A form that keeps its text through a refresh or a refusal, and is emptied by an act that succeeds."""
    return st.form(f"{name} {st.session_state.get('acts', 0)}", border=False, enter_to_submit=False)


def read_only(what: str) -> None:
    m.show(m.paragraph(f"You are signed in as a viewer. Only an operator can {what}.", "tw-dim tw-small"))


def finding_item(view: View, finding: Finding) -> Markup:
    severity = finding.severity if isinstance(finding, Alert | Dispute) else None
    ruling = finding.ruling if isinstance(finding, Dispute) else None
    return m.item(
        m.badge(severity or finding.label),
        finding.summary,
        m.url_of(view, finding.TYPE, finding.id),
        m.words(finding.label) if severity else None,
        finding.person if isinstance(finding, Alert) else None,
        m.agents(view, _parties(finding)[:8]),
        ruling and m.join(["ruling:", ruling.holder or "nobody", f"({ruling.basis})"]),
        _times(finding.count) if isinstance(finding, Alert | Dispute | Agreement) else None,
        m.when(finding.last_at or finding.at),
        m.badge(finding.status) if finding.status != "open" else None,
    )


def inbox_item(view: View, item: Item) -> Markup:
    return m.item(
        m.badge(item.severity),
        item.summary,
        m.url_of(view, item.type, item.id),
        m.words(item.label),
        item.person,
        item.title and m.titled(view, item, 50),
        m.agents(view, item.parties[:7]),
        _times(item.count),
        m.when(item.at),
    )


def _parties(finding: Finding) -> list[str | None]:
    agent = finding.agent if isinstance(finding, Alert | Claim | Statement) else None
    return [agent, *finding.parties]


def _times(count: int) -> str | None:
    return f"{count:,} times" if count > 1 else None


def finding_list(view: View) -> Callable[[Sequence[Finding]], Markup]:
    return lambda findings: m.items(finding_item(view, finding) for finding in findings)


def mixed_findings(view: View, rows: list[AnyFinding]) -> Markup:
    """A claim that is not backed and its alert say the same, so only the alert is listed."""
    findings = [row.finding for row in rows]
    alerted = {id for one in findings if isinstance(one, Alert) for id in one.details.get("claims", ())}
    return finding_list(view)([finding for finding in findings if finding.id not in alerted])


def finding_head(view: View, row: Finding, *badges: Markup) -> None:
    m.show(
        m.join([*badges, m.badge(row.status)]),
        m.tag("h2", m.sentence(row.summary)),
        m.notice(row.status_note, "plain") if row.status_note else None,
    )


def finding_facts(view: View, row: Finding, **more: object) -> Markup:
    last = row.last_at if row.last_at != row.at else None
    return m.facts(
        {
            **more,
            "Who asked": authority_text(row.authority if isinstance(row, Alert | Claim) else None),
            "Person": row.person if isinstance(row, Alert) else None,
            "How it is known": row.how,
            "Parties": m.agents(view, _parties(row)),
            "First" if last else "When": m.when(row.at),
            "Last": m.when(last),
            "Repository": row.repo,
            "Paths": m.join(m.link(m.code(path), view.url("search", q=path)) for path in row.paths[:12]),
            "Commits": m.join(m.commit(view, sha, row.repo) for sha in row.commits[:20]),
            "Sessions": m.join(m.session(view, id) for id in row.sessions[:8]),
            "Id": m.code(row.id),
        }
    )


def as_json(rows: Iterable[object]) -> list[Json]:
    return to_jsonable_python(list(rows), inf_nan_mode="null")


def records(view: View, found: Iterable[BaseModel | Json], only: Sequence[str] = ()) -> Markup:
    """A table of any records, in which the name of a field says how it is shown."""
    rows = as_json(found)

    def shown(name: str, value: Any) -> object:
        if value is None or value == []:
            return None
        if name in ("seq", "evidence"):
            return m.evidence(view, value if isinstance(value, list) else [value])
        if isinstance(value, str) and (name == "at" or name.endswith("_at")):
            return m.when(parse_time(value))
        if name in ("agent", "party", "source", "to", "victim"):
            return m.agents(view, value if isinstance(value, list) else [str(value)])
        if name in ("commit", "commits"):
            return m.join(m.commit(view, sha) for sha in (value if isinstance(value, list) else [value]))
        if name in ("command", "path", "ref", "grant"):
            return m.tag("span", m.code(str(value)[:400]), "tw-long")
        if name in ("what", "did", "summary"):
            return m.sentence(value)
        if name == "diff":
            return m.folded("diff", m.diff(str(value)))
        return m.badge(value) if name in ("outcome", "verdict", "severity") else value

    names = [
        name
        for name in only or dict.fromkeys(key for row in rows for key in row)
        if any(row.get(name) not in (None, [], "") for row in rows)
    ]
    headings = {"at": "Time", "seq": "Event"}
    columns = {
        headings.get(name) or m.words(name).capitalize(): lambda row, name=name: shown(name, row.get(name))
        for name in names
    }
    return m.table(rows, columns)


def event_table(view: View, events: list[Json], *, opened: bool = False) -> Markup:
    def whole(event: Json) -> Markup:
        text = json.dumps(event, indent=2, ensure_ascii=False)
        return m.folded(gist(event) or "details", m.block(m.cut(text, 20_000, "\n…")), opened=opened)

    def seen(event: Json) -> Markup:
        claimed = not (event["trusted"] or event["observed_at"])
        return m.join([m.when(parse_time(event["placed_at"])), m.dim("claimed") if claimed else None])

    columns: m.Columns[Json] = {
        "Event": lambda event: m.evidence(view, [event["seq"]]),
        "Time": seen,
        "Kind": lambda event: m.tag("span", m.words(event["kind"]), "tw-seq"),
        "Agent": lambda event: m.agents(view, [event["party"]]),
        "What": whole,
        "Source": lambda event: m.dim(
            m.join([event["source"].split(":")[0], "(trusted)" if event["trusted"] else None])
        ),
    }
    return m.table(events, columns)


def latest_events(view: View, empty: str, size: int, **which: Any) -> None:
    total, step = view.health.size, _SEARCHED // 5
    # It moves in steps, so that a refresh keeps the reader's place in the list.
    skipped = (total - _SEARCHED) // step * step
    if (
        which.get("words")
        and skipped > 0
        and not st.toggle(f"Also search the first {skipped:,} events (slow)")
    ):
        which["after"] = skipped
        empty += f" The first {skipped:,} events were not searched."
    paged(
        view, api.EVENTS, lambda rows: event_table(view, rows), empty, size=size, newest_first=True, **which
    )


def evidence(view: View, seqs: list[int], bundle: dict[str, str] | None = None) -> None:
    """The events behind a finding. `bundle` names it for export."""
    events = sorted(
        view.get(api.EVIDENCE, seq=seqs[:_MOST_EVIDENCE]),
        key=lambda event: (event["placed_at"][:19], event["seq"]),
    )
    more = m.paragraph(m.join(["All of it:", m.evidence(view, seqs)])) if len(seqs) > _MOST_EVIDENCE else None
    m.show(m.heading("Evidence"), event_table(view, events), more)
    if bundle:
        st.download_button(
            "Download an evidence bundle",
            lambda: json.dumps(view.get(api.BUNDLE, **bundle), indent=1),
            "evidence.json",
            "application/json",
            on_click="ignore",
            type="tertiary",
            icon=":material/verified:",
        )
