"""Small charts in plain HTML: actions by basis over time, and when sessions were at work."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from markupsafe import Markup

from ...schemas.times import MINUTE
from ...schemas.wording import counted
from ...service.ops.actions import BasisCount
from ...service.ops.story import Lane
from .. import markup as m
from ..view import View

BASES = {
    "prompt": "asked", "plan": "in the plan", "permission": "allowed", "grant": "granted", "standing": "standing rule",
    "follow_up": "follow-up", "unknown": "unknown", "none": "no request on record", "forbidden": "forbidden",
}  # fmt: skip
_COLOURS = {
    "prompt": "#12934f", "plan": "#5f8a1e", "permission": "#0e85a3", "grant": "#0f766e", "standing": "#2f74d0",
    "follow_up": "#6667d9", "unknown": "#8a94a0", "none": "#e0a020", "forbidden": "#d11f3c",
}  # fmt: skip
_MOST_BARS = 60


def swatch(colour: str) -> Markup:
    return Markup('<i class="tw-swatch" style="background:{}"></i>').format(colour)


def by_basis(view: View, counts: Sequence[BasisCount]) -> Markup:
    """A bar for each day, or for each few days if there are many."""
    first, last = date.fromisoformat(counts[0].day), date.fromisoformat(counts[-1].day)
    days = (last - first).days // _MOST_BARS + 1
    bars: dict[int, Counter[str]] = defaultdict(Counter)
    for one in counts:
        bars[(date.fromisoformat(one.day) - first).days // days][one.basis] += one.actions
    totals, tallest = sum(bars.values(), Counter[str]()), max(bar.total() for bar in bars.values())

    def bar(place: int) -> Markup:
        part, own = Markup('<i style="height:{:.1f}%;background:{}"></i>'), bars[place]
        about = f"{first + timedelta(place * days)}: " + ", ".join(
            f"{own[one]} {BASES[one]}" for one in BASES if own[one]
        )
        stack = m.join(
            (part.format(100 * own[one] / tallest, _COLOURS[one]) for one in BASES if own[one]), ""
        )
        return Markup('<div title="{}">{}</div>').format(about, stack)

    keys = (
        m.link(swatch(_COLOURS[one]) + f"{totals[one]:,} {name}", view.here(basis=one, page=None))
        for one, name in BASES.items()
        if totals[one]
    )
    scale = f"up to {tallest:,} in {counted(days, 'day')}"
    chart = m.tag("div", m.join(map(bar, range(max(bars) + 1)), ""), "tw-bars") + _axis(first, scale, last)
    return m.tag("div", m.join(keys, ""), "tw-legend") + (chart if last > first else "")


def _axis(*marks: object) -> Markup:
    return m.tag("div", m.join((m.tag("span", mark) for mark in marks), ""), "tw-axis")


def lanes(view: View, rows: Sequence[Lane]) -> Markup:
    """The first is the session that the others worked beside. The axis covers the time that they shared."""
    own, others = rows[0].spans, [span for row in rows[1:] for span in row.spans]
    shared = [(a, b) for a in own for b in others if a.start <= b.end and b.start <= a.end]
    start, end = min(a.start for a, _ in shared) - MINUTE, max(a.end for a, _ in shared) + MINUTE

    def lane(row: Lane) -> Markup:
        bar = Markup('<i style="left:{:.2f}%;width:{:.2f}%"></i>')
        cut = (
            (max(one.start, start), min(one.end, end))
            for one in row.spans
            if one.end >= start and one.start <= end
        )
        bars = (bar.format(100 * (a - start) / (end - start), 100 * (b - a) / (end - start)) for a, b in cut)
        files = row.shared_files and m.join(
            ["both edited", m.some([m.path(view, path) for path in row.shared_files], 3)]
        )
        name = m.tag("b", "This session") if row is rows[0] else m.titled(view, row, 60)
        about = m.meta(
            row.person, "same checkout" if row.same_checkout and row is not rows[0] else None, files or None
        )
        return m.tag("div", name + about) + m.tag(
            "div", m.join(bars, ""), "tw-lane tw-shared" if files else "tw-lane"
        )

    return m.tag(
        "div", m.join([*map(lane, rows), m.tag("div", ""), _axis(m.when(start), m.when(end))], ""), "tw-lanes"
    )
