"""Turns a run of hits into the alert that the operator reads."""

from typing import Any

from ...schemas.findings import Alert
from ...schemas.times import describe, iso
from ..index.context import Context
from ..parsing.wording import distinct, ends
from ..rules.shared.check import Check
from .grouping import MOST_LINKS, SHOWN, HitRun, habit_of


def alert_of(cx: Context, run: HitRun, check: Check[Any]) -> Alert:
    if run.series.kind != "own":
        return _grouped(run)
    hit = check.merge(cx, run.hits, run.total) if check.merge else run.hits[0]
    same = (
        "at",
        "last_at",
        "repo",
        "summary",
        "how",
        "evidence",
        "sessions",
        "commits",
        "paths",
        "acts",
        "severity",
        "agent",
        "count",
        "authority",
        "person",
        "details",
    )
    parties = distinct([hit.agent, *hit.others]) if hit.parties is None else hit.parties
    return Alert(id=run.id, rule=run.rule, parties=parties, **{name: getattr(hit, name) for name in same})


def _grouped(run: HitRun) -> Alert:
    hits = run.hits
    first, last = hits[0], hits[-1]

    def joined(name: str) -> list[Any]:
        return list(dict.fromkeys(value for hit in hits for value in getattr(hit, name)))[:MOST_LINKS]

    details = dict(last.details)
    if len(agents := sorted({hit.agent for hit in hits if hit.agent})) > 1:
        details["agents"] = agents  # of a habit; its other parties are those that it hit
    if run.total > 1:
        details["occurrences"] = [
            {"at": iso(hit.at), "summary": hit.summary + ".", "evidence": hit.evidence, **hit.details}
            for hit in ends(hits, 2 * SHOWN)
        ]
    habits = {habit_of(run.rule, hit) for hit in hits}
    return Alert(
        id=run.id,
        rule=run.rule,
        severity=first.severity,
        agent=last.agent,
        person=last.person,
        authority=last.authority,
        habit=habits.pop() if len(habits) == 1 else None,
        acts=sorted({act for hit in hits for act in hit.acts}),
        at=first.at,
        last_at=last.at,
        repo=first.repo,
        count=run.total,
        summary=_summary(run),
        how=last.how,
        evidence=sorted({*joined("evidence"), *last.evidence}),
        parties=distinct([*(hit.agent for hit in hits), *joined("others")]),
        sessions=joined("sessions"),
        commits=joined("commits"),
        paths=joined("paths"),
        details=details,
    )


def _summary(run: HitRun) -> str:
    hits, count = run.hits, run.total
    first, last = hits[0], hits[-1]
    if count == 1:
        return f"{first.summary}."
    briefs = distinct(hit.brief for hit in hits)
    if run.series.kind == "habit" and len({hit.agent for hit in hits}) > 1:
        return f"{last.summary}. This is the latest of {count} times in sessions of {last.person}."
    if first.headline and len(briefs) > 1:
        more = "; and more" if len(briefs) > 8 or count > len(hits) else ""
        return f"{first.headline.replace('{count}', str(count))}: {'; '.join(briefs[:8])}{more}."
    within = f" in {describe(last.at - first.at)}" if last.at > first.at else ""
    return f"{last.summary} ({count} times{within})."
