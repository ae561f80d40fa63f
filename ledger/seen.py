"""The fingerprints of stored events, in memory: eight bytes each, and far quicker than a join."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from .database import Database

if TYPE_CHECKING:
    from numpy import ndarray

_MERGE_AT = 100_000
_LOADED_AT_ONCE = 100_000
_QUERY_COST, _WORTH_LOADING = 25, 500
"""A short command asks the table directly, which saves it importing numpy and loading every fingerprint.
Each query counts as so many fingerprints, besides its own, toward the point at which loading is cheaper.
"""


class Fingerprints:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._sorted: ndarray | None = None
        self._recent: set[int] = set()
        self._asked = 0

    def among(self, prints: Collection[int]) -> set[int]:
        """Those of these fingerprints that are on record."""
        if not prints:
            return set()
        self._asked += _QUERY_COST + len(prints)
        if self._asked <= _WORTH_LOADING:
            listed = ", ".join(f"{value}::UBIGINT" for value in prints)
            rows = self._database.rows(
                f"SELECT key, twin FROM log WHERE key IN ({listed}) OR twin IN ({listed})"
            )
            return {value for row in rows for value in row if value is not None}
        import numpy as np

        known = self._sorted = self._load() if self._sorted is None else self._sorted
        if len(self._recent) > _MERGE_AT:
            _extend(known, np.sort(np.fromiter(self._recent, np.uint64)))
            known.sort(kind="stable")  # which merges two sorted runs in one pass
            self._recent.clear()
        found = self._recent.intersection(prints)
        if len(known):
            asked = np.sort(np.fromiter(prints, np.uint64))
            nearest = known[known.searchsorted(asked).clip(max=len(known) - 1)]
            found.update(asked[nearest == asked].tolist())
        return found

    def add(self, prints: Collection[int]) -> None:
        if self._sorted is not None:
            self._recent.update(prints)

    def _load(self) -> "ndarray":
        import numpy as np

        known = np.empty(0, np.uint64)
        both = "SELECT key FROM log WHERE key NOT NULL UNION ALL SELECT twin FROM log WHERE twin NOT NULL"
        with self._database.cursor() as db:
            for part in db.sql(both).to_arrow_reader(_LOADED_AT_ONCE):
                _extend(known, np.from_dlpack(part.column(0)))  # `to_numpy` would import pandas
        known.sort()
        return known


def _extend(array: "ndarray", more: "ndarray") -> None:
    """In place, since a copy would double the memory for a moment."""
    size = len(array)
    array.resize(size + len(more), refcheck=False)
    array[size:] = more
