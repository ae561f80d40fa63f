"""Checks the whole log against its own hashes and against signed checkpoints.

It trusts nothing that is stored: every leaf is recomputed from its body, every query column from that
body, and every root from the leaves.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import orjson

from . import merkle
from .checkpoint import BadNote, Checkpoint, Verifier
from .leaf import body_hash, entry_of, envelope
from .store import Ledger
from .tree import TILE

_COLUMNS = ("placed_at", "time", "observed_at", "trusted", "agent", "session", "repo")
_SELECT = """SELECT seq, epoch_us(recorded_at), source, kind, encode(body), salt, body_hash, leaf,
    epoch_us(placed_at), epoch_us(time), epoch_us(observed_at), trusted, agent, session, repo FROM log"""


class Tampered(Exception):
    """`seq` is the first bad entry, or the first of the range in which it lies."""

    def __init__(self, problem: str, seq: int | None = None) -> None:
        super().__init__(problem)
        self.seq = seq


@dataclass
class Verified:
    size: int
    root: bytes = merkle.EMPTY_ROOT
    sealed: int = 0
    """The size of the newest checkpoint. Later events are hashed, but nothing signed covers them yet."""
    checkpoints: int = 0
    erased: list[int] = field(default_factory=list)


def verify_log(
    ledger: Ledger,
    verifier: Verifier,
    outside: Sequence[tuple[str, str]] = (),
    progress: Callable[[str, int, int | None], None] = lambda what, done, total: None,
) -> Verified:
    """`outside` holds checkpoints that were kept elsewhere, each with a name. Raises Tampered."""
    with ledger.writing:
        size = ledger.size
        stored = ledger.database.rows("SELECT note FROM checkpoints ORDER BY size")
        nodes = {(level, at): hash for level, at, hash in ledger.database.rows("FROM nodes")}
        strays = ledger.database.rows(
            f"SELECT min(seq), count(*) FROM log WHERE seq < 1 OR seq > {size} OR seq IS NULL"
        )
    own = [("a stored checkpoint", _opened(verifier, "A stored checkpoint", row[0] or "")) for row in stored]
    signed: dict[int, list[tuple[str, Checkpoint]]] = {}
    for name, checkpoint in [*own, *((name, _opened(verifier, name, note)) for name, note in outside)]:
        signed.setdefault(checkpoint.size, []).append((name, checkpoint))
    result = Verified(
        size, sealed=max((one.size for _, one in own), default=0), checkpoints=len(own) + len(outside)
    )
    frontier, excused, vouched = merkle.Frontier(), set(), 0
    for row in _rows(ledger, size, progress):
        seq = row[0]
        leaf = _check_row(row, result.erased, excused)
        for level, position, hash in frontier.append(leaf, TILE):
            if nodes.get((level, position)) != hash:
                first = max((position << level) + 1, vouched + 1)
                raise Tampered(f"Events {first} to {seq} no longer match the stored tree.", first)
        for name, checkpoint in signed.get(seq, ()):
            if checkpoint.root != frontier.root():
                first = vouched + 1 if name == "a stored checkpoint" else None
                raise Tampered(
                    f"Events {first or 1} to {seq} are not those that {name} signed: the log was rewritten.",
                    first,
                )
        vouched = seq if seq in signed else vouched
    if strays[0][1]:
        raise Tampered(
            f"A row numbered {strays[0][0]} was inserted outside the log's numbering.", strays[0][0]
        )
    if (longest := max(signed, default=0)) > size:
        raise Tampered(
            f"The log has {size} events, and {signed[longest][0][0]} signed {longest}: its tail was cut.",
            size + 1,
        )
    if unexcused := [seq for seq in result.erased if seq not in excused]:
        raise Tampered(
            f"The body of event {unexcused[0]} is gone, and no erasure is on record.", unexcused[0]
        )
    result.root = frontier.root()
    return result


def _opened(verifier: Verifier, name: str, note: str) -> Checkpoint:
    try:
        return verifier.open(note)
    except BadNote as error:
        raise Tampered(f"{name} does not hold for this log: {error}.") from None


def _rows(ledger: Ledger, size: int, progress: Callable[[str, int, int | None], None]) -> Iterator[tuple]:
    """Rows 1 to `size`, each exactly once."""
    for start, end in ledger.weights.pages(0, size):
        rows = ledger.database.rows(f"{_SELECT} WHERE seq > {start} AND seq <= {end}")
        rows.sort(key=lambda row: row[0])
        expected = start + 1
        for row in rows:
            if row[0] < expected:
                raise Tampered(f"There are two events numbered {row[0]}: one was inserted.", row[0])
            if row[0] > expected:
                break
            yield row
            expected += 1
        if expected <= end:
            raise Tampered(f"Event {expected} was removed.", expected)
        progress("Verifying", end, size)


def _check_row(row: tuple, erased: list[int], excused: set[int]) -> bytes:
    seq, recorded_at, source, kind, body, salt, hashed, leaf = row[:8]
    if body is not None:
        hashed = body_hash(salt or b"", body)
    if merkle.leaf_hash(envelope(seq, recorded_at, source, kind, hashed or b"")) != leaf:
        raise Tampered(f"Event {seq} was changed or moved: it does not match its hash.", seq)
    if body is None:
        erased.append(seq)
        expected = (recorded_at, None, None, False, None, None, None)
    else:
        try:
            e = entry_of(seq, recorded_at, source, kind, orjson.loads(body))
            if kind == "erasure" and e.trusted and not source.startswith("import:"):
                excused.update(
                    n for first, last in e.body["ranges"] for n in range(first, min(last, seq) + 1)
                )
        except (ValueError, AttributeError, TypeError, KeyError):
            raise Tampered(f"Event {seq} was changed: its body is not an event.", seq) from None
        expected = (e.at, e.time, e.observed_at, e.trusted, e.agent, e.session, e.repo)
    if row[8:] != expected:
        column = next(name for name, got, due in zip(_COLUMNS, row[8:], expected, strict=True) if got != due)
        raise Tampered(
            f"The column '{column}' of event {seq} was changed: it does not match the hashed body.", seq
        )
    return leaf
