"""The console's charts. Plotly reads a little HTML in its text, so every label goes through `plain`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from html import escape
from textwrap import wrap
from typing import Any

import streamlit as st

from ..reports.colours import NOBODY, SEVERITY, colour_of
from .view import Row, local, zone

Trace = dict[str, Any]
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star", "cross")
_DASHES = ("solid", "dash", "dot", "dashdot")
LAPSED = ("expired", "used_up")
_RED = SEVERITY["critical"]


def plain(text: object, width: int = 70) -> str:
    lines = wrap("".join(c if c.isprintable() else " " for c in str(text)[:400]), width) or [""]
    return "<br>".join(
        escape(line, quote=False).replace("%{", "%&#123;").replace("$", "&#36;") for line in lines
    )


def _name(name: str | None) -> str:
    return plain((name or "unknown")[:28])


def _at(moment: str) -> datetime:
    return local(moment).replace(tzinfo=None)


def _time_axis() -> Trace:
    return {
        "type": "date",
        "title": {"text": f"Time ({datetime.now(zone()).tzname()})", "font": {"size": 12}},
        "showgrid": True,
    }


def draw(key: str, alt: str, traces: Sequence[Trace], height: int, **layout: Any) -> None:
    # `uirevision` keeps a zoom, or a place in the treemap, through a refresh.
    common = {
        "height": height,
        "margin": {"l": 0, "r": 8, "t": 26, "b": 0},
        "uirevision": key,
        "hoverlabel": {"align": "left"},
    }
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    figure = {"data": list(traces), "layout": {**common, "legend": legend, **layout}}
    st.plotly_chart(figure, key=key, alt=alt, config={"displayModeBar": False})


def _lanes(names: Iterable[str]) -> Trace:
    return {
        "type": "category",
        "categoryorder": "array",
        "categoryarray": list(dict.fromkeys(names))[::-1],
        "showgrid": True,
    }


def _dots(name: str, points: Sequence[tuple[str, str | None, str]], symbol: str, size: int = 11) -> Trace:
    """Each point is a time, the party whose lane it is in, and what to say of it."""
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "showlegend": False,
        "hoverinfo": "text+x",
        "x": [_at(at) for at, _, _ in points],
        "y": [_name(party) for _, party, _ in points],
        "hovertext": [plain(text) for _, _, text in points],
        "marker": {
            "symbol": symbol,
            "size": size,
            "color": [colour_of(party) for _, party, _ in points],
            "line": {"width": 2 * symbol.endswith("open")},
        },
    }


def _key(name: str, symbol: str) -> Trace:
    marker = {"symbol": symbol, "size": 10, "color": NOBODY, "line": {"width": 2 * symbol.endswith("open")}}
    return {"type": "scatter", "mode": "markers", "name": name, "x": [None], "y": [None], "marker": marker}


def findings_over_time(findings: Sequence[Row], most_lanes: int = 10) -> None:
    def party(row: Row) -> str | None:
        return row.get("agent") or row.get("actor") or next(iter(row["parties"]), None)

    lanes = list(dict.fromkeys(map(party, findings)))[:most_lanes]
    traces = []
    for type, symbol in (("alert", "triangle-up"), ("dispute", "square"), ("claim", "circle")):
        points = [
            (row["at"], party(row), row["summary"])
            for row in findings
            if row["type"] == type and party(row) in lanes
        ]
        traces += [_dots(type, points, symbol), _key(f"{type}s", symbol)]
    layout = {"xaxis": _time_axis(), "yaxis": _lanes(sorted(map(_name, lanes))), "showlegend": True}
    draw(
        "findings",
        "Alerts, disputes and claims of each agent over time",
        traces,
        95 + 27 * len(lanes),
        **layout,
    )


def swim_lanes(key: str, moments: Sequence[Row]) -> None:
    """Each party's steps where they are placed, joined to where they claimed to be if that differs."""
    placed = _dots("", [(one["at"], one["party"], one["what"]) for one in moments], "circle", 22)
    placed |= {
        "mode": "markers+text",
        "text": _step_numbers(moments),
        "textfont": {"color": "#fff", "size": 11},
    }
    apart = [
        one
        for one in moments
        if one.get("claimed") and abs((_at(one["claimed"]) - _at(one["at"])).total_seconds()) > 2
    ]
    gaps = {
        "type": "scatter",
        "mode": "lines",
        "showlegend": False,
        "hoverinfo": "skip",
        "line": {"dash": "dot", "color": NOBODY},
        "x": [x for one in apart for x in (_at(one["claimed"]), _at(one["at"]), None)],
        "y": [y for one in apart for y in (_name(one["party"]), _name(one["party"]), None)],
    }
    claimed = _dots(
        "",
        [(one["claimed"], one["party"], f"Claimed time of: {one['what']}") for one in apart],
        "diamond-open",
    )
    keys = (
        [_key("where it is placed", "circle"), _key("the time that it claimed", "diamond-open")]
        if apart
        else []
    )
    lanes = _lanes(_name(one["party"]) for one in moments)
    height = 110 + 44 * len(lanes["categoryarray"])
    lanes["range"] = [-0.6, len(lanes["categoryarray"]) - 0.4]
    draw(
        key,
        "Each party's steps over time",
        [gaps, claimed, placed, *keys],
        height,
        xaxis=_time_axis(),
        yaxis=lanes,
        showlegend=bool(apart),
    )


