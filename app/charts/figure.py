"""Drawing a Plotly figure. Plotly reads a little HTML in its text, so every label goes through `plain`."""

from collections.abc import Sequence
from html import escape
from textwrap import wrap
from typing import Any

import streamlit as st

from ...reports.colours import SEVERITY

Trace = dict[str, Any]
RED = SEVERITY["critical"]


def plain(text: object, width: int = 70) -> str:
    lines = wrap("".join(c if c.isprintable() else " " for c in str(text)[:400]), width) or [""]
    return "<br>".join(
        escape(line, quote=False).replace("%{", "%&#123;").replace("$", "&#36;") for line in lines
    )


def short_name(name: str | None) -> str:
    return plain((name or "unknown")[:28])


def draw(key: str, alt: str, traces: Sequence[Trace], height: int, **layout: Any) -> None:
    # `uirevision` keeps a zoom through a refresh.
    common = {
        "height": height,
        "margin": {"l": 0, "r": 8, "t": 26, "b": 0},
        "uirevision": key,
        "hoverlabel": {"align": "left"},
    }
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    figure = {"data": list(traces), "layout": {**common, "legend": legend, **layout}}
    st.plotly_chart(figure, key=key, alt=alt, config={"displayModeBar": False})
