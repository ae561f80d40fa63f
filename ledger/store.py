"""The ledger: the only writer of events.

An event is acknowledged only after COMMIT. Repeats are dropped before a `seq` is given, so `seq` runs
from 1 with no gap, and leaf `seq - 1` of the tree is that event. The caller holds the home's lock.
"""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import orjson

from ..intake.redact import redact
from ..schemas import times
from ..schemas.delivery import Batch, Receipt, Reject
from ..schemas.entry import place
from ..schemas.errors import TurfwatchError, Unavailable
from ..schemas.events import Json
from ..schemas.limits import EVENTS_A_BLOCK, MAX_BLOCK, SMALL_EVENT, size_text
from . import merkle
from .database import Connection, Database, cause_of, literal
from .drafts import Draft, draft_batch, source_name
from .keys import Keys
from .leaf import SALT_BYTES, body_hash, envelope
from .quarantine import Quarantine
from .reader import Reader
from .rows import insert_events
from .seen import Fingerprints
from .stored import Stored
from .tree import TILE, Tree
from .weights import LIGHT, BlockSizes, block_of

_WEIGHTS = "weights"
_BLOCK_IS_FULL = (
    f"is over {SMALL_EVENT // 1024} KiB, and would bring {EVENTS_A_BLOCK:,} consecutive events to over"
    f" {size_text(MAX_BLOCK)}"
)


@dataclass
class _Waiting:
    batch: Batch
    drafts: list[Draft]
    receipt: Receipt
    done: bool = False
    failure: str | None = None


@dataclass
class _Transaction:
    now: int
    stored: list[Stored] = field(default_factory=list)
    rows: list[tuple] = field(default_factory=list)
    nodes: list[tuple[int, int, bytes]] = field(default_factory=list)
    prints: set[int] = field(default_factory=set)
    state: dict[tuple[str, str], Any] = field(default_factory=dict)
    weights: dict[int, int] = field(default_factory=dict)


