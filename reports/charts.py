"""The geometry of a report's charts. The template draws them, so that they need no script."""

from datetime import timedelta
from typing import NamedTuple

from ..schemas.reports import Report
from ..schemas.times import DAY, HOUR, MINUTE, SECOND, parse_time, to_datetime
from .wording import moment, zone_of

WIDTH, HEIGHT = 840, 170
LEFT, TOP, BOTTOM = 34, 10, 24
_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 30 * DAY)
TYPES = ("alert", "dispute", "claim")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    kind: str
    title: str


class Timeline(NamedTuple):
    bars: list[Box]
    blind: list[Box]
    levels: list[tuple[float, int]]
    ticks: list[tuple[float, str]]


def timeline(report: Report) -> Timeline:
    span, floor = max(report.until - report.since, 1), HEIGHT - BOTTOM
    step = _round_step(max((sum(bucket.counts.values()) for bucket in report.timeline), default=0))
    unit = (floor - TOP) / (3 * step)

    def x(at: int) -> float:
        return round(LEFT + (WIDTH - LEFT) * min(max((at - report.since) / span, 0), 1), 1)

    form = "%H:%M" if span <= 2 * DAY else "%d %b" if span <= 300 * DAY else "%b %Y"
    slot = (WIDTH - LEFT) / max(len(report.timeline), 1)
    bars = []
    for bucket in report.timeline:
        top = float(floor)
        for kind in TYPES:
            if count := bucket.counts.get(kind):
                top -= count * unit
                noun = f"{kind}s" if count > 1 else kind
                title = f"{moment(bucket.start, report.timezone)}: {count} {noun}"
                bars.append(
                    Box(
                        x(bucket.start) + 1.5,
                        round(top, 1),
                        round(slot - 3, 1),
                        round(count * unit, 1),
                        kind,
                        title,
                    )
                )
    blind = []
    for gap in report.coverage.blind:
        left, right = x(parse_time(gap["start"])), x(parse_time(gap["end"]) if gap["end"] else report.until)
        blind.append(Box(left, TOP, max(right - left, 1.5), floor - TOP, "blind", gap["summary"]))
    levels = [(round(floor - level * step * unit, 1), level * step) for level in range(4)]
    return Timeline(
        bars, blind, levels, [(x(at), moment(at, report.timezone, form)) for at in _ticks(report)]
    )


def _ticks(report: Report) -> range:
    """At most eight round times on the local clock, clear of the right edge."""
    span = report.until - report.since
    step = next((step for step in _STEPS if span <= 8 * step), span // 8 + 1)
    offset = to_datetime(report.since).astimezone(zone_of(report.timezone)).utcoffset() or timedelta()
    first = report.since + -(report.since + int(offset.total_seconds()) * SECOND) % min(step, DAY)
    return range(first, report.until - span // 30, step)


def _round_step(most: int) -> int:
    """The least round number of which three reach `most`."""
    return next(
        step * 10**power for power in range(12) for step in (1, 2, 3, 5) if 3 * step * 10**power >= most
    )
