"""A loss is one party's work, removed from one file or ref by one cause. Losses are grouped into disputes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import orjson

from ...facts.calls import get_call
from ...facts.clock import Stamp
from ...facts.commits import Commit, RefMove
from ...index.context import Context
from ...index.rows import insert_many
from ...index.stage import Batch
from .acts import WorkAct
from .changes import WorkChange

SCHEMA = """
CREATE TABLE work_losses (
    cause TEXT, pair TEXT, at INT, victim TEXT, actor TEXT, way TEXT, dormant TEXT, data BLOB);
CREATE INDEX work_losses_cause ON work_losses (cause);
CREATE INDEX work_losses_pair ON work_losses (pair, at);
CREATE INDEX work_losses_time ON work_losses (at);
CREATE INDEX work_losses_dormant ON work_losses (dormant) WHERE dormant IS NOT NULL;
"""
Way = Literal[
    "undo", "rewrite", "delete", "stale",  # overwrite
    "sweep",  # swept_up
    "discard", "stash", "pop", "drop", "switch", "force", "unbranch",  # lost_work
]  # fmt: skip
OVERWRITES = frozenset({"undo", "rewrite", "delete", "stale"})

_STAMPS_CACHED = 20_000
_MOST_COMMAND = 200


@dataclass(slots=True)
class Side:
    """The work, or the act that took it."""

    party: str | None
    session: str | None
    seq: int
    at: int
    commit: str | None = None
    stamp: Stamp | None = None
    """Filled in from the event when the loss is saved."""

    @classmethod
    def of_change(cls, change: WorkChange) -> "Side":
        if change.commit:
            return cls.of_commit(change.commit)
        # The edit or the call behind a watched change has the better time, above all between two scans.
        source = change.seen and change.seen.source
        return cls(change.party, change.session, source or change.seq, change.at)

    @classmethod
    def of_commit(cls, commit: Commit) -> "Side":
        return cls(
            commit.party, commit.attribution.session, commit.seq, commit.at, commit.commit, commit.stamp
        )

    @classmethod
    def of_move(cls, move: RefMove, commit: str | None = None) -> "Side":
        return cls(move.party, move.session, move.seq, move.at, commit, move.stamp)

    @classmethod
    def of_act(cls, act: WorkAct) -> "Side":
        return cls(act.party, act.editor.session, act.call, act.at)


@dataclass(slots=True)
class Loss:
    way: Way
    repo: str | None
    path: str | None
    work: Side
    act: Side
    how: str
    proven: bool = True
    """The content shows that the act came after the work, whatever the clocks say."""
    evidence: list[int] = field(default_factory=list)
    uncommitted: bool = False
    lost: str | None = None
    left: str | None = None
    """With `lost`: the blob that held the work, and the one that stood in its place. "" is no file."""
    lines: int = 0
    facts: dict[str, Any] = field(default_factory=dict)
    """What the wording and `recover` need for this way."""
    dormant: bool = False
    """The work is no longer recent, and counts only if its session turns out to be at work still."""

    def by_call(self, cx: Context, id: int | None) -> "Loss":
        """With what is known of the call behind the act, and of who allowed it."""
        if call := get_call(cx, id) if id else None:
            said = {
                "call": call.id,
                "call_id": call.call_id,
                "command": call.command and " ".join(call.command.split())[:_MOST_COMMAND],
                "decided_by": call.decided_by,
                "mode": call.mode,
            }
            self.facts = self.facts | {name: value for name, value in said.items() if value}
            self.evidence = [*self.evidence, *call.evidence]
            if call.observed and self.act.stamp and not self.act.stamp.observed:
                self.evidence.append(self.act.seq)
                self.act = replace(self.act, seq=call.id, stamp=None)
        return self


def pair_of(one: str | None, other: str | None) -> str:
    """Two parties, whichever took the other's work."""
    return orjson.dumps(sorted((one or "", other or ""))).decode()


def save(cx: Context, batch: Batch, judged: dict[str, list[Loss]]) -> set[tuple[str, int]]:
    """Make these the losses of their causes. Returns the pairs and the times at which losses have changed."""
    if not judged:
        return set()
    _stamp(
        cx, batch, [side for losses in judged.values() for loss in losses for side in (loss.work, loss.act)]
    )
    stored: dict[str, set[tuple]] = {}
    query = "SELECT l.* FROM json_each(?) CROSS JOIN work_losses l ON cause = value"
    for row in cx.db.execute(query, (orjson.dumps(list(judged)).decode(),)):
        stored.setdefault(row[0], set()).add(tuple(row))
    changed: set[tuple[str, int]] = set()
    for cause, losses in judged.items():
        if not losses and cause not in stored:
            continue
        rows = {_row(cause, loss) for loss in losses}
        if difference := rows ^ stored.get(cause, set()):
            cx.db.execute("DELETE FROM work_losses WHERE cause = ?", (cause,))
            insert_many(cx.db, "work_losses", "cause, pair, at, victim, actor, way, dormant, data", rows)
        for _, pair, at, victim, *_ in difference:
            # A loss with a known actor stands in for those about then whose actor is unknown.
            unexplained = pair_of(victim, None)
            changed |= {(pair, at), (unexplained, at), (unexplained, at - cx.config.work.recent)}
    return changed


def _row(cause: str, loss: Loss) -> tuple:
    victim, actor, dormant = loss.work.party, loss.act.party, loss.work.session if loss.dormant else None
    data = orjson.dumps(loss, default=tuple)
    return cause, pair_of(victim, actor), loss.act.at, victim, actor, loss.way, dormant, data


def _stamp(cx: Context, batch: Batch, sides: list[Side]) -> None:
    known: dict[int, Stamp] = cx.cache.setdefault("work_stamps", {})
    if len(known) > _STAMPS_CACHED:
        known.clear()
    if missing := {side.seq for side in sides if side.stamp is None} - known.keys():
        known |= {entry.seq: Stamp.of(entry) for entry in batch.entries if entry.seq in missing}
    if missing := missing - known.keys():
        known |= {entry.seq: Stamp.of(entry) for entry in cx.entries(missing)}
    for side in sides:
        side.stamp = side.stamp or known.get(side.seq) or Stamp(side.at, side.seq, False)


def select(cx: Context, clauses: str, *values: Any) -> list[Loss]:
    """Losses, in the order of their acts."""
    # Equal ranks keep this order, which does not depend on when each row was written.
    rows = cx.db.execute(f"SELECT data FROM work_losses {clauses} ORDER BY data", values)
    return sorted((_load(row[0]) for row in rows), key=_rank)


def _rank(loss: Loss) -> tuple:
    return loss.act.at, loss.act.seq, loss.path or "", "opening" in loss.facts, loss.work.at, loss.work.seq


def _load(data: bytes) -> Loss:
    loss = orjson.loads(data)
    sides = {name: Side(**loss[name] | {"stamp": Stamp(*loss[name]["stamp"])}) for name in ("work", "act")}
    return Loss(**loss | sides)


def while_live(cx: Context, losses: Iterable[Loss]) -> list[Loss]:
    """Those whose work is recent, or else uncommitted and of a session that has not ended."""
    recent, kept = cx.config.work.recent, []
    for loss in losses:
        work, at = loss.work, loss.act.at
        if at - work.at <= recent:
            kept.append(loss)
        elif loss.uncommitted and work.session and (facts := cx.parties.session(work.session)):
            end = cx.parties.end_after(work.session, work.at)
            if end is None or end[0] > at:
                kept.append(replace(loss, dormant=facts.last_at < at - recent))
    return kept
