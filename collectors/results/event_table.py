"""Events as a table: a column named `kind`, and one for each other field. `export` writes one."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import BadInput
from ...schemas.events import KINDS, OWN_KINDS, Json
from ..base import Setup
from ..documents import Document
from ..texts import parse_line
from .common import checked_batches
from .numbers import Ambiguous
from .tables import NO_VALUE, Table, find_header, plain_name

_FIELDS = {plain_name(name): name for model in KINDS.values() for name in model.model_fields}
_LISTS = ("to", "actions", "paths")
_AMOUNTS = ("value", "cost", "score")
_NESTED = (*_LISTS, "tokens", "findings", "fields")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")


def _table(document: Document) -> Table | None:
    header = find_header(document, lambda names: "kind" in names and len(names) > 1)
    return header and Table(document, header)


def recognises(document: Document) -> bool:
    if (table := _table(document)) is None:
        return False
    column = table.header.names.index("kind")
    kinds = {"".join(cells[column : column + 1]).lower() for _, cells in islice(table.rows(), 20)}
    return not kinds.isdisjoint({*KINDS, *OWN_KINDS})


def lacks_kinds(document: Document) -> bool:
    """It looks like a table of events, and would otherwise be rejected line by line as bad JSON."""
    return find_header(document, lambda names: len(_FIELDS.keys() & names) >= 3) is not None


def read(document: Document, setup: Setup) -> Iterator[Batch]:
    if (table := _table(document)) is None:
        raise BadInput(f"{document.name} has no column named kind, which a table of events needs.")
    fields = [_FIELDS.get(plain_name(cell), cell) for cell in table.header.cells]
    if twice := [field for n, field in enumerate(fields) if field and field in fields[:n]]:
        raise BadInput(
            f"{table.where(table.header.line)}: two columns are named {twice[0]}; rename or remove one."
        )
    table.learn_decimal_mark(n for n, field in enumerate(fields) if field in _AMOUNTS)

    def items() -> Iterator[Record | Reject]:
        for line, cells in table.rows():
            try:
                yield Record(_event(table, fields, cells), where=table.where(line))
            except ValueError as error:
                yield table.reject(line, cells, error)

    return checked_batches(document, items)


def _event(table: Table, fields: list[str], cells: list[str]) -> Json:
    table.check_width(cells)
    given = zip(fields, cells, strict=False)
    event = {field: _value(table, field, cell) for field, cell in given if field and cell}
    if isinstance(event.get("fields"), dict):  # `export` gathers the less common fields in one column
        event.pop("gist", None)
        return event.pop("fields") | event
    return event


def _value(table: Table, field: str, cell: str) -> Any:
    cell = _FORMULA_GUARD.sub("", cell)
    if field in _NESTED and cell.startswith(("[", "{")):
        # Python writes its lists with single quotes.
        for spelling in (cell, cell.replace("'", '"')):
            if not isinstance(value := parse_line(spelling, ""), Reject):
                return value
    if field in _LISTS:
        return [item.strip() for item in re.split(r"[,;|\n]", cell) if item.strip()]
    if field in _AMOUNTS:
        try:
            return table.number(cell)
        except Ambiguous:
            raise
        except ValueError:  # a vote or a choice is a word
            return None if field != "value" and cell.lower() in NO_VALUE else cell
    return cell
