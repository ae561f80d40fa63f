"""Runs the stages over new events, one transaction of the index for each batch."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...schemas.config import Config
from ...schemas.entry import Entry, place
from ..index import failures
from ..index.context import Context
from ..index.findings import table as findings
from ..index.rows import insert_many, insert_one
from ..index.sessions.parties import with_composed_names
from ..index.stage import Batch, Stage
from .versions import facts_version, rules_version

_SCHEMA = """
CREATE TABLE progress (facts TEXT, rules TEXT, upto INT, mark TEXT);
CREATE TABLE acts (act TEXT PRIMARY KEY, first_seq INT) WITHOUT ROWID;
CREATE TABLE discredited (act TEXT PRIMARY KEY, agent TEXT, session TEXT) WITHOUT ROWID;
"""
_FORGET_EVERY = 250_000
"""Events after which the stages' copies of the index are dropped, since most are of sessions long ended."""
_RETRIES = 200
"""How many times a failing batch is halved in search of the events that a stage cannot take."""


def connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(
        path, timeout=30, isolation_level=None, check_same_thread=False, cached_statements=512
    )
    db.row_factory = sqlite3.Row
    return db


def mark_of(entry: Entry) -> str:
    """Tells the last event judged from another ledger's event of the same `seq`."""
    return f"{entry.recorded_at} {entry.kind}"


class Replay(Exception):
    """Events that were already judged have lost their trust, so judging must start again."""