def _step_numbers(moments: Sequence[Row]) -> list[str]:
    """Where one mark would hide the next, only the upper one has a number."""
    times = [_at(one["at"]) for one in moments]
    near = (max(times) - min(times)) / 60
    hidden = [
        any(
            other["party"] == one["party"] and abs(times[k] - times[n]) <= near
            for k, other in enumerate(moments)
            if k > n
        )
        for n, one in enumerate(moments)
    ]
    return ["" if covered else str(n) for n, covered in enumerate(hidden, 1)]


def treemap(plots: Sequence[Row]) -> None:
    """Area by the root of a file's length, so that one huge file does not hide the rest."""
    nodes: dict[str, Row] = {}
    for plot in plots:
        parts = [plot["repo"] or "repository", *plot["path"].strip("/").split("/")]
        for depth in range(1, len(parts) + 1):
            node = nodes.setdefault(
                "/".join(parts[:depth]),
                {"name": parts[depth - 1], "parent": "/".join(parts[: depth - 1]), "plots": []},
            )
            node["plots"].append(plot)
        nodes["/".join(parts)]["area"] = max(plot["size"], 4) ** 0.5
    for node in nodes.values():
        holders = {(plot["holder"], plot["basis"]) for plot in node["plots"]}
        node["holder"], node["basis"] = holders.pop() if len(holders) == 1 else (None, "mixed")
        node["contested"] = any(plot["contested"] for plot in node["plots"])
        node["says"] = (
            f"{node['holder']} ({node['basis']})"
            if node["holder"]
            else "several holders"
            if node["basis"]
            else "no holder"
        )
    each = list(nodes.values())
    trace = {
        "type": "treemap",
        "ids": list(nodes),
        "parents": [node["parent"] for node in each],
        "maxdepth": 4,
        "labels": [("⚠ " if node["contested"] else "") + plain(node["name"]) for node in each],
        "values": [node.get("area", 0) for node in each],
        "text": [plain(node["holder"] or "") for node in each],
        "textinfo": "label+text",
        "hoverinfo": "text",
        "hovertext": [
            f"{plain(path)}<br>{plain(node['says'])}{'<br>contested' * node['contested']}"
            for path, node in nodes.items()
        ],
        "marker": {
            "colors": [_fill(node) for node in each],
            "cornerradius": 3,
            "pad": {"t": 22, "l": 4, "r": 4, "b": 4},
            "line": {
                "color": [_RED if _marked(node) else "rgba(128,128,128,.45)" for node in each],
                "width": [3 if _marked(node) else 0.5 for node in each],
            },
            "pattern": {
                "shape": ["/" if _marked(node) else "" for node in each],
                "fillmode": "overlay",
                "solidity": 0.12,
                "fgopacity": 0.35,
            },
        },
        "textfont": {"color": "#fff", "size": 13},
    }
    draw("treemap", "The repository's files, coloured and labelled by holder", [trace], 500)


def _marked(node: Row) -> bool:
    return node["contested"] and "area" in node


def _fill(node: Row) -> str:
    if "area" not in node:
        return "#3d4752"
    return colour_of(node["holder"]) if node["holder"] else "#66717d"


