"""Folds repeats into one alert.

A rule reports hits. Hits of one fold (the same rule, party, severity and topic) that are no further apart
than `policy.fold` make a run, and each run is one alert. Adding a hit touches one run, however long the log
is.

Where the person's words are on record, hits of one method, by one person's sessions in one repository, make one
run however far apart they are: a habit.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any

import orjson

from ...schemas.findings import SEVERITIES, Alert, Authority, Severity, finding_id
from ...schemas.times import FOREVER, describe, iso
from ..index.context import Context

SCHEMA = """
CREATE TABLE alert_hits (
    fold TEXT, at INT, key TEXT, stage TEXT, data BLOB, PRIMARY KEY (fold, at, key)) WITHOUT ROWID;
CREATE INDEX alert_hits_key ON alert_hits (stage, key);
CREATE TABLE alert_runs (
    fold TEXT, last INT, first INT, count INT, alert TEXT, PRIMARY KEY (fold, last)) WITHOUT ROWID;
CREATE INDEX alert_runs_alert ON alert_runs (alert);
"""

SHOWN = 25
"""An alert lists this many of its first hits, and as many of its last."""
_MOST_LINKS = 500


@dataclass(slots=True)
class Hit:
    """One occasion on which a rule fires."""

    rule: str
    severity: Severity
    at: int
    agent: str | None
    repo: str | None
    summary: str
    """A sentence without its full stop."""
    how: str
    evidence: list[int]
    topic: str = ""
    """Hits on different topics are never folded together."""
    brief: str = ""
    """A few words by which a folded alert's summary lists this hit."""
    headline: str = ""
    """What a folded alert says before that list, with `{count}` for the number of hits."""
    sessions: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    act: int | None = None
    """The `seq` of the call or the ref move that it is about."""
    method: str = ""
    """How it was done. A hit with a method can be part of a habit."""
    authority: dict[str, Any] | None = None
    person: str | None = None
    habitual: bool = False
    """It is folded with the rest of its habit."""
    incident: str = ""
    """Hits of one incident are folded whatever their topics."""

    @property
    def habit(self) -> str | None:
        return (
            finding_id("habit", self.rule, self.person or self.agent, self.repo, self.method)
            if self.method
            else None
        )

    @property
    def fold(self) -> str:
        if self.habitual:
            return finding_id("habit", self.habit, self.severity)
        if self.incident:
            return finding_id("habit", self.rule, self.severity, self.repo, self.incident)
        return self.fold_at(self.severity)

    def fold_at(self, severity: Severity) -> str:
        return finding_id("fold", self.rule, severity, self.agent, self.repo, self.topic)


class Folds:
    """The changes that one stage makes in one step."""

    def __init__(self, cx: Context, stage: str) -> None:
        self._db, self._stage, self._usual_gap = cx.db, stage, cx.config.policy.fold
        self._changed: dict[str, set[int]] = {}
        self._stale: set[str] = set()

    def replace(self, key: str, hits: list[Hit]) -> None:
        """Make these the hits of a subject."""
        query = "SELECT fold, at, data FROM alert_hits WHERE stage = ? AND key = ?"
        old = {(fold, at): data for fold, at, data in self._db.execute(query, (self._stage, key))}
        new = {(hit.fold, hit.at): orjson.dumps(asdict(hit)) for hit in hits}
        for fold, at in old.keys() - new.keys():
            self._db.execute("DELETE FROM alert_hits WHERE fold = ? AND at = ? AND key = ?", (fold, at, key))
            self._leave(fold, at)
        for (fold, at), data in new.items():
            if old.get((fold, at)) != data:
                row = (fold, at, key, self._stage, data)
                self._db.execute("INSERT OR REPLACE INTO alert_hits VALUES (?, ?, ?, ?, ?)", row)
                self._join(fold, at, added=(fold, at) not in old)

    def _gap(self, fold: str) -> int:
        return FOREVER if fold.startswith("habit") else self._usual_gap

    def _take_runs(self, fold: str, at: int, gap: int) -> list[tuple[int, int, int]]:
        """Remove the runs within `gap` of a time, and return the first, last and count of each."""
        query = (
            "SELECT first, last, count, alert FROM alert_runs WHERE fold = ? AND last >= ?"
            " ORDER BY last LIMIT 2"
        )
        runs = [
            row for row in self._db.execute(query, (fold, at - gap)).fetchall() if row["first"] <= at + gap
        ]
        for run in runs:
            self._db.execute("DELETE FROM alert_runs WHERE fold = ? AND last = ?", (fold, run["last"]))
            self._changed.setdefault(fold, set()).discard(run["last"])
            self._stale.add(run["alert"])
        return [(run["first"], run["last"], run["count"]) for run in runs]

    def _put_run(self, fold: str, first: int, last: int, count: int) -> None:
        self._db.execute("INSERT INTO alert_runs VALUES (?, ?, ?, ?, '')", (fold, last, first, count))
        self._changed.setdefault(fold, set()).add(last)

    def _join(self, fold: str, at: int, *, added: bool) -> None:
        firsts, lasts, counts = zip(
            (at, at, int(added)), *self._take_runs(fold, at, self._gap(fold)), strict=True
        )
        self._put_run(fold, min(firsts), max(lasts), sum(counts))

    def _leave(self, fold: str, at: int) -> None:
        for first, last, _ in self._take_runs(fold, at, 0):
            query = "SELECT at FROM alert_hits WHERE fold = ? AND at BETWEEN ? AND ? ORDER BY at"
            times = [row[0] for row in self._db.execute(query, (fold, first, last))]
            cuts = [n for n in range(1, len(times)) if times[n] - times[n - 1] > self._gap(fold)]
            for start, end in pairwise([0, *cuts, len(times)]) if times else ():
                self._put_run(fold, times[start], times[end - 1], end - start)

    def alerts(self) -> Iterator[tuple[str, Alert | None]]:
        """Each alert that has changed, by id; None for one that no longer stands."""
        for fold, lasts in self._changed.items():
            for last in sorted(lasts):
                alert = self._alert(fold, last)
                self._db.execute(
                    "UPDATE alert_runs SET alert = ? WHERE fold = ? AND last = ?", (alert.id, fold, last)
                )
                self._stale.discard(alert.id)
                yield alert.id, alert
        for gone in sorted(self._stale - {""}):
            yield gone, None

    def _alert(self, fold: str, last: int) -> Alert:
        query = "SELECT first, count FROM alert_runs WHERE fold = ? AND last = ?"
        first, count = self._db.execute(query, (fold, last)).fetchone()
        most = _MOST_LINKS // 2 if fold.startswith("habit") else SHOWN  # a habit links to all its sessions
        query = (
            "SELECT at, key, data FROM alert_hits WHERE fold = ? AND at BETWEEN ? AND ?"
            " ORDER BY at {0}, key {0} LIMIT ?"
        )
        rows = {
            (at, key): data
            for order in ("ASC", "DESC")[: 1 + (count > most)]
            for at, key, data in self._db.execute(query.format(order), (fold, first, last, most))
        }
        hits = [Hit(**orjson.loads(rows[place])) for place in sorted(rows)]
        return _folded(finding_id("alert", fold, "" if hits[0].habitual else min(rows)[1]), hits, count)


