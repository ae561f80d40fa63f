"""The console's HTML. Every value goes through `Markup.format`, which escapes it.

Agents' text is shown only through here. It never goes into a Streamlit label, heading or message,
since those read Markdown.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import streamlit as st
from markupsafe import Markup, escape

from ..reports.colours import colour_of
from ..reports.wording import command_spans
from ..schemas.times import iso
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
        "medium none stale exceeds_scope expired needs_review undecided denied down unresolved"
        " elevated following exploratory post-hoc trespass competing_claim swept_up"
    ),
    "good": (
        "independent prompt plan permission grant backed verified witnessed matched live ok truce passed pass resolved"
        " validated pre-registered observed active"
    ),
    "note": "self standing follow_up low operator allowed acknowledged declared",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_PAGE_OF = {
    "alert": "alerts",
    "dispute": "disputes",
    "claim": "authority",
    "request": "",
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
    return some([*map(code, texts)], most) or NOTHING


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


def tone_of(word: str) -> str:
    return _TONE_OF.get(word, "plain")


def badge(word: str | None, tone: str | None = None) -> Markup:
    return tag("span", words(word), f"tw-badge tw-{tone or tone_of(word)}") if word else NOTHING


def link(text: object, url: str, css: str = "") -> Markup:
    return Markup('<a class="{}" href="{}">{}</a>').format(css, url, text)


SIGN_OUT = Markup('<form method="post" action="/signout"><button class="tw-plain">Sign out</button></form>')


def agent(view: View, name: str | None) -> Markup:
    if not name:
        return dim("unknown")
    dot = Markup('<i style="background:{}"></i>{}').format(colour_of(name), name)
    return link(dot, view.url("search", q=name), "tw-agent")


def agents(view: View, names: Iterable[str | None]) -> Markup:
    return some([agent(view, name) for name in dict.fromkeys(names) if name], 8) or NOTHING


def when(moment: int | None, *, exact: bool = False) -> Markup:
    """To the minute, in the viewer's zone. Pointing at it shows the rest."""
    if moment is None:
        return NOTHING
    shown = local(moment)
    whole = f"{shown:%Y-%m-%d %H:%M:%S %Z}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        iso(moment), whole, whole if exact else whole[:16]
    )


def path(view: View, name: str, repo: str | None = None, text: str | None = None) -> Markup:
    """A file, or a folder if it ends with `/`. A pattern or an outside path is no link."""
    if name[:1] in "/~$" or re.search(r"[*?:]", name):
        return code(name)
    return link(code(text or name), view.url("territories", path=name, of=repo))


def commit(view: View, sha: str | None, repo: str | None = None) -> Markup:
    return link(code(sha[:8]), view.url("commits", rev=sha, of=repo)) if sha else NOTHING


def session(view: View, id: str | None, at: int | None = None) -> Markup:
    if not id:
        return NOTHING
    return link(code(id if len(id) < 20 else f"{id[:13]}…"), view.url("sessions", id=id, at=at and iso(at)))


class Titled(Protocol):
    @property
    def title(self) -> str | None: ...
    @property
    def session(self) -> str | None: ...


def titled(view: View, row: Titled, most: int, at: int | None = None) -> Markup:
    """A session by its title, or else by its id. With `at`, it opens at that moment."""
    if not (title := row.title):
        return session(view, row.session, at)
    return link(cut(title, most), view.url("sessions", id=row.session, at=at and iso(at)))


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
        # On a narrow screen each row is a card, in which a cell shows its own heading and an empty one is hidden.
        cells = ((name, cell(pick(row))) for name, pick in columns.items())
        td = Markup('<td data-label="{}" class="{}"><div>{}</div></td>')
        return tag(
            "tr", join((td.format(name, "tw-none" * (value == NOTHING), value) for name, value in cells), "")
        )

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


def folded(summary: object, content: object, *, opened: bool = False, key: object = None) -> Markup:
    """With a `key`, it stays open when the page is drawn again."""
    attributes = Markup(" open" * opened) + (Markup(' data-keep="fold {}"').format(key) if key else "")
    return Markup("<details{}><summary>{}</summary>{}</details>").format(attributes, summary, content)


def long_text(text: str, most: int, key: object) -> Markup:
    """Its start, which unfolds to all of it."""
    if len(text) <= most:
        return tag("div", text, "tw-text")
    return tag(
        "div", folded(f"{' '.join(text[:most].split())}…", tag("div", text, "tw-text"), key=key), "tw-more"
    )


def some(parts: Sequence[object], most: int, between: str = " ") -> Markup:
    """The first of a list. The rest unfold."""
    rest = (
        folded(dim(f"and {len(parts) - most:,} more"), join(parts[most:], between)) if parts[most:] else None
    )
    return join([join(parts[:most], between), rest])


def left_out(shown: int, total: int, noun: str) -> Markup:
    return (
        paragraph(f"These are {shown:,} of {total:,} {noun}.", "tw-dim tw-small")
        if total > shown
        else Markup()
    )


def meta(*details: object) -> Markup:
    """Small print."""
    return tag("div", join((one for one in details if one != NOTHING), " · "), "tw-meta")


def item(lead: object, text: object, url: str, *details: object) -> Markup:
    """One line of a list: a badge, a sentence that is the link, and small print under it."""
    body = link(sentence(text), url, "tw-sentence") + meta(*details)
    return tag("li", tag("div", lead, "tw-lead") + tag("div", body))


def items(lines: Iterable[Markup]) -> Markup:
    return tag("ol", join(lines, ""), "tw-items")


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
