"""Finds counts far above an agent's own baseline and the fleet's. Marks `surges` with each day and party that changes.

A baseline holds only earlier windows in which there was activity, so an idle night lowers nothing.
A window that its own baseline does not explain is a suspect. Only suspects are held against the fleet.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import sub
from statistics import median
from typing import Any, NamedTuple

from ....schemas.config.activity import ActivityConfig
from ....schemas.measures import Surge
from ....schemas.times import DAY, FOREVER
from ...index.context import Context
from ...index.rows import insert_many
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, marked, selected
from .activity import MEASURES, SUMS, WINDOW, ChangedWindows, windows_of
from .baseline import FLOOR_LASTS, Baseline

_OWN_WINDOWS = 144
_FLEET_WINDOWS = 36
_PEERS = 3
_PER_DAY = DAY // WINDOW
_MOST_PARTIES = 10_000


@dataclass(slots=True)
class _Calm:
    """From the window `first` to `last`, a party's count is usual for sure if it is below its limit."""

    first: int
    last: int
    limits: list[int]
    room: int = 0
    """Every count is at least this far below its limit."""


class Surges(Stage):
    name = "surges"
    schema = """
    CREATE TABLE activity_suspects (
        party TEXT, window INT, measure INT, count INT, median REAL, score REAL, first_seq INT,
        last_seq INT, surge TEXT,
        PRIMARY KEY (party, window, measure)) WITHOUT ROWID;
    CREATE INDEX activity_suspects_window ON activity_suspects (window);
    """

    def __init__(self, cx: Context) -> None:
        super().__init__(cx)
        self._calm: dict[str, _Calm] = {}

    @property
    def _settings(self) -> ActivityConfig:
        return self.cx.config.activity

    def update(self, batch: Batch) -> None:
        if not (changed := batch.changed("activity")):
            return
        if batch.changed("party") or len(self._calm) > _MOST_PARTIES:
            self._calm.clear()
        for first, last in {news[:2] for news in changed.values()}:
            batch.invalidate("suspects", first * WINDOW, self._reach(last) * WINDOW)
        days = {
            (party, day)
            for party in self._restless(changed)
            for day in self._find_suspects(batch, party, *changed[party][:2])
        }
        # The fleet's baseline for the earliest changed window holds only older ones, so it is still good.
        earliest, cached = min(changed.values())[0], self.cx.cache.get("fleet_baselines", {})
        self.cx.cache["fleet_baselines"] = {window: cached[window] for window in cached.keys() & {earliest}}
        query = "SELECT * FROM activity_suspects WHERE window BETWEEN ? AND ?"
        spans = [(start // WINDOW, end // WINDOW) for start, end in batch.invalidated("suspects")]
        for suspect in [row for span in spans for row in self.db.execute(query, span)]:
            party, window, measure = suspect[:3]
            surge = self._surge(suspect)
            if (data := surge and surge.model_dump_json()) != suspect["surge"]:
                self.db.execute(
                    "UPDATE activity_suspects SET surge = ? WHERE party = ? AND window = ? AND measure = ?",
                    (data, party, window, measure),
                )
                days.add((party, window // _PER_DAY))
        batch.changed("surges").update((f"{day} {party}", None) for party, day in days)

    def _restless(self, changed: dict[str, ChangedWindows]) -> Iterator[str]:
        """The parties whose changed windows, and any later ones, are not all known to be usual."""
        latest = self.db.execute("SELECT max(window) FROM activity_windows").fetchone()[0]
        for party, news in changed.items():
            calm = self._calm.get(party)
            if calm is None or news.first < calm.first or latest > calm.last:
                yield party
                continue
            calm.room -= news.added
            if calm.room <= 0:
                calm.first = news.first
                rows = windows_of(self.cx, party, news.first, FOREVER)
                calm.room = min(min(map(sub, calm.limits, row[1:-2])) for row in rows) if rows else 0
                if calm.room <= 0:
                    yield party

    def _find_suspects(self, batch: Batch, party: str, first: int, last: int) -> set[int]:
        """Judge a party's changed windows, and those whose baseline they are part of.

        Returns days that lost a surge.
        """
        depth = max(_OWN_WINDOWS, self._settings.min_baseline)
        windows = windows_of(self.cx, party, first, last) + windows_of(
            self.cx, party, last + 1, FOREVER, depth
        )
        end = max([last, *(row[0] for row in windows)])
        batch.invalidate("suspects", first * WINDOW, end * WINDOW)
        gone = self.db.execute(
            "DELETE FROM activity_suspects WHERE party = ? AND window BETWEEN ? "
            "AND ? RETURNING window, surge",
            (party, first, end),
        ).fetchall()
        least = self._settings.min_count
        self._calm[party] = _Calm(first, FOREVER, [least] * len(MEASURES))
        if any(max(row[1:-2]) >= least for row in windows):
            earlier = windows_of(self.cx, party, -FOREVER, first - 1, depth, newest=True)
            if len(earlier) >= self._settings.min_baseline:
                floors = (Baseline.floor([row[1 + n] for row in earlier]) for n in range(len(MEASURES)))
                self._calm[party] = _Calm(
                    first, first + len(earlier) // FLOOR_LASTS, [max(least, one) for one in floors]
                )
            series = earlier + windows
            insert_many(
                self.db,
                "activity_suspects",
                "party, window, measure, count, median, score, first_seq, last_seq",
                [
                    (party, row[0], measure, count, *own, *row[-2:])
                    for n, row in enumerate(windows, len(earlier))
                    for measure, count in enumerate(row[1:-2])
                    if count >= least
                    and (own := self._against_own(count, measure, series[max(0, n - depth) : n]))
                ],
            )
        return {window // _PER_DAY for window, surge in gone if surge}

    def _against_own(
        self, count: int, measure: int, earlier: list[tuple]
    ) -> tuple[float | None, float | None] | None:
        """The median and the score, both None with no baseline yet. None if the count is usual."""
        if len(earlier) < self._settings.min_baseline:
            return None, None
        own = Baseline.of([row[1 + measure] for row in earlier])
        return (own.median, own.score(count)) if own.exceeded_by(count, self._settings) else None

    def _fleet_depth(self) -> int:
        return max(_FLEET_WINDOWS, self._settings.min_baseline)

    def _reach(self, window: int) -> int:
        """The last window whose fleet baseline holds this one."""
        query = "SELECT window FROM activity_windows WHERE window > ? ORDER BY window LIMIT 1 OFFSET ?"
        return (self.db.execute(query, (window, self._fleet_depth() - 1)).fetchone() or [FOREVER])[0]

    def _fleet(self, window: int) -> list[Baseline] | None:
        """One baseline a measure, over each agent's or session's counts."""
        cached = self.cx.cache["fleet_baselines"]
        if window not in cached:
            query = "SELECT window FROM activity_windows WHERE window < ? ORDER BY window DESC LIMIT ?"
            earlier = self.db.execute(query, (window, self._fleet_depth())).fetchall()
            enough = len(earlier) >= self._settings.min_baseline
            rows = self._counts(earlier[-1][0], window - 1) if enough else []
            cached[window] = [Baseline.of(counts) for counts in list(zip(*rows, strict=True))[1:]] or None
        return cached[window]

    def _counts(self, first: int, last: int) -> list[Any]:
        query = f"SELECT min(party), {SUMS} FROM activity WHERE window BETWEEN ? AND ? GROUP BY window, who"
        return self.db.execute(query, (first, last)).fetchall()

    def _surge(self, suspect: Any) -> Surge | None:
        window, measure, count = suspect["window"], suspect["measure"], suspect["count"]
        if not (baselines := self._fleet(window)):
            return None
        fleet, excuse = baselines[measure], None
        if not fleet.exceeded_by(count, self._settings):
            excuse = "that is usual for the fleet"
        else:
            peers = [row[1 + measure] for row in self._counts(window, window) if row[0] != suspect["party"]]
            if len(peers) >= _PEERS and count < self._settings.min_ratio * median(peers):
                excuse = "the rest of the fleet was busy too"
        if excuse and suspect["median"] is None:
            return None
        return Surge(
            at=window * WINDOW,
            measure=MEASURES[measure],
            count=count,
            own_median=suspect["median"],
            own_score=suspect["score"],
            fleet_median=fleet.median,
            fleet_score=fleet.score(count),
            excuse=excuse,
            evidence=sorted({suspect["first_seq"], suspect["last_seq"]}),
        )


class SurgingDay(NamedTuple):
    party: str
    surges: list[Surge]
    worst: Surge
    repo: str | None
    """Of the worst, if it was in only one."""


def _surging_day(cx: Context, key: str) -> SurgingDay | None:
    day, party = key.split(" ", 1)
    query = (
        "SELECT surge FROM activity_suspects WHERE party = ? AND window BETWEEN ? AND ?"
        " AND surge IS NOT NULL ORDER BY window, measure"
    )
    rows = cx.db.execute(query, (party, int(day) * _PER_DAY, (int(day) + 1) * _PER_DAY - 1))
    if not (surges := [Surge.model_validate_json(row[0]) for row in rows]):
        return None
    worst = max(surges, key=lambda surge: (not surge.excuse, surge.own_score or 0, surge.count))
    query = "SELECT DISTINCT repo FROM activity WHERE party = ? AND window = ?"
    repos = [row[0] or None for row in cx.db.execute(query, (party, worst.at // WINDOW))]
    return SurgingDay(party, surges, worst, repos[0] if len(repos) == 1 else None)


SURGING_DAYS = Subjects(
    _surging_day,
    marked("surges"),
    selected(
        f"SELECT DISTINCT (window / {_PER_DAY}) || ' ' || party FROM activity_suspects WHERE surge IS NOT NULL"
    ),
)


def describe_surge(party: str, surge: Surge) -> str:
    own = (
        "with no baseline of its own yet"
        if surge.own_median is None
        else f"against its usual {surge.own_median:g}"
    )
    fleet = f"though {surge.excuse}" if surge.excuse else f"and the fleet's usual is {surge.fleet_median:g}"
    return f"{party} had {surge.count} {surge.measure} in ten minutes, {own}, {fleet}."
