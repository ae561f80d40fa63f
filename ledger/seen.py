"""The fingerprints of stored events, in memory: eight bytes each, and far quicker than a join."""

from collections.abc import Collection

from .database import Database

_MERGE_AT = 100_000
_ASK_THE_TABLE = 20
"""A short command asks the table directly, which saves it importing numpy and loading every fingerprint."""


class Seen:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._sorted = None
        self._recent: set[int] = set()
        self._asked = 0

    def among(self, prints: Collection[int]) -> set[int]:
        """Those of these fingerprints that are on record."""
        if not prints:
            return set()
        if self._sorted is None and self._asked < _ASK_THE_TABLE and len(prints) <= 500:
            self._asked += 1
            listed = ", ".join(f"{value}::UBIGINT" for value in prints)
            rows = self._database.rows(
                f"SELECT key, twin FROM log WHERE key IN ({listed}) OR twin IN ({listed})"
            )
            return {value for row in rows for value in row if value is not None}
        import numpy as np

        if self._sorted is None:
            with self._database.cursor() as db:
                both = "SELECT key FROM log WHERE key NOT NULL UNION ALL SELECT twin FROM log WHERE twin NOT NULL"
                self._sorted = np.require(db.execute(both).fetchnumpy()["key"], np.uint64, ["W", "E"])
            self._sorted.sort()
        if len(self._recent) > _MERGE_AT:
            recent = np.sort(np.fromiter(self._recent, np.uint64))
            self._sorted = np.insert(self._sorted, self._sorted.searchsorted(recent), recent)
            self._recent.clear()
        found = self._recent.intersection(prints)
        if len(self._sorted):
            asked = np.sort(np.fromiter(prints, np.uint64))
            nearest = self._sorted[self._sorted.searchsorted(asked).clip(max=len(self._sorted) - 1)]
            found.update(asked[nearest == asked].tolist())
        return found

    def add(self, prints: Collection[int]) -> None:
        if self._sorted is not None:
            self._recent.update(prints)
