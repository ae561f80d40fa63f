"""What the fleet's stages share."""

import re
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import TypeVar

from ..index.stage import Batch, Stage

T = TypeVar("T")


class FleetStage(Stage):
    def rename(self, batch: Batch, *tables: str) -> set[str]:
        """Bring the `party` column up to date for sessions that changed party. Returns both names of each."""
        names = set()
        for session, old in batch.changed("party").items():
            new = self.cx.parties.name(None, session)
            names |= {old, new}
            for table in tables:
                query = f"UPDATE OR REPLACE {table} SET party = ? WHERE party = ? AND session = ?"
                self.db.execute(query, (new, old, session))
        return names


def runs_of(items: Sequence[T], gap: int, at: Callable[[T], int]) -> list[list[T]]:
    """Items in order of time, split at each lull longer than `gap`."""
    runs: list[list[T]] = []
    for item in items:
        if not runs or at(item) - at(runs[-1][-1]) > gap:
            runs.append([])
        runs[-1].append(item)
    return runs


def key_of(*parts: str) -> int:
    """A text as a number that fits an INT column."""
    return int.from_bytes(blake2b("\0".join(parts).encode(errors="replace"), digest_size=7).digest())


def names(text: str, name: str) -> bool:
    """Whether a text has a name as a word of its own, also within `/home/bo` or `bo-server`."""
    return re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text, re.IGNORECASE) is not None


def ends(items: list[T], most: int) -> list[T]:
    """The first and the last of a long list."""
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]
