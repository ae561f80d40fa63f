"""The log of events."""

import streamlit as st

from ...schemas.events import KINDS, OWN_KINDS
from ...service import api
from .. import controls, parts
from .. import markup as m
from ..controls import Choice
from ..view import View, asked


def page(view: View) -> None:
    if seqs := [int(seq) for seq in st.query_params.get_all("seq") if seq.isdecimal()][:200]:
        _chosen(view, seqs)
        return
    parts.title(view, "Log", "Every event as it was sealed, the newest first. Open a row to see all of it.")
    view = controls.narrowed(
        view,
        *controls.USUAL,
        kind=Choice.of("Kind", "All kinds but heartbeats", [*KINDS, *OWN_KINDS]),
        more=[controls.text_filter("words", "Words", "Words, in any order")],
    )
    kind, words = asked("kind"), asked("words")
    which = {
        "kind": kind,
        "not_kind": None if kind else "coverage",
        "words": words,
        "after": words and parts.searched_after(view),
    }
    parts.paged(
        view,
        api.EVENTS,
        lambda rows: parts.event_table(view, rows),
        "No event matches.",
        size=50,
        newest_first=True,
        **which,
    )


def _chosen(view: View, seqs: list[int]) -> None:
    parts.title(
        view,
        f"Event {seqs[0]}" if len(seqs) == 1 else f"{len(seqs)} events",
        back=("The whole log", view.url("log")),
    )
    if not (events := view.get(api.EVIDENCE, seq=seqs)):
        m.show(m.empty("The log holds no event of that number."))
        return
    proof = controls.download(
        "Download its proof", view.download(api.PROOF, f"{seqs[0]}.tlog-proof", seq=seqs[0])
    )
    m.show(
        parts.event_table(view, events, opened=len(events) == 1),
        m.tag("div", proof, "tw-pager") if len(seqs) == 1 else None,
    )
