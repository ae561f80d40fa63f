"""The console's HTML. Every value goes through `Markup.format`, which escapes it.

Agents' text is shown only through here. It never goes into a Streamlit label, heading or message,
since those read Markdown.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import streamlit as st
from markupsafe import Markup, escape

from ..reports.colours import colour_of
from ..reports.wording import command_spans
from ..schemas.times import iso
from ..service.ops.inbox import Item
from ..service.ops.sessions import Session
from .view import View, local

T = TypeVar("T")
Columns = Mapping[str, Callable[[T], object]]

_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TONES = {
    "critical": "critical",
    "bad": (
        "high contradicted no_record forbidden self_issued revoked failed fail broken force"
        " elevated_and_following unusual refuted contested lost_work edit_war overwrite"
    ),
    "warn": (
        "medium exceeds_scope expired needs_review undecided denied down unresolved"
        " elevated following exploratory post-hoc trespass competing_claim swept_up"
    ),
    "good": "backed verified witnessed matched live ok truce passed pass resolved validated pre-registered observed active",
    "note": "low operator allowed acknowledged declared",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_PAGE_OF = {
    "alert": "alerts",
    "dispute": "disputes",
    "claim": "authority",
    "request": "authority",
    "problem": "coverage",
}
NOTHING = Markup('<span class="tw-dim">–</span>')


def show(*parts: object) -> None:
    """Put parts on the page. Whatever is not Markup is escaped. Control characters are shown, not obeyed."""
    html = _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), join(parts, ""))
    st.html(f'<div class="tw">{html}</div>')


def join(parts: Iterable[object], between: str = " ") -> Markup:
    return Markup(between).join(escape(part) for part in parts if part is not None and part != "")


def tag(name: str, content: object, css: str = "") -> Markup:
    return Markup(f'<{name} class="{css}">{{}}</{name}>').format(content)


def dim(text: object) -> Markup:
    return tag("span", text, "tw-dim")


def code(text: object) -> Markup:
    return tag("code", text) if text else NOTHING


def codes(texts: Iterable[str], most: int = 4) -> Markup:
    texts = list(texts)
    return (
        join([*map(code, texts[:most]), dim(f"and {len(texts) - most} more") if len(texts) > most else None])
        or NOTHING
    )


def block(text: str) -> Markup:
    return tag("pre", text)


def quote(text: str) -> Markup:
    return tag("blockquote", text)


def heading(text: object) -> Markup:
    return tag("h3", text)


def paragraph(text: object, css: str = "") -> Markup:
    """One of our own sentences, in which `backticks` set off a command."""
    return tag("p", sentence(text), css) if text else Markup()


def sentence(text: object) -> Markup:
    if isinstance(text, Markup):
        return text
    return join((code(part) if n % 2 else part for n, part in enumerate(command_spans(str(text)))), "")


def notice(text: object, tone: str = "note") -> Markup:
    return Markup('<div class="tw-notice tw-{}" role="status">{}</div>').format(tone, sentence(text))


def empty(text: object) -> Markup:
    return tag("div", sentence(text), "tw-empty")


def words(name: str) -> str:
    return name.replace("_", " ")


def cut(text: str, most: int, mark: str = "…") -> str:
    return text[:most] + mark if len(text) > most else text


def badge(word: str | None, tone: str | None = None) -> Markup:
    return tag("span", words(word), f"tw-badge tw-{tone or _TONE_OF.get(word, 'plain')}") if word else NOTHING


def link(text: object, url: str, css: str = "") -> Markup:
    return Markup('<a class="{}" href="{}">{}</a>').format(css, url, text)


SIGN_OUT = Markup('<form method="post" action="/signout"><button class="tw-plain">Sign out</button></form>')


def finder(filters: Mapping[str, str], page: str, name: str, label: str, hint: str) -> Markup:
    """A box whose text becomes a parameter of a page's address."""
    kept = join(
        Markup('<input type="hidden" name="{}" value="{}">').format(*pair) for pair in filters.items()
    )
    box = Markup('<input type="search" name="{}" aria-label="{}" placeholder="{}" required>').format(
        name, label, hint
    )
    return Markup('<form action="/{}" role="search">{}{}</form>').format(page, box, kept)


def agent(view: View, name: str | None) -> Markup:
    if not name:
        return dim("unknown")
    dot = Markup('<i style="background:{}"></i>{}').format(colour_of(name), name)
    return link(dot, view.url("search", q=name), "tw-agent")


