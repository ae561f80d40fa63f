"""The audit log."""

import streamlit as st

from ...schemas.events import KINDS, OWN_KINDS
from ...service import api
from .. import markup as m
from .. import parts
from ..view import View


def page(view: View) -> None:
    if seqs := [int(seq) for seq in st.query_params.get_all("seq") if seq.isdecimal()][:200]:
        _chosen(view, seqs)
        return
    parts.title(
        view, "Audit log", "Every event as it was sealed, the newest first. Open a row to see all of it."
    )
    with st.container(horizontal=True):
        kinds = st.multiselect(
            "Kinds",
            [*KINDS, *OWN_KINDS],
            placeholder="All kinds but heartbeats",
            label_visibility="collapsed",
        )
        words = st.text_input("Words", placeholder="Text that the event holds", label_visibility="collapsed")
    which = {"kind": kinds, "not_kind": [] if kinds else ["coverage"], "words": words.strip() or None}
    parts.latest_events(view, "No event matches.", 50, **which)


def _chosen(view: View, seqs: list[int]) -> None:
    parts.title(
        view,
        f"Event {seqs[0]}" if len(seqs) == 1 else f"{len(seqs)} events",
        back=("The whole log", view.url("log")),
    )
    events = view.get(api.EVIDENCE, seq=seqs)
    m.show(
        parts.event_table(view, events, opened=len(events) == 1)
        if events
        else m.empty("The log holds no event of that number.")
    )
    if len(events) == 1:
        st.download_button(
            "Download its proof",
            lambda: view.get(api.PROOF, seq=events[0]["seq"]).proof,
            f"{events[0]['seq']}.tlog-proof",
            on_click="ignore",
            type="tertiary",
            icon=":material/verified:",
        )
