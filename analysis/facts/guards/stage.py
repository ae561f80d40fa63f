"""Keeps each guard's changes. Marks `guard` with the key of each that weakens one."""

from dataclasses import replace
from typing import NamedTuple

import orjson

from ....schemas.entry import Entry
from ....schemas.events import Json
from ....schemas.times import DAY
from ...index.context import SAME_REPO, Context
from ...index.rows import insert_one
from ...index.stage import Batch, Stage
from ..watched import WatchedChange
from .weakening import GuardChange, weakening_of


class GuardState(NamedTuple):
    repo: str | None
    what: str
    path: str
    state: str
    since: int
    diff: str | None
    seq: int


class Guards(Stage):
    name = "guards"
    schema = """
    CREATE TABLE guard_changes (
        seq INT, guard TEXT, at INT, repo TEXT, what TEXT, path TEXT, state TEXT, hash TEXT, diff TEXT,
        PRIMARY KEY (guard, at, seq)) WITHOUT ROWID;
    CREATE TABLE weakenings (seq INTEGER PRIMARY KEY, start INT, end INT, data BLOB);
    CREATE INDEX weakenings_time ON weakenings (end, start);
    CREATE TABLE upkeep_acts (at INT, seq INT, PRIMARY KEY (at, seq)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        for entry in batch.events("guard", "config"):
            if entry.kind == "config":
                self._take_config(batch, entry)
            elif entry.body["op"] == "baseline":
                for one in entry.body["guards"]:
                    self._store(batch, entry, {**one, "after": one["hash"]})
            else:
                self._take_change(batch, entry, entry.body, WatchedChange.of(entry))
        for entry in batch.events("act"):
            if entry.trusted and entry.body.get("what") in ("init", "uninstall"):
                insert_one(self.db, "upkeep_acts", at=entry.at, seq=entry.seq)

    def _take_config(self, batch: Batch, entry: Entry) -> None:
        """Our configuration is read only when needed, so the edit may date from any time since the last."""
        query = "SELECT max(at) FROM guard_changes WHERE guard = 'config' AND at <= ?"
        last = self.db.execute(query, (entry.at,)).fetchone()[0]
        change = WatchedChange.of(entry)
        change = replace(change, file=change.path, start=max(last or 0, entry.at - DAY))
        body = {**entry.body, "guard": "config", "what": "config", "op": "changed", "state": "on"}
        self._take_change(batch, entry, body, change)

    def _take_change(self, batch: Batch, entry: Entry, body: Json, change: WatchedChange) -> None:
        self._store(batch, entry, body)
        guard = GuardChange.of(change, body, entry.observed_at is not None)
        if weakening_of(guard):
            insert_one(
                self.db,
                "weakenings",
                seq=entry.seq,
                start=change.start,
                end=change.end,
                data=orjson.dumps(guard),
            )
            batch.mark_changed("guard", f"g{entry.seq}")
            batch.invalidate("weakenings", change.start)

    def _store(self, batch: Batch, entry: Entry, body: Json) -> None:
        stated: Json = {name: body.get(name) for name in ("guard", "repo", "what", "path", "state", "diff")}
        insert_one(
            self.db, "guard_changes", "IGNORE", seq=entry.seq, at=entry.at, hash=body.get("after"), **stated
        )
        batch.invalidate(f"guard:{body['guard']}")


def guard_states(cx: Context, repo: str | None) -> list[GuardState]:
    """Each guard as it was last seen."""
    query = (
        "SELECT repo, what, path, iif(hash IS NULL, 'removed', state), max(at), diff, seq"
        f" FROM guard_changes WHERE {SAME_REPO} GROUP BY guard ORDER BY repo, path, what"
    )
    return [GuardState(*row) for row in cx.db.execute(query, {"repo": repo})]
