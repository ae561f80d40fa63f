"""The sum of the answers to several batches."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .ops.intake import Rejected, Stored

_MOST_ERRORS = 1000


@dataclass
class Tally:
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    skipped: int = 0
    errors: list["Rejected"] = field(default_factory=list)

    def add(self, answer: "Stored") -> None:
        self.accepted += answer.accepted
        self.duplicates += answer.duplicates
        self.rejected += answer.rejected
        self.skipped += answer.skipped
        self.errors += answer.errors[: _MOST_ERRORS - len(self.errors)]

    @property
    def total(self) -> int:
        return self.accepted + self.duplicates + self.rejected + self.skipped
