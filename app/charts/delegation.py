"""The graph of who gave authority to whom."""

from collections.abc import Sequence

from ...reports.colours import NOBODY, colour_of
from ...schemas.authority import GraphEdge, GraphNode
from .figure import RED, Trace, draw, plain, short_name

LAPSED = ("expired", "used_up")
"""A grant that ran out is ordinary, and is not called broken."""
Point = tuple[float, float]


def is_broken(edge: GraphEdge) -> bool:
    return bool(edge.broken) and edge.state not in LAPSED


def _columns(nodes: Sequence[GraphNode], edges: Sequence[GraphEdge]) -> dict[int, list[str]]:
    """People at the left, and each agent one column past whoever first gave it anything."""
    depth = {node.id: 0 for node in nodes if node.kind not in ("agent", "anyone")}
    while waiting := [edge for edge in edges if edge.target not in depth]:
        reached = {edge.target: depth[edge.source] + 1 for edge in waiting if edge.source in depth}
        depth |= reached or {waiting[0].source: 1}  # a chain that begins at no person
    columns: dict[int, list[str]] = {}
    for node in nodes:
        columns.setdefault(depth.get(node.id, 1), []).append(node.id)
    return columns


def _arrow(edge: GraphEdge, start: Point, end: Point) -> list[Trace]:
    """Two annotations: the arrow, and its label."""
    (x0, y0), (x1, y1), broken = start, end, is_broken(edge)
    arrow = {
        "ax": x0, "ay": y0, "x": x1, "y": y1, "axref": "x", "ayref": "y", "standoff": 14, "startstandoff": 14,
        "text": "", "showarrow": start != end, "arrowhead": 2, "arrowwidth": 1.6,
        "arrowcolor": RED if broken else NOBODY,
    }  # fmt: skip
    label = edge.label[:40] + (" (to itself)" if start == end else "")
    if edge.broken:
        label = f"✕ {label}" if broken else f"{label} ({edge.state})"
    # Arrows that run both ways share a line, so one label goes above it and the other below.
    middle = {"x": (x0 + x1) / 2, "y": (y0 + y1) / 2, "yshift": 18 if end > start else -22}
    font = {"size": 12, **({"color": RED} if broken else {})}
    return [arrow, {**middle, "text": plain(label), "showarrow": False, "font": font}]


def delegation(nodes: Sequence[GraphNode], edges: Sequence[GraphEdge]) -> None:
    columns = _columns(nodes, edges)
    place = {id: (x, -(n + 1) / (len(ids) + 1)) for x, ids in columns.items() for n, id in enumerate(ids)}
    # One arrow for each pair, broken if any of its links is; the table below has them all.
    pairs = {(edge.source, edge.target): edge for edge in sorted(edges, key=is_broken)}
    notes = [note for (a, b), edge in pairs.items() for note in _arrow(edge, place[a], place[b])]
    trace = {
        "type": "scatter",
        "mode": "markers+text",
        "textposition": "top center",
        "hoverinfo": "skip",
        "cliponaxis": False,
        "x": [place[node.id][0] for node in nodes],
        "y": [place[node.id][1] for node in nodes],
        "text": [short_name(node.id) + ("" if node.kind == "agent" else f" ({node.kind})") for node in nodes],
        "marker": {
            "size": 22,
            "symbol": ["circle" if node.kind == "agent" else "square" for node in nodes],
            "color": [colour_of(node.id) if node.kind == "agent" else NOBODY for node in nodes],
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
