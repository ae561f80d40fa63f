"""What erasure needs of the service. The service finishes an erasure as it starts, so it imports that module."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from ..analysis.engine.analyst import Analyst
from ..ledger.store import Ledger
from ..schemas.config import Config
from ..schemas.events import Json
from .caller import Caller


class HomeOwner(Protocol):
    home: Path
    ledger: Ledger
    analyst: Analyst
    clock: Callable[[], int]

    @property
    def config(self) -> Config: ...

    def act(self, caller: Caller, *events: Json) -> int: ...

    def call(self, caller: Caller, method: str, name: str, params: Any) -> Any: ...
