"""The stored tree: leaves beside their events, upper nodes in a table, and the signed checkpoints."""

from functools import cache

from ..schemas.errors import Refused
from . import merkle
from .database import Database, literal
from .keys import Keys

TILE = 8
"""Nodes are stored from this level up. Lower ones are recomputed from at most 256 leaves."""

_LOST = bytes(32)
"""Stands for a hash that someone removed. The ledger must still open, so that `verify` can say which."""


class Tree:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._keys = keys

    def reader(self) -> merkle.Subtree:
        """For one proof or root: it remembers what it has read."""

        @cache
        def tile(number: int) -> dict[int, bytes]:
            first = (number << TILE) + 1
            query = f"SELECT seq - 1, leaf FROM log WHERE seq >= {first} AND seq < {first + (1 << TILE)}"
            return dict(self._database.rows(query))

        @cache
        def subtree(level: int, position: int) -> bytes:
            if level >= TILE:
                rows = self._database.rows(
                    f"SELECT hash FROM nodes WHERE level = {level} AND position = {position}"
                )
                return rows[0][0] if rows and rows[0][0] else _LOST
            leaves = tile(position >> (TILE - level))
            span = range(position << level, (position + 1) << level)
            return merkle.complete_root([leaves.get(index) or _LOST for index in span])

        return subtree

    def latest(self) -> tuple[int, int, str] | None:
        """The size, the time and the note of the newest checkpoint."""
        rows = self._database.rows("SELECT size, signed_at, note FROM checkpoints ORDER BY size DESC LIMIT 1")
        return rows[0] if rows else None

    def seal(self, size: int, now: int) -> str:
        """Sign the tree of this size, unless it is signed already. Never signs one that contradicts the last."""
        from .checkpoint import BadNote

        signer, subtree, last = self._keys.signer, self.reader(), self.latest()
        if last and last[0] == size:
            return last[2]
        root = merkle.root(size, subtree)
        if last and last[0]:
            try:
                old = signer.verifier.open(last[2])
                path = merkle.prove_consistency(old.size, size, subtree)
                merkle.verify_consistency(old.size, size, path, old.root, root)
            except (BadNote, merkle.BadProof):
                raise Refused(
                    "The log does not extend its last checkpoint, so nothing more is signed; run `turfwatch verify`."
                ) from None
        note = signer.sign(size, root)
        self._database.rows(f"INSERT INTO checkpoints VALUES ({size}, {now}, {literal(note)})")
        return note
