"""Pieces that several pages are made of: titles, tabs, paged lists, findings and evidence."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..schemas.events import Json
from ..schemas.findings import Alert, Claim, Dispute, Finding
from ..schemas.fleet import Statement
from ..schemas.markets import Agreement
from ..schemas.times import parse_time
from ..schemas.wording import authority_text, gist
from ..service import api
from ..service.endpoint import Endpoint, T
from ..service.ops.attention import AnyFinding
from . import controls
from . import markup as m
from .view import View, asked, asked_number

PAGE = 25
_MOST_EVIDENCE = 60
_SEARCHED = 500_000
"""A search for words unpacks every event that it looks at, so at first it looks at about this many."""


def title(view: View, text: str, about: object = "", back: tuple[str, str] | None = None) -> None:
    """The top of a page. `back` is a label and an address."""
    st.session_state["titled"] = True
    health = view.health
    tampered = health.verified is not None and not health.verified.ok and view.page != "coverage"
    m.show(
        m.link(f"← {back[0]}", back[1], "tw-small") if back else None,
        m.tag(
            "h1", m.join([text, m.badge("demo: this fleet is scripted", "note") if health.scripted else None])
        ),
        m.paragraph(about, "tw-dim"),
        m.notice(health.problems[0], "bad") if tampered else None,
    )


def tabs(view: View, named: Mapping[str, tuple[str, Callable[[View], None]]], **kept: object) -> None:
    """Tabs that are links, so that each has an address. Each is a label and what draws it, if it is chosen."""
    chosen = next((key for key in named if key == asked("tab")), next(iter(named)))
    links = (
        m.link(label, view.url(view.page, tab=key, **kept), "tw-chosen" if key == chosen else "")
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
    key: str = "page",
    **params: Any,
) -> list[T]:
    """One page of a list, asked of the service, with links to turn it and to export the whole.

    A list of what is `watched` for says, when it is empty, which sources were live. A page's second list needs a `key`.
    """
    page = asked_number(key, 1)
    rows = view.rows(endpoint, **params, limit=size + 1, offset=(page - 1) * size)
    if not rows and page > 1:  # the list has shrunk
        page, rows = 1, view.rows(endpoint, **params, limit=size + 1)
    if not rows:
        m.show(m.empty(view.why_empty(empty) if watched else empty))
        return []
    file = f"{endpoint.name.replace('/', '-')}.csv"
    export = controls.download("Export CSV", view.download(endpoint, file, **{**view.applied, **params}))
    m.show(draw(rows[:size]), pager(view, page, size, len(rows), export, key=key))
    return rows[:size]


def page_of(
    view: View, rows: Sequence[T], size: int = PAGE, *, key: str = "page", first: int = 1
) -> tuple[Sequence[T], Markup]:
    """One page of a list that is held whole, and the links that turn it."""
    page = min(asked_number(key, first), max(1, -(-len(rows) // size)))
    rest = rows[(page - 1) * size :]
    return rest[:size], pager(view, page, size, len(rest), key=key, total=len(rows))


def pager(
    view: View, page: int, size: int, rest: int, *more: object, key: str = "page", total: int | None = None
) -> Markup:
    """`rest` counts the rows from this page on, or enough of them to show that there is another page."""
    start = (page - 1) * size
    turns = [
        m.link("← Previous", view.here(**{key: page - 1})) if page > 1 else None,
        m.dim(f"Rows {start + 1:,} to {start + min(rest, size):,}" + (f" of {total:,}" if total else "")),
        m.link("Next →", view.here(**{key: page + 1})) if rest > size else None,
    ]
    shown = m.join([*(turns if page > 1 or rest > size else ()), *more], "")
    return m.tag("div", shown, "tw-pager") if shown else Markup()


def read_only(what: str) -> Markup:
    return m.paragraph(f"Only an operator can {what}.", "tw-dim tw-small")


def finding_item(view: View, finding: Finding, tick: Markup | None = None) -> Markup:
    severity = finding.severity if isinstance(finding, Alert | Dispute) else None
    ruling = finding.ruling if isinstance(finding, Dispute) else None
    return m.item(
        m.join([tick, m.badge(severity or finding.label)]),
        finding.summary,
        m.url_of(view, finding.TYPE, finding.id),
        m.words(finding.label) if severity else None,
        finding.person if isinstance(finding, Alert) else None,
        m.agents(view, _parties(finding)),
        ruling and m.join(["ruling:", ruling.holder or "nobody", f"({ruling.basis})"]),
        times(finding.count) if isinstance(finding, Alert | Dispute | Agreement) else None,
        m.when(finding.last_at or finding.at),
        m.badge(finding.status) if finding.status != "open" else None,
    )


def _parties(finding: Finding) -> list[str | None]:
    agent = finding.agent if isinstance(finding, Alert | Claim | Statement) else None
    return [agent, *finding.parties]


def times(count: int) -> str | None:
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
            "First" if last else "When": m.when(row.at, exact=True),
            "Last": m.when(last, exact=True),
            "Repository": row.repo,
            "Paths": m.some([m.path(view, path, row.repo) for path in row.paths], 12),
            "Commits": m.some([m.commit(view, sha, row.repo) for sha in row.commits], 20),
            "Sessions": m.some([m.session(view, id, row.last_at or row.at) for id in row.sessions], 8),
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
        return m.folded(
            gist(event) or "details", m.block(m.cut(text, 20_000, "\n…")), opened=opened, key=event["seq"]
        )

    def seen(event: Json) -> Markup:
        claimed = not (event["trusted"] or event["observed_at"])
        return m.join(
            [m.when(parse_time(event["placed_at"]), exact=True), m.dim("claimed") if claimed else None]
        )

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


def searched_after(view: View) -> int | None:
    """In a long log, the `seq` after which words are searched. It says so, with a link that searches all."""
    step = _SEARCHED // 5  # it moves in steps, so that a refresh keeps the reader's place in the list
    skipped = (view.health.size - _SEARCHED) // step * step
    if skipped <= 0 or asked("all"):
        return None
    rest = m.link("Search them too (slow)", view.here(all=1))
    m.show(
        m.paragraph(m.join([f"The first {skipped:,} events are not searched for words.", rest]), "tw-small")
    )
    return skipped


def evidence(view: View, seqs: list[int], bundle: dict[str, str] | None = None) -> None:
    """The events behind a finding. `bundle` names it for export."""
    events = sorted(
        view.get(api.EVIDENCE, seq=seqs[:_MOST_EVIDENCE]),
        key=lambda event: (event["placed_at"][:19], event["seq"]),
    )
    rest = m.join([f"These are {_MOST_EVIDENCE} of {len(seqs):,} events.", m.evidence(view, seqs)])
    export = bundle and controls.download(
        "Download an evidence bundle", view.download(api.BUNDLE, "evidence.json", **bundle)
    )
    m.show(
        m.heading("Evidence"),
        event_table(view, events),
        m.tag("div", m.join([rest if seqs[_MOST_EVIDENCE:] else None, export]), "tw-pager"),
    )
