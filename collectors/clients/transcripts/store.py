"""The base class of readers for a client that keeps its sessions in something other than a file for each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ....schemas.delivery import Record, Reject
from ....schemas.events import Json
from ..reading import Reading
from .choosing import Chooser


class Store(ABC):
    def __init__(self, folder: Path, chooser: Chooser) -> None:
        self.folder = folder
        self.chooser = chooser

    @abstractmethod
    def news(
        self, position: Json, reading: Reading, since: int
    ) -> Iterator[tuple[list[Record | Reject], Json]]:
        """What each session of a watched repository has gained, with the entries that move the position past it.

        Their names begin with `folder`. A session that was never read, and has been still `since`, is left out.
        """
