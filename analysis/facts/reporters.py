"""Which source reported each session's calls in each minute, and so where one fell silent.

Marks `silence` with the key of each report after which one may have begun or ended.
"""

import sqlite3
from dataclasses import dataclass, field
from typing import NamedTuple

from ...schemas.entry import Entry
from ...schemas.times import FOREVER, MINUTE
from ..index.context import Context
from ..index.rows import insert_many, insert_one
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked, selected

_COMMITS = "git"
_MEDIA = ("hook", "otlp", "span", "transcript")
_ENOUGH_MINUTES = 2
"""Minutes with tool calls that the silent source must have missed. One commit is enough."""
_LOOKED_AT = 200
_ONE_OFF = frozenset({"transcript", "import"})
"""A file that was imported once was never going to say more."""
_MOST_SESSIONS = 10_000


@dataclass(slots=True)
class _Session:
    """By medium: its row in `reporters`, and the latest minute in which it, or git, saw the session at work."""

    reporters: dict[str, int] = field(default_factory=dict)
    latest: dict[str, int] = field(default_factory=dict)

    def keeps_pace(self, medium: str, minute: int, allowed: int) -> bool:
        """Note a report, and say whether it surely begins and ends no silence.

        That is so if it comes in order of time, while no source is more than `allowed` minutes behind.
        """
        watched = [self.latest.get(one, minute) for one in self.reporters if one not in _ONE_OFF]
        self.latest[medium] = max(minute, self.latest.get(medium, minute))
        if not watched or len(self.latest) == 1:
            return True
        return max(watched) <= minute and max(self.latest.values()) - min(watched) <= allowed