def agents(view: View, names: Iterable[str | None]) -> Markup:
    return join(agent(view, name) for name in dict.fromkeys(names) if name) or NOTHING


def when(moment: int | None, *, exact: bool = False) -> Markup:
    if moment is None:
        return NOTHING
    shown = local(moment)
    text = f"{shown:%Y-%m-%d %H:%M:%S}" + (f".{shown.microsecond // 1000:03d}" if exact else "")
    return Markup('<time datetime="{}">{} {}</time>').format(iso(moment), text, dim(shown.tzname()))


def commit(view: View, sha: str | None, repo: str | None = None) -> Markup:
    return link(code(sha[:8]), view.url("commits", rev=sha, of=repo)) if sha else NOTHING


def session(view: View, id: str | None) -> Markup:
    return link(code(id if len(id) < 20 else f"{id[:13]}…"), view.url("sessions", id=id)) if id else NOTHING


def titled(view: View, row: Session | Item, most: int) -> Markup:
    """A session by its title, or else by its id."""
    if not (title := row.title):
        return session(view, row.session)
    return link(cut(title, most), view.url("sessions", id=row.session))


def evidence(view: View, seqs: list[int], most: int = 3) -> Markup:
    text = ", ".join(f"#{seq}" for seq in seqs[:most]) + (f" +{len(seqs) - most}" if len(seqs) > most else "")
    return link(text, view.url("log", seq=seqs[:200]), "tw-seq") if seqs else NOTHING


def url_of(view: View, type: str, id: str | None) -> str:
    return view.url(_PAGE_OF.get(type, "fleet"), id=id if type not in ("request", "problem") else None)


def number(value: float | None, digits: int = 2) -> object:
    return NOTHING if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.{digits}f}"


def share(value: float | None, interval: Iterable[float] | None = None) -> object:
    if value is None:
        return NOTHING
    return join([f"{value:.0%}", interval and dim("({:.0%} to {:.0%})".format(*interval))])


def cell(value: Any) -> object:
    if value is None or value == "" or value == []:
        return NOTHING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return number(value)
    return join(map(cell, value), ", ") if isinstance(value, list) else value


def table(rows: Iterable[T], columns: Columns[T]) -> Markup:
    def line(row: T) -> Markup:
        values = (pick(row) for pick in columns.values())
        return tag("tr", join((tag("td", cell(value)) for value in values), ""))

    head = join((Markup('<th scope="col">{}</th>').format(name) for name in columns), "")
    return tag(
        "div",
        Markup("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>").format(
            head, join(map(line, rows), "")
        ),
        "tw-table",
    )


def facts(pairs: Mapping[str, Any]) -> Markup:
    """Labelled values. Those that are missing are left out."""
    present = {name: value for name, value in pairs.items() if value not in (None, "", [], NOTHING)}
    return tag("dl", join((tag("dt", name) + tag("dd", cell(value)) for name, value in present.items()), ""))


def card(*parts: object) -> Markup:
    return tag("section", join(parts, ""), "tw-card")


def folded(summary: object, content: object, *, opened: bool = False) -> Markup:
    attribute = " open" if opened else ""
    return Markup(f"<details{attribute}><summary>{{}}</summary>{{}}</details>").format(summary, content)


def item(lead: object, text: object, url: str, *details: object) -> Markup:
    """One line of a list: a badge, a sentence that is the link, and small print under it."""
    body = link(sentence(text), url, "tw-sentence") + tag(
        "div", join((d for d in details if d != NOTHING), " · "), "tw-meta"
    )
    return tag("li", tag("div", lead, "tw-lead") + tag("div", body))


def items(lines: Iterable[Markup]) -> Markup:
    return tag("ol", join(lines, ""), "tw-items")


def tiles(figures: Iterable[tuple[str, object, str]]) -> Markup:
    """Each is a name, a figure and where it leads."""
    return tag(
        "div",
        join((link(tag("b", cell(n)) + tag("span", name), url) for name, n, url in figures), ""),
        "tw-tiles",
    )


def diff(text: str, most: int = 2000) -> Markup:
    def line(text: str) -> Markup:
        header = text.startswith(("diff ", "+++", "---", "@@", "index ", "new file", "deleted file"))
        return tag(
            "span",
            text or " ",
            "tw-hunk" if header else {"+": "tw-added", "-": "tw-removed"}.get(text[:1], ""),
        )

    lines = text.rstrip("\n").split("\n")
    more = dim(f"… and {len(lines) - most:,} more lines") if len(lines) > most else None
    return tag("pre", join([*map(line, lines[:most]), more], ""), "tw-diff")
