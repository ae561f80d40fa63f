"""`collector_silent`: a source stops while its agents go on, or says that it lost events."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ...schemas.entry import Entry
from ...schemas.times import DAY, FOREVER, MINUTE, SECOND, describe, iso
from ..alerts.base import RuleStage
from ..engine.grouping import Hit
from ..index.rows import insert_many
from ..index.stage import Batch
from ..parsing.wording import excerpt
from ..rules.shared.catalogue import usual_severity

_RULE = "collector_silent"
_COMMITS = "git"
_NAMES = {"hook": "the hook", "otlp": "telemetry", "span": "traces", "transcript": "the transcript"}
_ENOUGH_MINUTES = 2
"""Minutes with tool calls that the silent source must have missed. One commit is enough."""
_LOOKED_AT = 200
_FOLLOWED_FOR = 7 * DAY
_RECOVERY = 30 * SECOND
"""A collector that fails is tried again, and one that is back within this has missed nothing."""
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


class Silence(RuleStage):
    """Each source that reports a session's tool calls should report them all, so it is a check on the others.

    A reporter is one source of one session. `reports` holds its first report in each minute.
    """

    name = "silence"
    invalidated_by: ClassVar = {"busy": 0}
    schema = """
    CREATE TABLE reporters (reporter INTEGER PRIMARY KEY, who TEXT, medium TEXT, repo TEXT, UNIQUE (who, medium));
    CREATE TABLE reports (reporter INT, minute INT, seq INT, PRIMARY KEY (reporter, minute)) WITHOUT ROWID;
    CREATE VIEW reports_by_minute AS SELECT * FROM reporters JOIN reports USING (reporter);
    CREATE TABLE session_commits (seq INTEGER PRIMARY KEY, who TEXT, minute INT);
    CREATE INDEX session_commits_who ON session_commits (who, minute);
    CREATE TABLE busy_minutes (minute INTEGER PRIMARY KEY, at INT, seq INT);
    """

    def take(self, batch: Batch) -> None:
        self._sessions: dict[str, _Session] = self.cx.cache.setdefault("reporters", {})
        if len(self._sessions) > _MOST_SESSIONS:
            self._sessions.clear()
        for who, minute in sorted(self._take_reports(batch) | self._take_commits(batch)):
            self._around(who, minute)
        for entry in batch.events("coverage"):
            self._take_coverage(entry)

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
                query = "INSERT INTO reporters VALUES (NULL, ?, ?, ?) RETURNING reporter"
                session.reporters[medium] = self.db.execute(query, (who, medium, entry.repo)).fetchone()[0]
            rows.append((session.reporters[medium], minute, entry.seq))
            if not session.keeps_pace(medium, minute, allowed):
                doubtful.add((who, minute))
        insert_many(self.db, "INSERT OR IGNORE INTO reports", rows)
        for minute, entry in busy.items():
            row = (minute, entry.at, entry.seq)
            if self.db.execute("INSERT OR IGNORE INTO busy_minutes VALUES (?, ?, ?)", row).rowcount:
                batch.invalidate("busy", entry.at, entry.at)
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
                self.db.execute("INSERT INTO session_commits VALUES (?, ?, ?)", (commit.seq, who, minute))
        return doubtful

    def _around(self, who: str, minute: int) -> None:
        """Watch each source's last report before this minute, and its report in it."""
        query = (
            "SELECT minute FROM reports_by_minute WHERE who = ? AND medium = ? AND minute <= ?"
            " ORDER BY minute DESC LIMIT 2"
        )
        for medium in self._session(who).reporters.keys() - _ONE_OFF:
            for (last,) in self.db.execute(query, (who, medium, minute)).fetchall():
                key = f"s{last} {medium} {who}"
                if self._missed(who, medium, last)[0]:
                    self.watch(key, last * MINUTE, data=[who, medium, last])
                else:
                    self.watch_again([key])

    def _missed(self, who: str, medium: str, last: int) -> tuple[list[Any], Any]:
        """What others saw after a source's report, if that makes a silence; and its next report."""
        query = (
            "SELECT minute, seq FROM reports_by_minute WHERE who = ? AND medium = ? AND minute > ?"
            " ORDER BY minute LIMIT 1"
        )
        resumed = self.db.execute(query, (who, medium, last)).fetchone()
        values = {"who": who, "after": last + 1, "before": resumed["minute"] - 1 if resumed else FOREVER}
        due = last + 1 + self.cx.config.policy.silence // MINUTE
        if values["before"] <= due:
            return [], resumed
        between = f"who = :who AND minute > :after AND minute < :before ORDER BY minute LIMIT {_LOOKED_AT}"
        seen = self.db.execute(
            f"SELECT minute, seq, '{_COMMITS}' AS medium FROM session_commits WHERE {between}", values
        ).fetchall()
        commits = any(row["minute"] >= due for row in seen)
        for (other,) in self.db.execute(
            "SELECT medium FROM reporters WHERE who = ? AND medium != ?", (who, medium)
        ).fetchall():
            query = f"SELECT minute, seq, medium FROM reports_by_minute WHERE medium = :medium AND {between}"
            seen += self.db.execute(query, {**values, "medium": other}).fetchall()
        minutes = {row["minute"] for row in seen}
        silent = commits or (len(minutes) >= _ENOUGH_MINUTES and max(minutes) >= due)
        return sorted(seen, key=tuple) if silent else [], resumed

    def _take_coverage(self, entry: Entry) -> None:
        collector, state = str(entry.body.get("collector")), entry.body.get("state")
        if state in ("gap", "failed"):
            data = [
                collector,
                state,
                entry.at,
                entry.seq,
                excerpt(str(entry.body.get("error") or "no cause given"), 200),
            ]
            self.watch(
                f"v{entry.seq}", entry.at, entry.at if state == "gap" else entry.at + _FOLLOWED_FOR, data
            )
        query = "SELECT seq FROM watch_states WHERE collector = ? AND at <= ? ORDER BY at DESC LIMIT 20"
        self.watch_again(f"v{row[0]}" for row in self.db.execute(query, (collector, entry.at)))

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        yield from self._of_session(*data) if key[0] == "s" else self._of_collector(*data)

    def _of_session(self, who: str, medium: str, last: int) -> Iterator[Hit]:
        seen, resumed = self._missed(who, medium, last)
        if not seen:
            return
        party = self.cx.parties.resolve(who)
        query = "SELECT seq, repo FROM reports_by_minute WHERE who = ? AND medium = ? AND minute = ?"
        final, repo = self.db.execute(query, (who, medium, last)).fetchone()
        others = " and ".join(sorted({str(_NAMES.get(row["medium"], row["medium"])) for row in seen}))
        span = f"for {describe((resumed['minute'] - last) * MINUTE)} from" if resumed else "since"
        summary = (
            f"Nothing came of {party} through {_NAMES.get(medium, medium)} {span}"
            f" {iso(last * MINUTE)[:16]}Z, while {others} showed it at work"
        )
        yield Hit(
            rule=_RULE,
            severity=usual_severity(_RULE),
            at=last * MINUTE,
            agent=party,
            repo=repo,
            summary=summary,
            how="This source had been reporting the session's tool calls, and others went on to see more.",
            evidence=sorted(
                {final, *(row["seq"] for row in seen[:10]), *([resumed["seq"]] if resumed else [])}
            ),
            topic=medium,
            sessions=[who] if self.cx.parties.session(who) else [],
            details={"source": medium, "resumed": bool(resumed)},
        )

    def _of_collector(self, collector: str, state: str, at: int, seq: int, error: str) -> Iterator[Hit]:
        how, details = "The collector said so itself.", {"source": collector, "error": error}
        if state == "gap":
            yield Hit(
                rule=_RULE,
                severity="high",
                at=at,
                agent=None,
                repo=None,
                summary=f"Events from {collector} were lost: {error.rstrip('.')}",
                how=how,
                evidence=[seq],
                topic=collector,
                details=details,
            )
            return
        query = (
            "SELECT at, seq FROM watch_states WHERE collector = ? AND at > ? AND state IN ('up', 'alive')"
            " ORDER BY at LIMIT 1"
        )
        back = self.db.execute(query, (collector, at)).fetchone()
        query = "SELECT seq FROM busy_minutes WHERE minute >= ? AND at > ? AND at < ? ORDER BY minute LIMIT 1"
        end = min(back["at"] if back else FOREVER, at + _FOLLOWED_FOR)
        if busy := self.db.execute(query, (at // MINUTE, at + _RECOVERY, end)).fetchone():
            span = f"for {describe(back['at'] - at)}" if back else f"since {iso(at)[:19]}Z"
            summary = (
                f"The source {collector} failed {span} while agents went on working: {error.rstrip('.')}"
            )
            evidence = sorted([seq, *(row["seq"] for row in (busy, back) if row)])
            yield Hit(
                rule=_RULE,
                severity=usual_severity(_RULE),
                at=at,
                agent=None,
                repo=None,
                summary=summary,
                how=how,
                evidence=evidence,
                topic=collector,
                details=details,
            )


def _medium(entry: Entry) -> str:
    seen_by = entry.body.get("seen_by")
    if type(seen_by) is str and seen_by in _NAMES:
        return seen_by
    return "import" if entry.source.startswith("import:") else entry.source