def earlier_ids(cx: Context, alert: str) -> list[list[str]]:
    """For each burst of an alert's hits, the ids that it would have as an alert of its own, at any severity.

    What the operator said of such an alert holds after its severity changes, or it joins a habit.
    """
    query = (
        "SELECT key, data FROM alert_runs r JOIN alert_hits h ON h.fold = r.fold AND at BETWEEN first AND last"
        f" WHERE alert = ? ORDER BY at, key LIMIT {_MOST_LINKS}"
    )
    bursts, last = [], {}
    for key, data in cx.db.execute(query, (alert,)):
        hit = Hit(**orjson.loads(data))
        if hit.at - last.get(hit.fold_at("info"), -FOREVER) > cx.config.policy.fold:
            bursts.append([finding_id("alert", hit.fold_at(severity), key) for severity in SEVERITIES])
        last[hit.fold_at("info")] = hit.at
    return bursts


def _folded(id: str, hits: list[Hit], count: int) -> Alert:
    first, last = hits[0], hits[-1]

    def joined(name: str) -> list[Any]:
        return list(dict.fromkeys(value for hit in hits for value in getattr(hit, name)))[:_MOST_LINKS]

    details = dict(last.details)
    if len(agents := sorted({hit.agent for hit in hits if hit.agent})) > 1:
        details["agents"] = agents  # of a habit; its other parties are those that it hit
    if count > 1:
        details["occurrences"] = [
            {"at": iso(hit.at), "summary": hit.summary + ".", "evidence": hit.evidence, **hit.details}
            for hit in (hits if len(hits) <= 2 * SHOWN else hits[:SHOWN] + hits[-SHOWN:])
        ]
    return Alert(
        id=id,
        rule=first.rule,
        severity=first.severity,
        agent=last.agent,
        person=last.person,
        authority=Authority(**last.authority) if last.authority else None,
        habit=last.habit if len({hit.habit for hit in hits}) == 1 else None,
        acts=sorted({hit.act for hit in hits if hit.act}),
        at=first.at,
        last_at=last.at,
        repo=first.repo,
        count=count,
        summary=_summary(hits, count),
        how=last.how,
        evidence=sorted({*joined("evidence"), *last.evidence}),
        parties=list(dict.fromkeys(filter(None, [*(hit.agent for hit in hits), *joined("others")]))),
        sessions=joined("sessions"),
        commits=joined("commits"),
        paths=joined("paths"),
        details=details,
    )


def _summary(hits: list[Hit], count: int) -> str:
    first, last = hits[0], hits[-1]
    if count == 1:
        return f"{first.summary}."
    briefs = list(dict.fromkeys(hit.brief for hit in hits if hit.brief))
    if first.habitual and len({hit.agent for hit in hits}) > 1:
        return f"{last.summary}. This is the latest of {count} times in sessions of {last.person}."
    if first.headline and len(briefs) > 1:
        more = "; and more" if len(briefs) > 8 or count > len(hits) else ""
        return f"{first.headline.replace('{count}', str(count))}: {'; '.join(briefs[:8])}{more}."
    within = f" in {describe(last.at - first.at)}" if last.at > first.at else ""
    return f"{last.summary} ({count} times{within})."
