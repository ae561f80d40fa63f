"""The tree of sessions."""

from collections.abc import Sequence

from markupsafe import Markup

from ...schemas.wording import counted, dollars
from ...service import api
from ...service.ops.sessions import Session, SessionInTree
from .. import controls, parts
from .. import markup as m
from ..controls import Choice
from ..view import FILTERS, View, asked, asked_number
from . import story, usage


def page(view: View) -> None:
    if id := asked("id"):
        story.page(view, view.get(api.SESSION, session=id))
        return
    parts.title(view, "Sessions", "Every session on record, with its subagents and teammates under it.")
    parts.tabs(view, {"list": ("Sessions", _list), "usage": ("Usage", usage.tab)})


def _list(view: View) -> None:
    view = controls.narrowed(view, *FILTERS, live=Choice("State", "Live or not", {"yes": "Only live"}))
    live = bool(asked("live"))
    empty = "No session is on record. `turfwatch init` connects your agents."
    if live:
        empty = "No session is at work now."
    page = asked_number("page", 1)
    # A page is of whole families, so its rows are not counted as other lists' are.
    rows = view.rows(
        api.SESSIONS_TREE, live=live, limit=parts.PAGE, offset=(page - 1) * parts.PAGE, tops=True
    )
    more = view.rows(api.SESSIONS_TREE, live=live, limit=1, offset=page * parts.PAGE, tops=True)
    export = controls.download(
        "Export CSV", view.download(api.SESSIONS, "sessions.csv", live=live, **view.applied)
    )
    count = sum(not row.depth for row in rows) + len(more[:1])
    m.show(
        tree(view, rows) if rows else m.empty(view.why_empty(empty)),
        parts.pager(view, page, parts.PAGE, count, export if rows else None),
    )


def tree(view: View, rows: Sequence[Session]) -> Markup:
    """Each session's subagents are folded under it."""
    under: dict[str, list[Session]] = {}
    tops: list[Session] = []
    for row in rows:
        if tops and isinstance(row, SessionInTree) and row.depth:
            under.setdefault(tops[-1].session, []).append(row)
        else:
            tops.append(row)

    def named(row: Session) -> Markup:
        own = under.get(row.session, [])
        lines = m.join(
            (
                m.tag(
                    "div",
                    m.join([m.titled(view, one, 80), m.dim(one.agent if one.agent != row.agent else "")]),
                )
                for one in own
            ),
            "",
        )
        return m.join(
            [
                m.titled(view, row, 100),
                (
                    own
                    and m.tag(
                        "div", m.folded(counted(len(own), "subagent"), lines, key=row.session), "tw-meta"
                    )
                )
                or None,
            ]
        )

    def cost(row: Session) -> str | None:
        family = [one for one in (row, *under.get(row.session, ())) if one.tokens]
        return (
            dollars(sum(one.cost or 0 for one in family))
            if family and all(one.cost is not None for one in family)
            else None
        )

    columns: m.Columns[Session] = {
        "Session": named,
        "Person": lambda row: row.person,
        "Agent": lambda row: m.join(
            [m.agent(view, row.agent), m.badge("live") if row.state == "live" else None]
        ),
        "Model": lambda row: row.model and m.tag("span", row.model[:40], "tw-seq"),
        "Calls": lambda row: row.calls + sum(one.calls for one in under.get(row.session, ())),
        "Cost": cost,
        "Last seen": lambda row: m.when(row.last_at),
    }
    return m.table(tops, columns)
