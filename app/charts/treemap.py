"""The map of territory."""

from collections.abc import Sequence

from ...reports.colours import colour_of
from ..view import Row
from .figure import RED, draw, plain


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
        nobody = "several holders" if node["basis"] == "mixed" else "no holder on record"
        node["says"] = f"{node['holder']} ({node['basis']})" if node["holder"] else nobody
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
                "color": [RED if _marked(node) else "rgba(128,128,128,.45)" for node in each],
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
