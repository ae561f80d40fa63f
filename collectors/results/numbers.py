"""Numbers as spreadsheets write them in any locale. What could be read two ways is refused."""

import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

_UNIT = r"(?:[A-Z]{0,2}[$€£¥₹₩]|(?!NAN|INF)[A-Z]{3}|kr\.?|zł)"
_DRESSED = re.compile(rf"(-?)\s*{_UNIT}?\s*(.*?)\s*{_UNIT}?", re.IGNORECASE)
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SHAPES = {
    point: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}})(\{point}\d*)?([eE][-+]?\d{{1,2}})?"
    )
    for point, group in (".,", ",.")
}
_LONGEST = 40


class Ambiguous(ValueError):
    """The mark in a number may be a decimal point or may group thousands."""


def _bare(cell: str) -> str:
    if len(cell) > _LONGEST:
        return ""
    text = normalize("NFKC", cell).strip().lstrip("'=").strip('"').replace("−", "-")
    dressed = _DRESSED.fullmatch(text)
    return _GROUPING.sub("", dressed[1] + dressed[2]) if dressed else text


def _points(text: str) -> list[str]:
    """The decimal marks under which the text is a number."""
    return [
        point for point, shape in _SHAPES.items() if shape.fullmatch(text) and re.match(r"\D?\D?\d", text)
    ]


def decimal_mark(cells: Iterable[str], usual: str | None) -> str | None:
    """The mark that the numbers which can be read only one way agree on. With none such, the usual one."""
    seen = {points[0] for cell in set(cells) if len(points := _points(_bare(cell))) == 1}
    if seen:
        return seen.pop() if len(seen) == 1 else None
    return usual


@lru_cache(maxsize=4096)
def read_number(cell: str, mark: str | None) -> float:
    text = _bare(cell)
    points = _points(text)
    if not points:
        raise ValueError(f"{cell.strip()[:_LONGEST]!r} is not a number")
    point = points[0]
    if _EITHER_WAY.fullmatch(text):
        if mark is None:
            raise Ambiguous(cell.strip())
        point = mark
    return float(text.replace("," if point == "." else ".", "").replace(",", "."))
