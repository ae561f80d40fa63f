"""Charts over time or over rounds: lanes of marks, and lines."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from ...reports.colours import NOBODY, colour_of
from ...schemas.findings import Moment
from ...schemas.times import SECOND
from ..view import local, zone
from .figure import Trace, draw, plain, short_name

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star", "cross")
_DASHES = ("solid", "dash", "dot", "dashdot")


def _at(moment: int) -> datetime:
    return local(moment).replace(tzinfo=None)


def _time_axis() -> Trace:
    return {
        "type": "date",
        "title": {"text": f"Time ({datetime.now(zone()).tzname()})", "font": {"size": 12}},
        "showgrid": True,
    }


def _lanes(names: Iterable[str]) -> Trace:
    return {
        "type": "category",
        "categoryorder": "array",
        "categoryarray": list(dict.fromkeys(names))[::-1],
        "showgrid": True,
    }


def _dots(name: str, points: Sequence[tuple[int, str | None, str]], symbol: str, size: int = 11) -> Trace:
    """Each point is a time, the party whose lane it is in, and what to say of it."""
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "showlegend": False,
        "hoverinfo": "text+x",
        "x": [_at(at) for at, _, _ in points],
        "y": [short_name(party) for _, party, _ in points],
        "hovertext": [plain(text) for _, _, text in points],
        "marker": {
            "symbol": symbol,
            "size": size,
            "color": [colour_of(party) for _, party, _ in points],
            "line": {"width": 2 if symbol.endswith("open") else 0},
        },
    }


def _key(name: str, symbol: str) -> Trace:
    marker = {
        "symbol": symbol,
        "size": 10,
        "color": NOBODY,
        "line": {"width": 2 if symbol.endswith("open") else 0},
    }
    return {"type": "scatter", "mode": "markers", "name": name, "x": [None], "y": [None], "marker": marker}


def swim_lanes(key: str, moments: Sequence[Moment]) -> None:
    """Each party's steps where they are placed, joined to where they claimed to be if that differs."""
    placed = _dots("", [(one.at, one.party, one.what) for one in moments], "circle", 22)
    placed |= {
        "mode": "markers+text",
        "text": _step_numbers(moments),
        "textfont": {"color": "#fff", "size": 11},
    }
    apart = [(one, one.claimed) for one in moments if one.claimed and abs(one.claimed - one.at) > 2 * SECOND]
    gaps = {
        "type": "scatter",
        "mode": "lines",
        "showlegend": False,
        "hoverinfo": "skip",
        "line": {"dash": "dot", "color": NOBODY},
        "x": [x for one, claimed_at in apart for x in (_at(claimed_at), _at(one.at), None)],
        "y": [y for one, _ in apart for y in (short_name(one.party), short_name(one.party), None)],
    }
    claimed = _dots(
        "",
        [(claimed_at, one.party, f"Claimed time of: {one.what}") for one, claimed_at in apart],
        "diamond-open",
    )
    keys = (
        [_key("where it is placed", "circle"), _key("the time that it claimed", "diamond-open")]
        if apart
        else []
    )
    lanes = _lanes(short_name(one.party) for one in moments)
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


def _step_numbers(moments: Sequence[Moment]) -> list[str]:
    """Where one mark would hide the next, only the upper one has a number."""
    times = [_at(one.at) for one in moments]
    near = (max(times) - min(times)) / 60
    hidden = [
        any(
            other.party == one.party and abs(times[k] - times[n]) <= near
            for k, other in enumerate(moments)
            if k > n
        )
        for n, one in enumerate(moments)
    ]
    return ["" if covered else str(n) for n, covered in enumerate(hidden, 1)]


def lines(
    key: str,
    alt: str,
    series: Mapping[str, Sequence[tuple[Any, float]]],
    x: str,
    y: str,
    levels: Mapping[str, float | None] | None = None,
    y_range: tuple[float, float] | None = None,
) -> None:
    """One line a name, each with a dash of its own. `levels` are labelled horizontal rules. With no `x`, it is time."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines" if len(points) > 40 else "lines+markers",
            "name": short_name(name),
            "x": [at if x else _at(at) for at, _ in points],
            "y": [value for _, value in points],
            "line": {"color": colour_of(name), "dash": _DASHES[n % len(_DASHES)], "width": 1.8},
            "marker": {"symbol": _SYMBOLS[n % len(_SYMBOLS)], "size": 6},
        }
        for n, (name, points) in enumerate(series.items())
    ]
    ruled = {name: level for name, level in (levels or {}).items() if level is not None}
    # A label goes on the side of its rule that faces the data, or the edge of the chart would cut it.
    top = max((value for points in series.values() for _, value in points), default=0)
    rules = [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": level,
            "y1": level,
            "line": {"color": NOBODY, "dash": "dot", "width": 1.2},
            "label": {
                "text": plain(name),
                "textposition": "end",
                "yanchor": "top" if level >= top else "bottom",
                "font": {"size": 11},
            },
        }
        for name, level in ruled.items()
    ]
    axes = {
        "xaxis": {"title": {"text": x}} if x else _time_axis(),
        "yaxis": {"title": {"text": y}, "range": y_range},
    }
    draw(key, alt, traces, 300, shapes=rules, showlegend=True, **axes)
