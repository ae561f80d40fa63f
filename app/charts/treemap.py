"""The map of a folder, in plain HTML, so that each part of it is a link."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from ...reports.colours import PALETTE
from ...schemas.territory import FolderMap, Tile
from .. import markup as m
from ..view import View
from .bars import swatch

Box = tuple[float, float, float, float]
"""Left, top, width and height."""
_WIDTH, _HEIGHT = 1200, 520
"""The shape that is laid out. The page scales it."""
_MOST_TILES = 80
_ROOM_FOR_MORE = 9000
"""A folder with less area than this is drawn whole."""
_NOBODY, _OTHERS = "#78828e", "#4f5864"
_OF_SHARE = {"agents": "#7c3aed", "reviewed": "#0f8a4f"}
_WORDS = {"agents": "by agents", "reviewed": "reviewed"}


def legend(found: FolderMap) -> Markup:
    if colour := _OF_SHARE.get(found.by):
        keys = [
            swatch(_NOBODY) + "none",
            swatch(colour) + f"all {_WORDS[found.by]}",
            f"here, {says(found, found.folder)}",
        ]
    else:
        keys = [swatch(colour) + name for name, colour in _colours(found).items()]
        keys += [swatch(_OTHERS) + "others"] * (len(found.folder.shares) > len(PALETTE))
        keys += [swatch(_NOBODY) + "nobody"] * (found.by == "live")
    collisions = (
        found.folder.collisions
        and m.tag("i", "", "tw-swatch tw-collides") + "⚠ an open dispute, or two parties in it now"
    )
    return m.tag("div", m.join((m.tag("span", key) for key in [*keys, collisions] if key), ""), "tw-legend")


def says(found: FolderMap, tile: Tile) -> str:
    if found.by in _WORDS:
        return f"{tile.shares.get(found.by, 0) / max(tile.lines, 1):.0%} {_WORDS[found.by]}"
    most = sorted(tile.shares, key=lambda name: -tile.shares[name])[:2]
    if found.by == "live":
        return ", ".join(most)
    return ", ".join(f"{name} {tile.shares[name] / tile.lines:.0%}" for name in most)


def _colours(found: FolderMap) -> dict[str, str]:
    """By rank in this folder, so that no colour stands for two."""
    return dict(zip(found.folder.shares, PALETTE, strict=False))


def treemap(view: View, found: FolderMap) -> Markup:
    colours = _colours(found)

    def fill(tile: Tile) -> str:
        if colour := _OF_SHARE.get(found.by):
            return f"color-mix(in srgb,{colour} {tile.shares.get(found.by, 0) / tile.lines:.0%},{_NOBODY})"
        return colours.get(max(tile.shares, key=tile.shares.__getitem__), _OTHERS) if tile.shares else _NOBODY

    def drawn(folder: Tile, width: float, height: float) -> Markup:
        tiles, parts = folder.tiles[:_MOST_TILES], []
        # Area by the root of the length, so that one huge file does not hide the rest.
        for tile, (x, y, w, h) in zip(
            tiles, _squarified([one.lines**0.5 for one in tiles], (0, 0, width, height)), strict=True
        ):
            place = f"left:{x / width:.3%};top:{y / height:.3%};width:{w / width:.3%};height:{h / height:.3%}"
            name, url = (
                tile.path.removeprefix(folder.path),
                view.here(path=tile.path, of=found.repo, page=None),
            )
            name = f"⚠ {name}" if tile.collisions and tile.files > 1 else name
            about = f"{tile.path}: {tile.lines:,} lines. {says(found, tile)}"
            if tile.tiles and w * h > _ROOM_FOR_MORE and h > 50:
                inside = m.tag("div", drawn(tile, w, h - 22))
                parts.append(
                    Markup('<section style="{}"><a href="{}" title="{}">{}</a>{}</section>').format(
                        place, url, about, name, inside
                    )
                )
            else:
                label = m.tag("b", name) + m.tag("span", says(found, tile)) if w > 44 and h > 20 else ""
                leaf = Markup('<a class="{}" style="{};background-color:{}" href="{}" title="{}">{}</a>')
                parts.append(
                    leaf.format(
                        "tw-collides" if tile.collisions and tile.files == 1 else "",
                        place,
                        fill(tile),
                        url,
                        about,
                        label,
                    )
                )
        return m.join(parts, "")

    return m.tag("div", drawn(found.folder, _WIDTH, _HEIGHT), "tw-map")


def _squarified(sizes: Sequence[float], box: Box) -> Iterator[Box]:
    """Boxes that fill a box, in rows that keep them near to square. The sizes come largest first."""
    x, y, width, height = box
    areas = [size * width * height / sum(sizes) for size in sizes]
    while areas:
        side, count = min(width, height), 1
        while count < len(areas) and _worst(areas[: count + 1], side) <= _worst(areas[:count], side):
            count += 1
        row, areas = areas[:count], areas[count:]
        depth, along = sum(row) / side, 0.0
        for area in row:
            yield (
                (x, y + along, depth, area / depth)
                if width >= height
                else (x + along, y, area / depth, depth)
            )
            along += area / depth
        x, y, width, height = (
            (x + depth, y, width - depth, height)
            if width >= height
            else (x, y + depth, width, height - depth)
        )


def _worst(row: list[float], side: float) -> float:
    """How far from square the least square box of a row is."""
    depth = sum(row) / side
    return max(max(area / depth**2, depth**2 / area) for area in row)
