"""The map of territory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...reports.colours import colour_of
from ...schemas.territory import Plot
from .figure import RED, draw, plain


@dataclass
class _Node:
    """A file or a folder, with the plots under it."""

    name: str
    parent: str
    plots: list[Plot] = field(default_factory=list)
    area: float = 0
    """A folder has none of its own."""

    @property
    def contested(self) -> bool:
        return any(plot.contested for plot in self.plots)

    @property
    def is_mixed(self) -> bool:
        return len({(plot.holder, plot.basis) for plot in self.plots}) > 1

    @property
    def holder(self) -> str | None:
        return None if self.is_mixed else self.plots[0].holder

    @property
    def says(self) -> str:
        if self.holder:
            return f"{self.holder} ({self.plots[0].basis})"
        return "several holders" if self.is_mixed else "no holder on record"


def treemap(plots: Sequence[Plot]) -> None:
    """Area by the root of a file's length, so that one huge file does not hide the rest."""
    nodes: dict[str, _Node] = {}
    for plot in plots:
        parts = [plot.repo or "repository", *plot.path.strip("/").split("/")]
        for depth in range(1, len(parts) + 1):
            node = nodes.setdefault(
                "/".join(parts[:depth]), _Node(parts[depth - 1], "/".join(parts[: depth - 1]))
            )
            node.plots.append(plot)
        nodes["/".join(parts)].area = max(plot.size, 4) ** 0.5
    each = list(nodes.values())
    trace = {
        "type": "treemap",
        "ids": list(nodes),
        "parents": [node.parent for node in each],
        "maxdepth": 4,
        "labels": [("⚠ " if node.contested else "") + plain(node.name) for node in each],
        "values": [node.area for node in each],
        "text": [plain(node.holder or "") for node in each],
        "textinfo": "label+text",
        "hoverinfo": "text",
        "hovertext": [_hover_text(path, node) for path, node in nodes.items()],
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


def _hover_text(path: str, node: _Node) -> str:
    text = f"{plain(path)}<br>{plain(node.says)}"
    return f"{text}<br>contested" if node.contested else text


def _marked(node: _Node) -> bool:
    return node.contested and node.area > 0


def _fill(node: _Node) -> str:
    if not node.area:
        return "#3d4752"
    return colour_of(node.holder) if node.holder else "#66717d"
