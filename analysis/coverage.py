"""What each source has delivered, and when turfwatch was watching it."""

from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from ..schemas.times import MINUTE, SECOND
from .context import Context
from .stage import Stage, Step

HEARTBEAT = 10 * MINUTE
"""How often a running collector says so. After a crash, its last word is where the blind period begins."""
_OVERDUE = HEARTBEAT + MINUTE
_WATCHING = ("up", "alive")


class Coverage(Stage):
    name = "coverage"
    schema = """
    CREATE TABLE sources (source TEXT PRIMARY KEY, events INT, last_recorded INT, last_seq INT) WITHOUT ROWID;
    CREATE TABLE repo_names (repo TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE watch_states (
        collector TEXT, at INT, seq INT, state TEXT, error TEXT, PRIMARY KEY (collector, at, seq)) WITHOUT ROWID;
    """

    def update(self, step: Step) -> None:
        sources = [entry.source for entry in step.entries]
        counts, last = Counter(sources), dict(zip(sources, step.entries, strict=True))
        self.db.executemany(
            "INSERT INTO sources VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET events = events + excluded.events, last_recorded = excluded.last_recorded, last_seq = excluded.last_seq",
            [(source, counts[source], entry.recorded_at, entry.seq) for source, entry in last.items()],
        )
        repos = {entry.repo for entry in step.entries}
        self.db.executemany("INSERT OR IGNORE INTO repo_names VALUES (?)", [(one,) for one in repos if one])
        self.db.executemany(
            "INSERT INTO watch_states VALUES (?, ?, ?, ?, ?)",
            [
                (
                    str(e.body.get("collector")),
                    e.at,
                    e.seq,
                    str(e.body.get("state")),
                    str(e.body.get("error") or ""),
                )
                for e in step.events("coverage")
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


def watch_states(cx: Context, now: int) -> dict[str, tuple[str, str]]:
    """Each collector's present state (`live`, `down` or `failed`), and its last error."""
    query = "SELECT collector, max(at) AS at, state, error FROM watch_states WHERE state != 'gap' GROUP BY 1"
    states = {}
    for row in cx.db.execute(query):
        live = row["state"] in _WATCHING and now - row["at"] <= _OVERDUE
        states[row["collector"]] = (
            "live" if live else "failed" if row["state"] == "failed" else "down",
            row["error"],
        )
    return states


def blind_periods(cx: Context, since: int, until: int) -> list[Blind]:
    """Between two times, once a source had first been watched."""
    periods = []
    for (collector,) in cx.db.execute("SELECT DISTINCT collector FROM watch_states").fetchall():
        rows = cx.db.execute(
            "SELECT * FROM watch_states WHERE collector = :c AND at <= :until AND at >= coalesce("
            "(SELECT max(at) FROM watch_states WHERE collector = :c AND at <= :since), 0) ORDER BY at, seq",
            {"c": collector, "since": since, "until": until},
        ).fetchall()
        for row, following in zip_longest(rows, rows[1:]):
            length = (following["at"] if following else until) - row["at"]
            restarted = following is not None and following["state"] == "up"
            if row["state"] not in _WATCHING:
                cause = row["error"] or "stopped"
            elif length > _OVERDUE or restarted:
                cause = "stopped without a word"
            else:
                continue
            if length >= SECOND:
                evidence = [one["seq"] for one in (row, following) if one]
                periods.append(Blind(collector, row["at"], following and following["at"], cause, evidence))
    return sorted(periods, key=lambda period: (period.start, period.collector))