class Reporters(Stage):
    """Each source that reports a session's tool calls should report them all, so it is a check on the others.

    A reporter is one source of one session. `reports` holds its first report in each minute.
    """

    name = "reporters"
    schema = """
    CREATE TABLE reporters (reporter INTEGER PRIMARY KEY, who TEXT, medium TEXT, repo TEXT, UNIQUE (who, medium));
    CREATE TABLE reports (reporter INT, minute INT, seq INT, PRIMARY KEY (reporter, minute)) WITHOUT ROWID;
    CREATE VIEW reports_by_minute AS SELECT * FROM reporters JOIN reports USING (reporter);
    CREATE TABLE session_commits (seq INTEGER PRIMARY KEY, who TEXT, minute INT);
    CREATE INDEX session_commits_who ON session_commits (who, minute);
    CREATE TABLE busy_minutes (minute INTEGER PRIMARY KEY, at INT, seq INT);
    """

    def update(self, batch: Batch) -> None:
        self._sessions: dict[str, _Session] = self.cx.cache.setdefault("reporters", {})
        if len(self._sessions) > _MOST_SESSIONS:
            self._sessions.clear()
        for who, minute in sorted(self._take_reports(batch) | self._take_commits(batch)):
            self._around(batch, who, minute)

    def _session(self, who: str) -> _Session:
        if (session := self._sessions.get(who)) is None:
            session = self._sessions[who] = _Session()
            query = (
                "SELECT medium, reporter, (SELECT max(minute) FROM reports WHERE reporter = r.reporter)"
                " FROM reporters r WHERE who = ?"
            )
            for medium, reporter, last in self.db.execute(query, (who,)):
                session.reporters[medium], session.latest[medium] = reporter, last
            query = "SELECT max(minute) FROM session_commits WHERE who = ?"
            if (last := self.db.execute(query, (who,)).fetchone()[0]) is not None:
                session.latest[_COMMITS] = last
        return session

    def _take_reports(self, batch: Batch) -> set[tuple[str, int]]:
        """Returns the sessions and minutes around which a silence may have begun or ended."""
        firsts: dict[tuple, Entry] = {}
        for entry in batch.events("tool_call"):
            seen_by = "seen_by" in entry.body and _medium(entry)
            firsts.setdefault(
                (entry.session or entry.agent, entry.source, seen_by, entry.at // MINUTE), entry
            )
        rows, doubtful, busy = [], set(), {}
        allowed = self.cx.config.policy.silence // MINUTE
        for (who, _, _, minute), entry in firsts.items():
            busy.setdefault(minute, entry)
            if not who:
                continue
            session, medium = self._session(who), _medium(entry)
            if session.latest.get(medium) == minute:
                continue
            if medium not in session.reporters:
                added = insert_one(self.db, "reporters", who=who, medium=medium, repo=entry.repo)
                session.reporters[medium] = added.lastrowid or 0
            rows.append((session.reporters[medium], minute, entry.seq))
            if not session.keeps_pace(medium, minute, allowed):
                doubtful.add((who, minute))
        insert_many(self.db, "reports", "reporter, minute, seq", rows, "IGNORE")
        for minute, entry in busy.items():
            insert_one(self.db, "busy_minutes", "IGNORE", minute=minute, at=entry.at, seq=entry.seq)
        return doubtful

    def _take_commits(self, batch: Batch) -> set[tuple[str, int]]:
        doubtful: set[tuple[str, int]] = set()
        allowed = self.cx.config.policy.silence // MINUTE
        for commit in batch.changed("commit").values():
            if not batch.is_new(commit.seq):
                query = "DELETE FROM session_commits WHERE seq = ? RETURNING who, minute"
                doubtful.update(map(tuple, self.db.execute(query, (commit.seq,)).fetchall()))
            who, minute = commit.committer.session or commit.committer.agent, commit.at // MINUTE
            if who and not commit.fetched:
                if not self._session(who).keeps_pace(_COMMITS, minute, allowed):
                    doubtful.add((who, minute))
                insert_one(self.db, "session_commits", seq=commit.seq, who=who, minute=minute)
        return doubtful

    def _around(self, batch: Batch, who: str, minute: int) -> None:
        """Mark each source's last report before this minute, and its report in it."""
        query = (
            "SELECT minute FROM reports_by_minute WHERE who = ? AND medium = ? AND minute <= ?"
            " ORDER BY minute DESC LIMIT 2"
        )
        for medium in self._session(who).reporters.keys() - _ONE_OFF:
            for (last,) in self.db.execute(query, (who, medium, minute)).fetchall():
                batch.mark_changed("silence", f"s{last} {medium} {who}")


def _medium(entry: Entry) -> str:
    seen_by = entry.body.get("seen_by")
    if type(seen_by) is str and seen_by in _MEDIA:
        return seen_by
    return "import" if entry.source.startswith("import:") else entry.source


class Report(NamedTuple):
    minute: int
    seq: int
    medium: str


class Silence(NamedTuple):
    who: str
    repo: str | None
    last: Report
    missed: list[Report]
    """What other sources reported meanwhile."""
    resumed: Report | None


def _silence(cx: Context, key: str) -> Silence | None:
    """After one report of a source, if others saw enough that it did not."""
    minute, reporter = key[1:].split(" ", 1)
    who, medium, repo = _reporter(cx, reporter)
    columns, own = "SELECT minute, seq, medium FROM reports_by_minute", "who = :who AND medium = :medium"
    values = {"who": who, "medium": medium, "last": int(minute)}
    rows = cx.db.execute(f"{columns} WHERE {own} AND minute >= :last ORDER BY minute LIMIT 2", values)
    last, resumed, *_ = [*(Report(*row) for row in rows), None]
    assert last
    due = last.minute + 1 + cx.config.policy.silence // MINUTE
    values["before"] = resumed.minute - 1 if resumed else FOREVER
    if values["before"] <= due:
        return None
    between = f"minute > :last + 1 AND minute < :before ORDER BY minute LIMIT {_LOOKED_AT}"
    query = f"SELECT minute, seq, '{_COMMITS}' FROM session_commits WHERE who = :who AND {between}"
    missed = [Report(*row) for row in cx.db.execute(query, values)]
    commits = any(report.minute >= due for report in missed)
    for (other,) in cx.db.execute(
        "SELECT medium FROM reporters WHERE who = :who AND medium != :medium", values
    ).fetchall():
        missed += [
            Report(*row)
            for row in cx.db.execute(f"{columns} WHERE {own} AND {between}", values | {"medium": other})
        ]
    minutes = {report.minute for report in missed}
    silent = commits or (len(minutes) >= _ENOUGH_MINUTES and max(minutes) >= due)
    return Silence(who, repo, last, sorted(missed), resumed) if silent else None


def _reporter(cx: Context, name: str) -> sqlite3.Row:
    """By its medium and its `who`, either of which may hold spaces."""
    splits = [(name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == " "]
    query = "SELECT who, medium, repo FROM reporters WHERE medium = ? AND who = ?"
    return next(row for split in splits for row in cx.db.execute(query, split))


SILENCES = Subjects(
    _silence,
    marked("silence"),
    selected(f"""
        SELECT 's' || minute || ' ' || medium || ' ' || who FROM (
            SELECT *, lead(minute) OVER (PARTITION BY reporter ORDER BY minute) AS next FROM reports_by_minute
            WHERE medium NOT IN {tuple(sorted(_ONE_OFF))})
        WHERE next IS NULL OR next > minute + 2"""),
    lambda silence: (silence.last.minute * MINUTE, silence.last.minute * MINUTE),
)


def first_call_between(cx: Context, start: int, end: int) -> int | None:
    """The `seq` of an early report of a call between two times, by any source."""
    query = "SELECT seq FROM busy_minutes WHERE minute >= ? AND at > ? AND at < ? ORDER BY minute LIMIT 1"
    return next((row[0] for row in cx.db.execute(query, (start // MINUTE, start, end))), None)