class Ledger:
    def __init__(self, home: Path, clock: Callable[[], int] = times.now) -> None:
        self.home = home
        self.clock = clock
        self.keys = Keys(home / "keys" / "ledger.json")
        self.database = Database(home / "ledger.duckdb", home / "archive")
        self.tree = Tree(self.database, self.keys)
        self.weights = BlockSizes()
        self.read = Reader(self.database, self.weights)
        self.quarantine = Quarantine(home / "quarantine.jsonl")
        self.on_commit: Callable[[list[Stored]], None] = lambda stored: None
        """Called with each transaction's events, in order."""
        self.writing = threading.RLock()
        self.rewriting = threading.RLock()
        """Held, before `writing`, by work that replaces the files or must not see them replaced."""
        self._waiting: list[_Waiting] = []
        self._load()
        self._size_at_open = self.size

    def _load(self) -> None:
        size, last, sealed = self.database.rows(
            "SELECT max(seq), epoch_us(arg_max(recorded_at, seq)), (SELECT max(size) FROM checkpoints) FROM log"
        )[0]
        # Never give out a signed `seq` again, even if its row has been removed.
        self.size: int = max(size or 0, sealed or 0)
        self._last_recorded: int = last or 0
        self._frontier: merkle.Frontier | None = None
        self._seen = Fingerprints(self.database)
        self._state: dict[str, Json] = defaultdict(dict)
        for scope, key, value in self.database.rows("FROM state"):
            self._state[scope][key] = orjson.loads(value)
        weights = self._state.pop(_WEIGHTS, {})
        self.weights.by_block = {int(block): weight for block, weight in weights.items()}
        self.database.allow_memory(self.weights.memory({}))
        self._in_doubt = False

    def close(self) -> None:
        with self.writing:
            if self.size > self._size_at_open:
                with suppress(
                    TurfwatchError, duckdb.Error
                ):  # the events are safe, and `verify` shows the unsealed tail
                    self.seal()
            self.database.close()

    @contextmanager
    def replaced(self) -> Iterator[None]:
        """The block puts another ledger's files, and its keys, in place of these."""
        with self.writing:
            with self.database.closed():
                yield
            self.keys = Keys(self.home / "keys" / "ledger.json")
            self.tree = Tree(self.database, self.keys)
            self._load()

    def seal(self) -> str:
        """The signed checkpoint that covers every event so far."""
        with self.writing:
            return self.tree.seal(self.size, self.clock())

    def position(self, source: str) -> Json:
        return orjson.loads(orjson.dumps(self._state.get(f"position {source_name(source)}", {})))

    def tallies(self, what: str) -> dict[str, Json]:
        """For each source, the counts of its `skipped` or `rejected` records."""
        scopes = [scope for scope in list(self._state) if scope.startswith(f"{what} ")]
        return {scope.split(" ", 1)[1]: dict(self._state[scope]) for scope in scopes}

    def append(self, *batches: Batch) -> Receipt:
        """Store batches in one commit. Those that arrive during a commit share the next one."""
        mine, total = list(map(self._drafted, batches)), Receipt()
        self._waiting.extend(mine)
        with self.writing:
            if not all(one.done for one in mine):
                group = [self._waiting.pop(0) for _ in range(len(self._waiting))]
                self._commit_or_fail(group)
        for one in mine:
            if one.failure:
                raise Unavailable(f"The ledger could not store the events: {one.failure}.")
            total.add(one.receipt)
        return total

    def _drafted(self, batch: Batch) -> _Waiting:
        drafts, rejects = draft_batch(batch, self.keys.fingerprint_key, self.clock())
        return _Waiting(batch, drafts, Receipt(rejects=rejects, skipped=sum(batch.skipped.values())))

    def _commit_or_fail(self, group: list[_Waiting]) -> None:
        failure: str | None = "the write was interrupted"
        try:
            if self._in_doubt:
                self._reopen()
            self._in_doubt = True
            stored = self._commit(group)
            self._in_doubt, failure = False, None
        except (duckdb.Error, OSError, Unavailable) as error:
            # A full disk can fail a commit that is durable all the same, and DuckDB then refuses every
            # query. Only the file knows what was stored.
            failure = cause_of(error)
            with suppress(duckdb.Error, OSError, Unavailable):
                self._reopen()
            return
        finally:
            for waiting in group:
                waiting.done, waiting.failure = True, failure
        if stored:
            self.on_commit(stored)

    def _reopen(self) -> None:
        with self.database.closed():
            pass
        self._load()

    def _commit(self, group: list[_Waiting]) -> list[Stored]:
        now = self.clock()
        # Times keep their order through a small correction of the clock. A clock that was far ahead must
        # not hold every later event there.
        change = _Transaction(self._last_recorded if 0 < self._last_recorded - now < times.MINUTE else now)
        known = self._seen.among(
            {p for one in group for draft in one.drafts for p in (draft.key, draft.twin, *draft.former) if p}
        )
        for waiting in group:
            self._add_events(change, waiting, known)
            self._add_state(change, waiting)
            if waiting.receipt.rejects:
                self.quarantine.keep(source_name(waiting.batch.source), waiting.receipt.rejects, change.now)
        if change.weights:
            self.database.allow_memory(self.weights.memory(change.weights))
        if change.rows or change.state:
            with self.database.cursor() as db:
                db.execute("BEGIN")
                _write(db, change)
                db.execute("COMMIT")
        self.weights.by_block |= change.weights
        self.size += len(change.rows)
        self._last_recorded = change.now
        self._seen.add(change.prints)
        for (scope, key), value in change.state.items():
            if value is None:
                self._state[scope].pop(key, None)
            else:
                self._state[scope][key] = orjson.loads(value)
        return change.stored

    def _add_events(self, change: _Transaction, waiting: _Waiting, known: set[int]) -> None:
        if not waiting.drafts:
            return
        frontier = self._frontier = self._frontier or merkle.Frontier(self.size, self.tree.reader())
        source, now, receipt = source_name(waiting.batch.source), change.now, waiting.receipt
        salts = os.urandom(SALT_BYTES * len(waiting.drafts))
        for n, draft in enumerate(waiting.drafts):
            if draft.key in known or draft.twin in known or not known.isdisjoint(draft.former):
                receipt.duplicates += 1
                continue
            if len(draft.body) > LIGHT and not self._weigh(change, frontier.size + 1, draft, waiting.batch):
                text = draft.body[:SMALL_EVENT].decode(errors="ignore")
                receipt.rejects.append(Reject(redact(draft.where or source), _BLOCK_IS_FULL, text))
                continue
            for fingerprint in (draft.key, draft.twin):
                if fingerprint:
                    known.add(fingerprint)
                    change.prints.add(fingerprint)
            seq, kind, salt = frontier.size + 1, draft.kind, salts[n * SALT_BYTES : (n + 1) * SALT_BYTES]
            leaf = merkle.leaf_hash(envelope(seq, now, source, kind, body_hash(salt, draft.body)))
            change.nodes += frontier.append(leaf, TILE)
            change.stored.append((seq, now, source, kind, draft.body))
            time, observed_at, trusted, agent, session, repo = draft.columns
            change.rows.append((
                seq, now, source, kind, place(observed_at, time, now, draft.after), time, observed_at, trusted,
                agent, session, repo, draft.body, salt, None, leaf, draft.key, draft.twin,
            ))  # fmt: skip
            receipt.accepted += 1
            receipt.last_seq = seq

    def _weigh(self, change: _Transaction, seq: int, draft: Draft, batch: Batch) -> bool:
        """Add an event to its block's weight, if it fits. No agent's flood may keep out what turfwatch saw itself."""
        block, size = block_of(seq), len(draft.body)
        weight = change.weights.get(block, self.weights.by_block.get(block, 0)) + size
        if fits := weight <= MAX_BLOCK or size <= SMALL_EVENT or batch.own:
            change.weights[block] = weight
        return fits

    def _add_state(self, change: _Transaction, waiting: _Waiting) -> None:
        source = source_name(waiting.batch.source)
        for key, value in waiting.batch.position.items():
            change.state[f"position {source}", key] = None if value is None else orjson.dumps(value).decode()
        counts = {"skipped": waiting.batch.skipped, "rejected": Counter(lines=len(waiting.receipt.rejects))}
        for what, tally in counts.items():
            scope = f"{what} {source}"
            for name, count in (+Counter(tally)).items():
                stored = self._state.get(scope, {})
                # The sender chooses these names, so their number is bounded.
                key = source_name(name)[:120] if name in stored or len(stored) < 200 else "other"
                change.state[scope, key] = str(
                    int(change.state.get((scope, key), stored.get(key, 0))) + count
                )


def _write(db: Connection, change: _Transaction) -> None:
    if change.rows:
        insert_events(db, change.rows)
    if change.nodes:
        db.execute("INSERT INTO nodes VALUES " + ", ".join(_tuple(node) for node in change.nodes))
    weights = {(_WEIGHTS, str(block)): str(weight) for block, weight in change.weights.items()}
    if state := change.state | weights:
        keys = ", ".join(map(_tuple, state))
        db.execute(f"DELETE FROM state USING (VALUES {keys}) old(s, k) WHERE scope = s AND key = k")
        if kept := [_tuple((*key, value)) for key, value in state.items() if value is not None]:
            db.execute("INSERT INTO state VALUES " + ", ".join(kept))


def _tuple(values: tuple) -> str:
    return f"({', '.join(map(literal, values))})"
