"""The rows of `inbox`, `audit` and `usage`, from the operations themselves, and the home's own row."""

from collections.abc import Iterator
from hashlib import sha256
from typing import get_args

import pyarrow as pa
from pydantic import BaseModel

from ...analysis.engine.versions import code_hashes
from ...schemas.audit import LandingRow
from ...schemas.events import Json
from ...schemas.fields import Instant
from ...schemas.usage import Grouping, UsageRow
from ...schemas.version import VERSION
from ..caller import Caller
from ..core import Service
from ..ops.inbox import Item
from .columns import schema_of
from .copy import Part, Table


class HomeRow(BaseModel):
    name: str | None
    size: int
    signed_at: Instant
    prompts: bool
    key: str
    version: str = VERSION


def answers(service: Service, reader: Caller, checkpoint: str) -> Iterator[Table]:
    def ask(operation: str, **params: str) -> list[Json]:
        with service.ledger.rewriting:  # never from an index that an erasure is deriving again
            return [row.model_dump() for row in service.call(reader, "GET", operation, params)]

    def usage() -> Iterator[list[Json]]:
        for by in get_args(Grouping):
            yield [{"grouped_by": by, **row} for row in ask("usage", by=by, zone="UTC")]

    # The inbox also changes with the clock, as when a mute ends, so it is asked every time.
    yield _whole("inbox", Item, ask("inbox"))
    version = _digest(checkpoint, reader.role, service.config.model_dump_json(), code_hashes(), VERSION)
    yield Table("audit", schema_of(LandingRow), [Part(0, version, lambda: [ask("audit")])])
    columns = schema_of(UsageRow).insert(0, pa.field("grouped_by", pa.string()))
    yield Table("usage", columns, [Part(0, version, usage)])


def homes(row: HomeRow) -> Table:
    return _whole("homes", HomeRow, [row.model_dump()])


def _whole(name: str, model: type[BaseModel], rows: list[Json]) -> Table:
    return Table(name, schema_of(model), [Part(0, _digest(rows, VERSION), lambda: [rows])])


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:32]