def lines(
    key: str,
    alt: str,
    series: Mapping[str, Sequence[tuple[Any, float]]],
    x: str,
    y: str,
    levels: Mapping[str, float | None] | None = None,
) -> None:
    """One line a name, each with a dash of its own. `levels` are labelled horizontal rules. With no `x`, it is time."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines" if len(points) > 40 else "lines+markers",
            "name": _name(name),
            "x": [at if x else _at(at) for at, _ in points],
            "y": [value for _, value in points],
            "line": {"color": colour_of(name), "dash": _DASHES[n % len(_DASHES)], "width": 1.8},
            "marker": {"symbol": _SYMBOLS[n % len(_SYMBOLS)], "size": 6},
        }
        for n, (name, points) in enumerate(series.items())
    ]
    rules = [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": level,
            "y1": level,
            "line": {"color": NOBODY, "dash": "dot", "width": 1.2},
            "label": {"text": plain(name), "textposition": "end", "font": {"size": 11}},
        }
        for name, level in (levels or {}).items()
        if level is not None
    ]
    axes = {"xaxis": {"title": {"text": x}} if x else _time_axis(), "yaxis": {"title": {"text": y}}}
    draw(key, alt, traces, 300, shapes=rules, showlegend=True, **axes)


def _is_broken(edge: Row) -> bool:
    return bool(edge["broken"]) and edge["state"] not in LAPSED


def delegation(nodes: Sequence[Row], edges: Sequence[Row]) -> None:
    """People at the left, and each agent one column past whoever first gave it anything."""
    depth = {node["id"]: 0 for node in nodes if node["kind"] != "agent" and node["kind"] != "anyone"}
    for _ in nodes:
        depth |= {
            edge["target"]: depth[edge["source"]] + 1
            for edge in edges
            if edge["source"] in depth and edge["target"] not in depth
        }
        rootless = [edge["source"] for edge in edges if edge["source"] not in depth]
        if rootless and not any(edge["source"] in depth and edge["target"] not in depth for edge in edges):
            depth[rootless[0]] = 1
    columns: dict[int, list[str]] = {}
    for node in nodes:
        columns.setdefault(depth.get(node["id"], 1), []).append(node["id"])
    place = {id: (x, -(n + 1) / (len(ids) + 1)) for x, ids in columns.items() for n, id in enumerate(ids)}
    # One arrow for each pair, broken if any of its links is; the table below has them all.
    pairs = {(edge["source"], edge["target"]): edge for edge in sorted(edges, key=_is_broken)}
    notes = []
    for (source, target), edge in pairs.items():
        (x0, y0), (x1, y1), colour = place[source], place[target], _RED if _is_broken(edge) else NOBODY
        ends = {
            "ax": x0,
            "ay": y0,
            "x": x1,
            "y": y1,
            "axref": "x",
            "ayref": "y",
            "standoff": 14,
            "startstandoff": 14,
        }
        notes.append(
            {
                **ends,
                "text": "",
                "showarrow": source != target,
                "arrowhead": 2,
                "arrowwidth": 1.6,
                "arrowcolor": colour,
            }
        )
        label = (
            f"✕ {edge['label'][:40]}"
            if _is_broken(edge)
            else edge["label"][:40] + f" ({edge['state']})" * bool(edge["broken"])
        )
        # Arrows that run both ways share a line, so one label goes above it and the other below.
        middle = {"x": (x0 + x1) / 2, "y": (y0 + y1) / 2, "yshift": 18 if (x1, y1) > (x0, y0) else -22}
        font = {"size": 12, **({"color": _RED} if _is_broken(edge) else {})}
        notes.append({**middle, "text": plain(label), "showarrow": False, "font": font})
    trace = {
        "type": "scatter",
        "mode": "markers+text",
        "textposition": "top center",
        "hoverinfo": "skip",
        "cliponaxis": False,
        "x": [place[node["id"]][0] for node in nodes],
        "y": [place[node["id"]][1] for node in nodes],
        "text": [
            _name(node["id"]) + ("" if node["kind"] == "agent" else f" ({node['kind']})") for node in nodes
        ],
        "marker": {
            "size": 22,
            "symbol": ["circle" if node["kind"] == "agent" else "square" for node in nodes],
            "color": [colour_of(node["id"]) if node["kind"] == "agent" else NOBODY for node in nodes],
        },
    }
    axes = {
        "xaxis": {"visible": False, "range": [min(columns) - 0.3, max(columns) + 0.4]},
        "yaxis": {"visible": False, "range": [-1, 0]},
    }
    height = min(900, 120 + 100 * max(map(len, columns.values())))
    draw(
        "delegation",
        "Who gave authority to whom, with broken links marked",
        [trace],
        height,
        annotations=notes,
        showlegend=False,
        **axes,
    )
