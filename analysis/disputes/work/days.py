"""Cuts the losses between two parties into days, which bounds what is grouped again when one changes.

A run of losses with no long pause belongs to the day on which it began, past midnight too. Only a run
that has lasted a whole day is cut at the next midnight. A pair's day is the subject of its disputes.
"""

from collections.abc import Iterable
from itertools import pairwise

from ....schemas.times import DAY
from ...index.context import Context


def subjects_around(cx: Context, moments: Iterable[tuple[str, int]]) -> set[str]:
    """The subjects that a change to a pair's losses at a time may alter."""
    recent, subjects = cx.config.work.recent, set()
    for pair, day in {(pair, at // DAY) for pair, at in moments}:
        first = day - bool(_times(cx, pair, day * DAY - recent, day * DAY))
        query = "SELECT 1 FROM work_losses WHERE pair = ? AND at >= ?"
        later = cx.db.execute(query, (pair, (day + 1) * DAY)).fetchone()
        subjects.update(f"{one} {pair}" for one in range(first, day + (3 + recent // DAY if later else 1)))
    return subjects


def span_of(cx: Context, subject: str) -> tuple[str, int, int]:
    """A subject's pair, and the first and the last time of its day."""
    day, pair = subject.split(" ", 1)
    return pair, _dawn(cx, pair, int(day)), _dawn(cx, pair, int(day) + 1) - 1


def _dawn(cx: Context, pair: str, day: int) -> int:
    """When a pair's day begins: at midnight, or once the run that was under way then is over."""
    midnight, recent = day * DAY, cx.config.work.recent
    if not _times(cx, pair, midnight - recent, midnight):
        return midnight
    before = _times(cx, pair, midnight - DAY - recent, midnight)
    if _end_of_run(before[::-1], recent) < midnight - DAY:
        return midnight
    return max(midnight, _end_of_run([before[-1], *_times(cx, pair, midnight, midnight + DAY)], recent) + 1)


def _end_of_run(times: list[int], pause: int) -> int:
    """The last of these times before the first long pause."""
    return next((one for one, other in pairwise(times) if abs(other - one) > pause), times[-1])


def _times(cx: Context, pair: str, start: int, before: int) -> list[int]:
    query = "SELECT at FROM work_losses WHERE pair = ? AND at >= ? AND at < ? ORDER BY at"
    return [row[0] for row in cx.db.execute(query, (pair, start, before))]
