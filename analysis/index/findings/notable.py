"""Counts of the findings that a report is about: those that stand, matter, and were not marked false."""

from collections import Counter
from typing import Any, NamedTuple

from ..context import Context

# What the counts and charts are of: standing findings that are not routine and were not marked false.
_NOTABLE = """withdrawn_by IS NULL AND type IN ('alert', 'dispute', 'claim') AND label != 'backed'
    AND (type = 'claim' OR rank > 0) AND last_at >= :since AND at <= :until
    AND id NOT IN (SELECT finding FROM finding_status WHERE status = 'false')
    AND (:repo IS NULL OR repo IS NULL OR repo = :repo)
    AND (:agent IS NULL
        OR id IN (SELECT finding FROM finding_links WHERE kind = 'party' AND value = :agent))"""


class Scope(NamedTuple):
    since: int
    until: int
    repo: str | None
    agent: str | None


def recorded_late(cx: Context, scope: Scope, after_seq: int) -> list[str]:
    """The ids of the gravest that ended before `until`, and have evidence after an event."""
    query = f"""SELECT id FROM findings WHERE {_NOTABLE} AND last_at < :until
        AND (SELECT max(value) FROM json_each(data, '$.evidence')) > :seq ORDER BY rank DESC, last_at DESC LIMIT 200"""
    return [row[0] for row in cx.db.execute(query, {**scope._asdict(), "seq": after_seq})]


def count_by_label(cx: Context, scope: Scope) -> Counter[tuple[str, str]]:
    """By type and label."""
    return _count(cx, f"SELECT type, label, count(*) FROM findings WHERE {_NOTABLE}", scope._asdict())


def count_by_time(cx: Context, scope: Scope, width: int) -> Counter[tuple[int, str]]:
    """By the number of a bucket of time, and type."""
    placed = "CASE WHEN at >= :since THEN at ELSE min(last_at, :until) END"
    query = f"SELECT ({placed} - :since) / :width, type, count(*) FROM findings WHERE {_NOTABLE}"
    return _count(cx, query, {**scope._asdict(), "width": width})


def count_by_party(cx: Context, scope: Scope) -> Counter[tuple[str, str]]:
    """By party and type."""
    query = f"""SELECT value, type, count(*) FROM (SELECT id, type FROM findings WHERE {_NOTABLE})
        JOIN finding_links ON finding = id AND +kind = 'party' """
    return _count(cx, query, scope._asdict())


def _count(cx: Context, query: str, values: dict[str, Any]) -> Counter[Any]:
    return Counter(
        {(one, other): count for one, other, count in cx.db.execute(f"{query} GROUP BY 1, 2", values)}
    )
