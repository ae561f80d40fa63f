"""A rule's advice on a page. Where it gives a command in brackets, the page gives a link."""

import re
from collections.abc import Iterator

from markupsafe import Markup

from ..schemas.times import iso
from . import markup as m
from .view import View

_COMMAND = re.compile(r" \(`turfwatch ([^`]+)`\)")


def advice(
    view: View,
    step: str,
    *,
    id: str | None,
    agent: str | None,
    session: str | None,
    commit: str | None,
    at: int,
) -> Markup:
    def links(command: str) -> Iterator[Markup]:
        first, second = [*command.split(), ""][:2]
        match first, second:
            case "sessions" | "calls", _ if session:
                yield m.link("open the session", view.url("sessions", id=session, at=iso(at)))
            case "calls", _:
                yield m.link("open the log", view.url("log", agent=agent, kind="tool_call"))
            case "recover" | "disputes", "ID" | "show" if (id or "").startswith("dispute"):
                yield m.link("open the dispute", view.url("disputes", id=id))
            case "disputes", _:
                yield m.link("open disputes", view.url("disputes", agent=agent))
            case "lookup", _ if commit:
                yield m.link("open the commit", view.url("commits", rev=commit))
            case "commits", _:
                yield m.link("open commits", view.url("commits", agent=agent))
            case "doctor", _:
                yield m.link("open coverage", view.url("coverage", tab="hooks"))
            case "unfreeze", _:
                yield m.link("open freezes", view.url("alerts", tab="freezes"))
            case "authority", tab:
                tab = "grants" if tab == "grant" else tab
                yield m.link(f"open {tab}", view.url("authority", tab=tab, agent=agent))
            case "fleet" | "probe", name:
                tab = {"episodes": "wars", "scores": "probe"}.get(name, name)
                yield m.link(f"open {tab}", view.url("fleet", tab=tab))

    # With no link, the command is for something that the page itself shows or has a button for.
    parts = _COMMAND.split(step)
    return m.join(
        (
            m.join((Markup(" ({})").format(link) for link in links(part)), "") if n % 2 else m.sentence(part)
            for n, part in enumerate(parts)
        ),
        "",
    )