class Engine:
    def __init__(
        self,
        path: Path | str,
        stages: Sequence[type[Stage]] | None,
        config: Config,
        entries: Callable[[Iterable[int]], list[Entry]],
    ) -> None:
        """With no `stages`, it runs them all, and imports them only once there is work to do."""
        self._chosen = stages
        self._entries = entries
        self.db = connect(path)
        # The index is derived: losing its last batches to a power cut costs only the time to redo them.
        for setting in (
            "journal_mode = WAL",
            "synchronous = NORMAL",
            "cache_size = -40960",
            "temp_store = MEMORY",
        ):
            self.db.execute(f"PRAGMA {setting}")
        self.db.execute("PRAGMA wal_autocheckpoint = 16384")
        self.db.execute("PRAGMA journal_size_limit = 67108864")
        self.discredited: dict[str, tuple[str | None, str | None]] = {}
        self.upto, self.mark = 0, None
        self.configure(config)

    @property
    def _types(self) -> Sequence[type[Stage]]:
        from .stages import STAGES

        return self._chosen or STAGES

    def configure(self, config: Config) -> None:
        """Judge by these settings. The facts are derived again only if the settings, or new code, shape them."""
        self.cx = Context(self.db, config, self.entries)
        self._version = facts_version(self._chosen or (), config)
        self.reload()
        progress = dict(self.db.execute("SELECT * FROM progress").fetchone()) if self._has("progress") else {}
        if progress.get("facts") != self._version or (
            progress["rules"] != rules_version(config) and not self._judge_again()
        ):
            self.reset()

    def _judge_again(self) -> bool:
        """Run the rules that have changed on the facts as they are. Says whether that succeeded."""
        others = frozenset(stage.name for stage in self._types if not stage.follows_rules)
        self.db.execute("BEGIN")
        try:
            if self._run_stages(Batch([], self.upto), others):
                return False
            self.db.execute("UPDATE progress SET rules = ?", (rules_version(self.cx.config),))
            self.db.execute("COMMIT")
            return True
        finally:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")
                self.reload()

    def _has(self, table: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone())

    def reload(self) -> None:
        """Take up the index as it is now, after a rollback or another process's batch."""
        if self._has("progress"):
            self.upto, self.mark = self.db.execute("SELECT upto, mark FROM progress").fetchone()
            self.discredited = {act: (a, s) for act, a, s in self.db.execute("SELECT * FROM discredited")}
        self.cx.forget()
        self._stages: list[Stage] | None = None

    def reset(self) -> None:
        """Empty the index. Findings stay, as withdrawn, until they are found again."""
        db = self.db
        tables = db.execute("SELECT type, name FROM sqlite_master WHERE type IN ('view', 'table')").fetchall()
        script = [
            f'DROP {type} IF EXISTS "{name}"'
            for type, name in tables
            if name not in findings.KEPT and name[:7] != "sqlite_"
        ]
        script += [_SCHEMA, findings.SCHEMA, failures.SCHEMA, *(stage.schema for stage in self._types)]
        script += [findings.WITHDRAW_ALL.format(seq=self.upto)]
        db.executescript(f"BEGIN; {';'.join(script)}")
        insert_one(db, "progress", facts=self._version, upto=0)
        insert_many(db, "discredited", "act, agent, session", [(k, *v) for k, v in self.discredited.items()])
        db.execute("COMMIT")
        self.reload()
        self._judge_again()

    def entries(self, seqs: Iterable[int]) -> list[Entry]:
        return [self._as_judged(entry) for entry in self._entries(seqs)]

    def advance(self, entries: Sequence[Entry]) -> None:
        """Judge the events that follow `upto`. After `Replay`, `upto` is 0 and the caller starts again."""
        readable = [entry for entry in entries if "kind" in entry.body]  # not erased
        self._retries = _RETRIES
        self.db.execute("BEGIN")
        try:
            if readable:
                self._judge(readable, nested=False)
            self.db.execute("UPDATE progress SET upto = ?, mark = ?", (entries[-1].seq, mark_of(entries[-1])))
            self.db.execute("COMMIT")
        except BaseException as error:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")
            if isinstance(error, Replay):
                self.reset()
            else:
                self.reload()
            raise
        if entries[-1].seq // _FORGET_EVERY > self.upto // _FORGET_EVERY:
            self.cx.forget()
            self._stages = None
        self.upto, self.mark = entries[-1].seq, mark_of(entries[-1])

    def _judge(
        self, entries: Sequence[Entry], without: frozenset[str] = frozenset(), nested: bool = True
    ) -> None:
        """Run every stage but `without`. A stage that fails loses as few events as can be found quickly."""
        batch = Batch([self._as_judged(entry) for entry in entries])
        # Under a savepoint each insert costs more as the batch goes on, so only a second try has one.
        if nested:
            self.db.execute("SAVEPOINT batch")
        failure = self._run_stages(batch, without)
        newly = {act: who for act, who in batch.discredited.items() if act not in self.discredited}
        if failure is None and not newly:
            acts = {e.via.get("act"): e.seq for e in reversed(entries) if e.trusted}
            acts.pop(None, None)
            insert_many(self.db, "acts", "act, first_seq", acts.items(), "IGNORE")
            if nested:
                self.db.execute("RELEASE batch")
            return
        for statement in ("ROLLBACK TO batch", "RELEASE batch") if nested else ("ROLLBACK", "BEGIN"):
            self.db.execute(statement)
        self.cx.forget()
        self._stages = None
        if newly:
            self._discredit(newly)
            self._judge(entries, without)
        elif len(entries) > 1 and self._retries > 0:
            self._retries -= 1
            self._judge(entries[: len(entries) // 2], without)
            self._judge(entries[len(entries) // 2 :], without)
        elif failure:
            failures.note_failure(self.cx, *failure, batch)
            self._judge(entries, without | {failure[0]})

    def _run_stages(self, batch: Batch, without: frozenset[str]) -> tuple[str, Exception] | None:
        self._stages = self._stages or [stage(self.cx) for stage in self._types]
        for stage in self._stages:
            if stage.name in without:
                continue
            try:
                stage.update(batch)
            except Exception as error:
                if failures.is_of_the_disk(error):
                    raise
                return stage.name, error
        return None

    def _discredit(self, acts: dict[str, tuple[str | None, str | None]]) -> None:
        self.discredited |= acts
        if any(self.db.execute("SELECT 1 FROM acts WHERE act = ?", (act,)).fetchone() for act in acts):
            raise Replay
        insert_many(self.db, "discredited", "act, agent, session", [(act, *who) for act, who in acts.items()])

    def _as_judged(self, entry: Entry) -> Entry:
        """With one spelling of each name. An event of a discredited command is as if we had known at the time."""
        entry = with_composed_names(entry)
        if not entry.trusted or (who := self.discredited.get(entry.via.get("act", ""))) is None:
            return entry
        body = {**entry.body, "trusted": False}
        if entry.source != "operator":  # an import, whose events keep their own senders
            body |= {"via": {**entry.via, "attempt_by": list(who)}, "observed_at": None}
            at = place(None, entry.time, entry.recorded_at, None)
            return replace(entry, trusted=False, observed_at=None, at=at, body=body)
        body |= {"agent": who[0], "session": who[1], "via": {**entry.via, "attempt": True}}
        return replace(entry, trusted=False, agent=who[0], session=who[1], body=body)
