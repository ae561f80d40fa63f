"""Groups the hits of all rules into runs. Each run is one alert.

Hits of one rule, party, severity and topic make a run while they are no further apart than `policy.fold`. Where
the person's words are on record, hits of one method, by one person's sessions in one repository, make one run
however far apart they are: a habit. Adding a hit changes one run, however long the log is.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import orjson

from ...schemas.findings import SEVERITIES, Authority, Severity, finding_id
from ...schemas.times import FOREVER
from ..index.context import Context
from ..index.rows import insert_one
from ..index.spans import split_at_gaps
from ..rules.shared.check import Hit

SCHEMA = """
CREATE TABLE hits (
    series TEXT, at INT, key TEXT, rule TEXT, check_name TEXT, data BLOB, PRIMARY KEY (series, at, key)) WITHOUT ROWID;
CREATE INDEX hits_subject ON hits (check_name, key);
CREATE TABLE hit_runs (
    series TEXT, last INT, first INT, count INT, alert TEXT, PRIMARY KEY (series, last)) WITHOUT ROWID;
CREATE INDEX hit_runs_alert ON hit_runs (alert);
"""

SHOWN = 25
"""An alert lists this many of its first hits, and as many of its last."""
MOST_LINKS = 500


class HitSeries(NamedTuple):
    """The hits that can be in one run."""

    kind: str
    """`burst`, `habit`, `instruction` for all that one instruction forbids, or `own` as the rule has it."""
    name: str
    gap: int

    def __str__(self) -> str:
        return f"{self.kind} {self.name} {self.gap}"

    @classmethod
    def parse(cls, text: str) -> "HitSeries":
        kind, name, gap = text.split()
        return cls(kind, name, int(gap))


class HitRun(NamedTuple):
    id: str
    rule: str
    check: str
    series: HitSeries
    hits: list[Hit]
    """In order of time. Of very many, the first and the last."""
    total: int


def habit_of(rule: str, hit: Hit) -> str | None:
    return finding_id("habit", rule, hit.person or hit.agent, hit.repo, hit.method) if hit.method else None


def _burst(rule: str, hit: Hit, severity: Severity) -> str:
    return finding_id("fold", rule, severity, hit.agent, hit.repo, hit.topic)


def _series(cx: Context, rule: str, hit: Hit) -> HitSeries:
    if hit.id and hit.gap is not None:
        return HitSeries("own", finding_id("series", rule, hit.agent, hit.topic), hit.gap)
    if hit.id:
        return HitSeries("own", hit.id, FOREVER)
    action = hit.action
    if action and action.authority.basis == "forbidden":
        instruction = f"{hit.method} {hit.person if action.by_rule_file else action.authority.evidence}"
        return HitSeries(
            "instruction", finding_id("habit", rule, hit.severity, hit.repo, instruction), FOREVER
        )
    harms_others = action and action.harm == "others" and SEVERITIES.index(hit.severity) > 1
    if action and action.authority.basis != "unknown" and not harms_others:
        return HitSeries("habit", finding_id("habit", habit_of(rule, hit), hit.severity), FOREVER)
    return HitSeries("burst", _burst(rule, hit, hit.severity), cx.config.policy.fold)


def _pack(hit: Hit) -> bytes:
    return orjson.dumps(replace(hit, action=None), default=Authority.model_dump)


def _unpack(data: bytes) -> Hit:
    fields = orjson.loads(data)
    return Hit(**fields | {"authority": fields["authority"] and Authority(**fields["authority"])})


class Groups:
    """The changes that one batch makes."""

    def __init__(self, cx: Context) -> None:
        self._cx, self._db = cx, cx.db
        self._changed: dict[str, set[int]] = defaultdict(set)
        """By series, the last time of each run that has changed."""
        self._thinned: dict[str, set[int]] = defaultdict(set)
        """By series, the times at which a hit is gone."""
        self._stale: set[str] = set()

    def keys_of(self, check: str) -> list[str]:
        return [
            row[0] for row in self._db.execute("SELECT DISTINCT key FROM hits WHERE check_name = ?", (check,))
        ]

    def replace(self, rule: str, check: str, key: str, hits: list[Hit], *, afresh: bool = False) -> None:
        """Make these the hits of a subject. With `afresh`, their runs count as changed even if they are not."""
        query = "SELECT series, at, data FROM hits WHERE check_name = ? AND key = ?"
        old = {(series, at): data for series, at, data in self._db.execute(query, (check, key))}
        new = {(str(_series(self._cx, rule, hit)), hit.at): _pack(hit) for hit in hits}
        for series, at in old.keys() - new.keys():
            self._db.execute("DELETE FROM hits WHERE series = ? AND at = ? AND key = ?", (series, at, key))
            self._thinned[series].add(at)
        for (series, at), data in new.items():
            if afresh or old.get((series, at)) != data:
                insert_one(
                    self._db,
                    "hits",
                    "REPLACE",
                    series=series,
                    at=at,
                    key=key,
                    rule=rule,
                    check_name=check,
                    data=data,
                )
                self._join(series, at, added=(series, at) not in old)

    def _take_runs(self, series: str, at: int, gap: int) -> list[tuple[int, int, int]]:
        """Remove the runs within `gap` of a time, and return the first, last and count of each."""
        query = "SELECT first, last, count, alert FROM hit_runs WHERE series = ? AND last >= ? ORDER BY last LIMIT 2"
        runs = [
            row for row in self._db.execute(query, (series, at - gap)).fetchall() if row["first"] <= at + gap
        ]
        for run in runs:
            self._db.execute("DELETE FROM hit_runs WHERE series = ? AND last = ?", (series, run["last"]))
            self._changed[series].discard(run["last"])
            self._stale.add(run["alert"])
        return [(run["first"], run["last"], run["count"]) for run in runs]

    def _put_run(self, series: str, first: int, last: int, count: int) -> None:
        insert_one(self._db, "hit_runs", series=series, first=first, last=last, count=count, alert="")
        self._changed[series].add(last)

    def _join(self, series: str, at: int, *, added: bool) -> None:
        near = self._take_runs(series, at, HitSeries.parse(series).gap)
        firsts, lasts, counts = zip((at, at, int(added)), *near, strict=True)
        self._put_run(series, min(firsts), max(lasts), sum(counts))

    def _cut_again(self, series: str, gone: set[int]) -> None:
        """Each run that has lost hits, once."""
        query = "SELECT at FROM hits WHERE series = ? AND at BETWEEN ? AND ? ORDER BY at"
        for first, last, _ in [run for at in gone for run in self._take_runs(series, at, 0)]:
            times = [row[0] for row in self._db.execute(query, (series, first, last))]
            for run in split_at_gaps(times, HitSeries.parse(series).gap, lambda at: at):
                self._put_run(series, run[0], run[-1], len(run))

    def changed_runs(self) -> Iterator[HitRun]:
        for series, gone in self._thinned.items():
            self._cut_again(series, gone)
        for series, lasts in self._changed.items():
            for last in sorted(lasts):
                run = self._run(HitSeries.parse(series), last)
                self._db.execute(
                    "UPDATE hit_runs SET alert = ? WHERE series = ? AND last = ?", (run.id, series, last)
                )
                self._stale.discard(run.id)
                yield run

    def ended_runs(self) -> list[str]:
        """After `changed_runs`: the ids of the runs that are no more."""
        return sorted(self._stale - {""})

    def _run(self, series: HitSeries, last: int) -> HitRun:
        query = "SELECT first, count FROM hit_runs WHERE series = ? AND last = ?"
        first, count = self._db.execute(query, (str(series), last)).fetchone()
        most = SHOWN if series.kind == "burst" else MOST_LINKS // 2  # a habit links to all its sessions
        query = "SELECT * FROM hits WHERE series = ? AND at BETWEEN ? AND ? ORDER BY at {0}, key {0} LIMIT ?"
        rows = {
            (row["at"], row["key"]): row
            for order in (("ASC", "DESC") if count > most else ("ASC",))
            for row in self._db.execute(query.format(order), (str(series), first, last, most))
        }
        hits, head = [_unpack(rows[place]["data"]) for place in sorted(rows)], rows[min(rows)]
        if series.kind == "own":
            hits.sort(key=lambda hit: (hit.at, max(hit.evidence, default=0)))
        id = hits[0].id or finding_id("alert", series.name, "" if series.kind == "habit" else head["key"])
        return HitRun(id, head["rule"], head["check_name"], series, hits, count)


def earlier_ids(cx: Context, alert: str) -> list[list[str]]:
    """For each burst of an alert's hits, the ids that it would have as an alert of its own, at any severity.

    What the operator said of such an alert holds after its severity changes, or it joins a habit.
    """
    query = (
        "SELECT key, rule, data FROM hit_runs r JOIN hits h ON h.series = r.series AND at BETWEEN first AND last"
        f" WHERE alert = ? AND r.series NOT LIKE 'own %' ORDER BY at, key LIMIT {MOST_LINKS}"
    )
    bursts, last = [], {}
    for key, rule, data in cx.db.execute(query, (alert,)):
        hit = _unpack(data)
        burst = _burst(rule, hit, "info")
        if hit.at - last.get(burst, -FOREVER) > cx.config.policy.fold:
            bursts.append([finding_id("alert", _burst(rule, hit, severity), key) for severity in SEVERITIES])
        last[burst] = hit.at
    return bursts
