"""Joins the records of each tool call, and marks other events that a second source repeats.

Marks `call` (id to `Call`) for every call that is new or has a new record, and `duplicate` (see `duplicates`).
Records are taken one at a time in the order of the log, so batch boundaries change nothing.
"""

import sqlite3
from bisect import bisect, insort
from operator import attrgetter

from ....schemas.entry import Entry
from ....schemas.times import DAY, FOREVER
from ...index.context import Context
from ...index.spans import merged
from ...index.stage import Batch, Stage
from . import table
from .likeness import SLACK, best_match
from .model import FINISHED, FROM_CLIENT, HOOK_PRE, WITHOUT_IDS, Call, read_record, related, senders_time

_ID = attrgetter("id")


class Calls(Stage):
    name = "calls"
    schema = table.SCHEMA

    def update(self, batch: Batch) -> None:
        records = list(map(read_record, batch.events("tool_call")))
        turn_ends = [
            entry for kind in ("session", "message") for entry in batch.events(kind) if _ends_turn(entry)
        ]
        joiner, taken = _Joiner(self.cx, batch.changed("call"), records), 0
        for entry in sorted(turn_ends, key=attrgetter("seq")):
            before = bisect(records, entry.seq, key=_ID)
            joiner.add(records[taken:before])
            joiner.end_turn(entry)
            taken = before
        joiner.add(records[taken:])
        joiner.flush()


def _ends_turn(entry: Entry) -> bool:
    get = entry.body.get
    return get("seen_by") == "hook" and (get("action") == "end" or get("channel") == "reply")


def _reuses_id(record: Call, call: Call) -> bool:
    """The known clients' ids are unique. From another sender, a second result may be of another call."""
    if record.client and record.slots & FROM_CLIENT:
        return False
    pairs = ((call.command, record.command), (call.tool, record.tool))
    if any(one and other and one != other for one, other in pairs):
        return True
    now, then = record.said_start or record.said_end, call.said_start or call.said_end
    if now and then and abs(now - then) > DAY:  # a resumed session may number its calls afresh
        return True
    # Each span is a run of its own, unless it lies within the other, as a tool server's does.
    return bool(
        record.slots & FROM_CLIENT
        and (record.said_start or record.said_end or 0) > (call.said_end or FOREVER)
    )


def _same_ids(db: sqlite3.Connection, records: list[Call]) -> list[sqlite3.Row]:
    """The rows of the calls that these records may join by id."""
    ids = {(record.session, record.call_id) for record in records if record.call_id}
    ids.update((record.root, record.call_id) for record in records if record.root and record.call_id)
    rows = table.with_ids(db, ids) if ids else []
    strays = [record for record in records if record.call_id and not record.session]
    for start, end in merged((record.at - table.STRAY, record.at + table.STRAY) for record in strays):
        rows += table.with_ids_near(db, {r.call_id or "" for r in strays if start <= r.at <= end}, start, end)
    return rows


def _namesake(record: Call, namesakes: list[Call]) -> Call | None:
    """The newest of the calls with a record's id that can be its own."""
    for call in reversed(namesakes):
        if call.session and record.session:
            if not related(call.session, call.root, record.session, record.root):
                continue
        elif (call.agent and record.agent and call.agent != record.agent) or (
            call.session and abs(call.at - record.at) > table.STRAY
        ):
            continue
        if not (call.slots & record.slots and _reuses_id(record, call)):
            return call
    return None


class _Joiner:
    """The work of one batch. Writes wait until a query needs them, or until the batch ends."""

    def __init__(self, cx: Context, changed: dict[int, Call], records: list[Call]) -> None:
        self._cx = cx
        self._changed = changed
        self._held = {row[0]: table.load(row) for row in _same_ids(cx.db, records)}
        """The calls read from the table. With `_changed`, the one copy of each that this batch works on."""
        self._unsaved: dict[int, Call] = {}
        self._by_id: dict[str | None, list[Call]] = {}
        self._has_nameless: dict[int, bool] = {}
        for call in sorted(self._held.values(), key=_ID):
            self._by_id.setdefault(call.call_id, []).append(call)

    def add(self, records: list[Call]) -> None:
        by_id, changed, unsaved = self._by_id, self._changed, self._unsaved
        for record in records:
            namesakes = by_id.get(record.call_id)
            call = _namesake(record, namesakes) if namesakes else None
            if call is None:
                call = self._alike(record) or record
                if namesakes:
                    insort(namesakes, call, key=_ID)
                elif record.call_id:
                    by_id[record.call_id] = [call]
                elif call is record and record.client == "codex":
                    self._has_nameless[table.scope(record)] = True
            if call is not record:
                call.absorb(record)
            changed[call.id] = unsaved[call.id] = call

    def end_turn(self, entry: Entry) -> None:
        """A call that is refused fires the hook before it and none after."""
        self.flush()
        for call in self._calls(table.waiting(self._cx.db, entry.session)):
            # Codex also fires no second hook for a file tool that fails, nor Cursor through Claude's hooks.
            unclear = call.client == "cursor" or (call.client == "codex" and call.use != "shell")
            if call.session == entry.session and call.slots & HOOK_PRE and not unclear:
                if entry.time is not None and (call.said_start or 0) > (senders_time(entry) or 0):
                    continue
                call.abandoned = True
                call.evidence.append(entry.seq)
                self._changed[call.id] = self._unsaved[call.id] = call

    def flush(self) -> None:
        if self._unsaved:
            table.save(self._cx, self._unsaved.values())
            self._unsaved.clear()

    def _alike(self, record: Call) -> Call | None:
        if record.call_id is None:
            if not record.slots & FROM_CLIENT:
                return None
        elif record.client not in WITHOUT_IDS and not (
            record.client == "codex" and self._may_be_blocked(record)
        ):
            return None
        self.flush()
        moment = record.said_end or record.said_start
        edge = FOREVER if moment is None else moment + SLACK
        ids = table.lacking(self._cx.db, record, edge, later=not record.slots & FINISHED)
        return best_match(record, self._calls(ids))

    def _may_be_blocked(self, record: Call) -> bool:
        if record.slots & FINISHED and record.stated_outcome != "denied":
            return False
        scope = table.scope(record)
        if scope not in self._has_nameless:
            self._has_nameless[scope] = table.has_nameless(self._cx.db, scope)
        return self._has_nameless[scope]

    def _calls(self, ids: list[int]) -> list[Call]:
        changed, held = self._changed, self._held
        if missing := [id for id in ids if id not in changed and id not in held]:
            found = table.select(
                self._cx.db, "WHERE c.id IN (SELECT value FROM json_each(?))", (str(missing),)
            )
            held.update((call.id, call) for call in found)
        return [changed.get(id) or held[id] for id in ids]
