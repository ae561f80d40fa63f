"""One box for a commit, a path, a session, an agent, an id or words."""

from contextlib import suppress

from markupsafe import Markup

from ...schemas.commits import CommitRow
from ...schemas.errors import TurfwatchError
from ...service import api
from .. import markup as m
from .. import parts
from ..view import View, asked
from . import commits, sessions, territories

_EACH = 10


def page(view: View) -> None:
    wanted = (asked("q") or "").strip()[:500]
    parts.title(view, "Search")
    if not wanted:
        m.show(m.empty("Type a commit, a path, a session, an agent or words in the box at the left."))
        return
    m.show(m.paragraph(m.join(["For", m.code(wanted)])))
    one_word = len(wanted.split()) == 1
    its_sessions = view.rows(api.SESSIONS, agent=wanted, newest_first=True, limit=_EACH)
    its_commits = view.rows(api.COMMITS, agent=wanted, limit=_EACH)
    is_agent = bool(its_sessions or its_commits) or wanted in view.get(api.AGENTS, limit=5000)
    if one_word and not is_agent:
        its_commits = _commit(view, wanted) or view.rows(api.COMMITS, path=wanted, limit=_EACH)
    about = {"agent": wanted} if is_agent else {"words": wanted}
    findings = view.rows(api.FINDINGS, **about, limit=_EACH)
    held = []
    if is_agent:
        # What it is inferred to hold takes a survey of every file, which the Territories page does.
        held = view.rows(api.TERRITORY, since=None, limit=_EACH, agent=wanted, basis="declared")
    elif one_word and any(mark in wanted for mark in "/.:"):
        held = view.rows(api.TERRITORY, since=None, limit=_EACH, path=wanted)
    sections: dict[str, Markup | None] = {
        "Commits": commits.listing(view, its_commits) if its_commits else None,
        "Findings": parts.mixed_findings(view, findings) if findings else None,
        "Sessions": sessions.tree(view, its_sessions) if its_sessions else None,
        "Claimed territory" if is_agent else "Territory": territories.holdings(view, held) if held else None,
    }
    m.show(*(m.heading(name) + found for name, found in sections.items() if found), m.heading("Events"))
    parts.latest_events(view, "No event holds that.", 15, **about)


def _commit(view: View, revision: str) -> list[CommitRow]:
    with suppress(TurfwatchError):
        return [view.get(api.LOOKUP, rev=revision, repo=view.filters.get("repo"))]
    return []
