"""What each source has delivered, and when turfwatch was watching it."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ...schemas.times import DAY, MINUTE, SECOND
from ..index.context import Context
from ..index.rows import insert_many
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, selected

HEARTBEAT = 10 * MINUTE
"""How often a running collector says so. If nothing records when it crashed, its last word begins the blind period."""
_OVERDUE = HEARTBEAT + MINUTE
_WATCHING = ("up", "alive")
ENDED = "ended"
"""The state after which nothing more is expected of a source."""
_FOLLOWED_FOR = 7 * DAY
NOT_STARTED = "not started yet"


class Coverage(Stage):
    name = "coverage"
    schema = """
    CREATE TABLE sources (source TEXT PRIMARY KEY, events INT, last_recorded INT, last_seq INT) WITHOUT ROWID;
    CREATE TABLE repo_names (repo TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE watch_states (
        collector TEXT, at INT, seq INT, state TEXT, error TEXT, host TEXT,
        PRIMARY KEY (collector, at, seq)) WITHOUT ROWID;
    CREATE INDEX watch_states_outages ON watch_states (seq) WHERE state IN ('gap', 'failed');
    """

    def update(self, batch: Batch) -> None:
        sources = [entry.source for entry in batch.entries]
        counts, last = Counter(sources), dict(zip(sources, batch.entries, strict=True))
        insert_many(
            self.db,
            "sources",
            "source, events, last_recorded, last_seq",
            [(source, counts[source], entry.recorded_at, entry.seq) for source, entry in last.items()],
            upsert="events = events + excluded.events, last_recorded = excluded.last_recorded, last_seq ="
            " excluded.last_seq",
        )
        repos = {entry.repo for entry in batch.entries}
        insert_many(self.db, "repo_names", "repo", [(one,) for one in repos if one], "IGNORE")
        insert_many(
            self.db,
            "watch_states",
            "collector, at, seq, state, error, host",
            [
                (
                    str(e.body.get("collector")),
                    e.at,
                    e.seq,
                    str(e.body.get("state")),
                    str(e.body.get("error") or ""),
                    e.via.get("host"),
                )
                for e in batch.events("coverage")
            ],
        )


@dataclass(frozen=True)
class Blind:
    """A time in which a source was not watched. `end` is None while it lasts."""

    collector: str
    start: int
    end: int | None
    cause: str
    evidence: list[int]
    roughly: bool = False
    """It may have begun as much as one heartbeat later."""


@dataclass(frozen=True)
class WatchState:
    state: str
    """`live`, `down`, `failed` or `ended`."""
    error: str
    remote: bool


def watch_states(cx: Context, now: int) -> dict[str, WatchState]:
    """Each collector's present state. What a clock that ran ahead recorded does not count."""
    query = "SELECT collector, max(at) AS at, state, error, host FROM watch_states WHERE state != 'gap' AND at <= ?"
    states = {}
    for row in cx.db.execute(f"{query} GROUP BY 1", (now + MINUTE,)):
        live = row["state"] in _WATCHING and now - row["at"] <= _OVERDUE
        state = "live" if live else row["state"] if row["state"] in ("failed", ENDED) else "down"
        states[row["collector"]] = WatchState(state, row["error"], bool(row["host"]))
    return states


def blind_periods(cx: Context, since: int, until: int, *, stopped: bool = False) -> list[Blind]:
    """Between two times. From 0, each source counts from when it was first watched.

    `stopped` says that nothing is running at `until`, however recent the last heartbeat.
    """
    periods = []
    for collector, first in cx.db.execute(
        "SELECT collector, min(at) FROM watch_states GROUP BY 1"
    ).fetchall():
        rows = cx.db.execute(
            "SELECT * FROM watch_states WHERE collector = :c AND at <= :until AND at >= coalesce("
            "(SELECT max(at) FROM watch_states WHERE collector = :c AND at <= :since), 0) ORDER BY at, seq",
            {"c": collector, "since": since, "until": until},
        ).fetchall()
        if 0 < since <= first - SECOND and not any(row["state"] == ENDED for row in rows):
            periods.append(
                Blind(collector, since, min(first, until), NOT_STARTED, [row["seq"] for row in rows[:1]])
            )
        for row, following in zip_longest(rows, rows[1:]):
            length = (following["at"] if following else until) - row["at"]
            broken_off = following["state"] == "up" if following else stopped
            if row["state"] == ENDED:
                continue
            if row["state"] not in _WATCHING:
                cause = row["error"] or "stopped"
            elif length > _OVERDUE or broken_off:
                cause = "stopped without a word"
            else:
                continue
            if length >= SECOND:
                evidence = [one["seq"] for one in (row, following) if one]
                periods.append(
                    Blind(
                        collector,
                        row["at"],
                        following and following["at"],
                        cause,
                        evidence,
                        row["state"] in _WATCHING,
                    )
                )
    return sorted(periods, key=lambda period: (period.start, period.collector))


def watched_share(periods: list[Blind], collectors: set[str], since: int, until: int) -> float:
    """The share of the time in which any of these collectors was watching."""
    batches = sorted(
        (min(max(at, since), until), change)
        for one in periods
        if one.collector in collectors
        for at, change in ((one.start, 1), (one.end or until, -1))
    )
    blind = dark = 0
    for (at, change), (following, _) in pairwise(batches):
        blind += change
        dark += following - at if blind >= len(collectors) else 0
    return 1 - dark / max(1, until - since) if collectors else 0.0


class Outage(NamedTuple):
    """A collector said that it had lost events (`gap`), or had `failed`."""

    collector: str
    state: str
    at: int
    seq: int
    error: str
    end: int
    """When it was back, or we stop following it."""
    back: int | None
    """The `seq` of the event that says it is back."""


def _outage(cx: Context, key: str) -> Outage:
    query = "SELECT collector, state, at, seq, error FROM watch_states WHERE seq = ? AND state IN ('gap', 'failed')"
    row = cx.db.execute(query, (int(key[1:]),)).fetchone()
    query = f"SELECT at, seq FROM watch_states WHERE collector = ? AND at > ? AND state IN {_WATCHING} ORDER BY at LIMIT 1"
    back = cx.db.execute(query, (row["collector"], row["at"])).fetchone()
    return Outage(*row, *(back or (row["at"] + _FOLLOWED_FOR, None)))


OUTAGES = Subjects(
    _outage,
    lambda _, batch: [
        f"v{e.seq}" for e in batch.events("coverage") if e.body.get("state") in ("gap", "failed")
    ],
    selected("SELECT 'v' || seq FROM watch_states WHERE state IN ('gap', 'failed')"),
    lambda outage: (outage.at, outage.at if outage.state == "gap" else outage.end),
)


class Delivered(NamedTuple):
    source: str
    events: int
    last_recorded: int


def deliveries(cx: Context) -> list[Delivered]:
    """By each source but our own."""
    ours = ("service", "config", "operator", "schedule")
    query = f"SELECT source, events, last_recorded FROM sources WHERE source NOT IN {ours}"
    return [Delivered(*row) for row in cx.db.execute(query)]


def repos_on_record(cx: Context) -> set[str]:
    return {row[0] for row in cx.db.execute("SELECT repo FROM repo_names")}
