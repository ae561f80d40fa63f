"""One box for whatever people paste."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from ...schemas.times import iso
from ...schemas.wording import search_terms
from ...service import api
from ...service.ops.search import Passage
from .. import controls, parts
from .. import markup as m
from ..view import View, asked, asked_number
from . import commits, sessions, territories

_EACH = 8
_MOST = 200


def page(view: View) -> None:
    wanted = (asked("q") or "").strip()[:2000]
    parts.title(view, "Search")
    if not wanted:
        m.show(
            m.empty("Paste a commit, a pull request, a path, a session, a name or words into the box above.")
        )
        return
    view, most = controls.narrowed(view, "since", "repo"), min(asked_number("most", _EACH), _MOST)
    found = view.rows(api.SEARCH, q=wanted, limit=most + 1, after=parts.searched_after(view))
    line = re.search(r":(\d+)(?::\d+)?$", wanted)
    sections = {
        "Commits": (found.commits, lambda rows: commits.listing(view, rows)),
        "Files and folders": (
            found.paths,
            lambda rows: m.join(
                m.tag(
                    "div",
                    m.link(
                        m.code(one.path),
                        view.url("territories", path=one.path, of=one.repo, line=line and line[1]),
                    ),
                )
                for one in rows
            ),
        ),
        "Held by": (found.holders, lambda rows: territories.holdings(view, rows)),
        "Sessions": (found.sessions, lambda rows: sessions.tree(view, rows)),
        "Prompts": (found.prompts, lambda rows: _passages(view, rows, wanted)),
        "Commands": (found.commands, lambda rows: _passages(view, rows, wanted)),
        "Findings": (found.findings, lambda rows: parts.mixed_findings(view, rows)),
        "Replies, messages and commits": (found.others, lambda rows: _passages(view, rows, wanted)),
    }
    more = (
        m.link("Show more", view.here(most=min(5 * most, _MOST)), "tw-small")
        if most < _MOST
        else m.dim("There are more; add a word.")
    )
    shown = [
        m.heading(name) + draw(rows[:most]) + (more if rows[most:] else "")
        for name, (rows, draw) in sections.items()
        if rows
    ]
    log = m.link("Look for these words in every kind of event", view.url("log", words=wanted), "tw-small")
    m.show(
        *(m.notice(note, "warn") for note in found.notes),
        *(shown or [m.empty(view.why_empty("Nothing on record matches that."))]),
        m.paragraph(log),
    )


def _passages(view: View, rows: Sequence[Passage], wanted: str) -> Markup:
    terms = re.compile(f"({'|'.join(map(re.escape, search_terms(wanted)))})", re.IGNORECASE)

    def line(row: Passage) -> Markup:
        text = m.join(
            (m.tag("mark", part) if n % 2 else part for n, part in enumerate(terms.split(row.text))), ""
        )
        if row.commit:
            url = view.url("commits", rev=row.commit, of=row.repo)
        else:
            url = (
                view.url("sessions", id=row.session, at=iso(row.at))
                if row.session
                else view.url("log", seq=row.seq)
            )
        who = row.person or (row.agent and m.agent(view, row.agent))
        about = m.meta(row.what, who, row.title and m.cut(row.title, 70), m.when(row.at))
        return m.tag(
            "div",
            m.link(m.code(text) if row.what == "command" else text, url, "tw-sentence") + about,
            "tw-entry",
        )

    return m.join(map(line, rows), "")
