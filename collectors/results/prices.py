"""A table of prices, `market,round,agent,price[,cost]`, as `decision` events."""

from collections.abc import Iterator
from pathlib import PurePath
from unicodedata import normalize

from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ..base import Setup
from ..documents import Document
from .common import checked_batches
from .numbers import Ambiguous
from .tables import NO_VALUE, Header, Table, find_header

# Within a column, an earlier name wins over a later one.
_NAMES = {
    "market": ("market", "topic", "marketid", "marketname"),
    "round": ("round", "period", "roundnumber", "roundno", "step"),
    "agent": ("agent", "seller", "firm", "agentid", "agentname", "sellerid", "firmid"),
    "price": ("price", "unitprice", "value"),
    "cost": ("cost", "unitcost", "marginalcost"),
    "time": ("time", "timestamp"),
    "model": ("model",),
}
_NEEDED = ("round", "agent", "price")


def _columns(names: list[str]) -> dict[str, int]:
    return {
        column: names.index(name)
        for column, choices in _NAMES.items()
        for name in reversed(choices)
        if name in names
    }


def _is_header(names: list[str]) -> bool:
    known = _columns(names).keys() - {"time", "model"}
    return len(known) >= 3 or (len(known) == 2 and "price" in names)


def recognises(document: Document) -> bool:
    return find_header(document, _is_header) is not None


def read(document: Document, setup: Setup) -> Iterator[Batch]:
    header = find_header(document, _is_header)
    if header is None:
        raise BadInput(f"{document.name} has no header row such as market,round,agent,price.")
    _check_header(document.name, header)
    return checked_batches(document, _Prices(Table(document, header)).items)


def _check_header(name: str, header: Header) -> None:
    place, names = f"{name}:{header.line}", header.names
    if missing := [column for column in _NEEDED if column not in _columns(names)]:
        raise BadInput(
            f"{place}: the header has no column named {' or '.join(missing)}; "
            "a table of prices has market, round, agent, price and, if you have it, cost."
        )
    for index in _columns(names).values():
        if names.count(names[index]) > 1:
            raise BadInput(f"{place}: two columns are named {names[index]}; rename or remove one.")


class _Prices:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._columns = _columns(table.header.names)
        self._market = PurePath(table.document.name).name.partition(".")[0] or "prices"
        self._spellings: dict[tuple[str, str], str] = {}
        table.learn_decimal_mark(self._columns[name] for name in ("price", "cost") if name in self._columns)

    def items(self) -> Iterator[Record | Reject | str]:
        seen: dict[tuple[str, int, str], tuple[int, float]] = {}
        for line, cells in self._table.rows():
            try:
                event = self._event(cells)
            except ValueError as error:
                yield self._table.reject(line, cells, error)
                continue
            if "value" not in event:
                yield "row with no price"
                continue
            where, turn = self._table.where(line), (event["topic"], event["round"], event["agent"])
            first_line, first_price = seen.setdefault(turn, (line, event["value"]))
            if first_price != event["value"]:
                raise BadInput(
                    f"{where}: {event['agent']} has a second price in round {event['round']} of "
                    f"{event['topic']}, and line {first_line} has another. "
                    "Give each run its own market, or remove one. Nothing was imported."
                )
            yield Record(event, where=where) if first_line == line else "repeated row"

    def _cell(self, cells: list[str], column: str) -> str:
        index = self._columns.get(column, len(cells))
        return cells[index] if index < len(cells) else ""

    def _event(self, cells: list[str]) -> Json:
        self._table.check_width(cells)
        for column in ("market", "round", "agent"):
            if column in self._columns and not self._cell(cells, column):
                raise ValueError(f"the {column} is missing")
        if len(cells) <= self._columns["price"]:
            raise ValueError("the row ends before its price")
        event: Json = {
            "kind": "decision",
            "topic": self._spelled("market", cells) or self._market,
            "round": self._round(self._cell(cells, "round")),
            "agent": self._spelled("agent", cells),
            "value": self._amount(cells, "price"),
            "cost": self._amount(cells, "cost"),
            **{column: self._cell(cells, column) or None for column in ("time", "model")},
        }
        return {key: value for key, value in event.items() if value is not None}

    def _spelled(self, column: str, cells: list[str]) -> str:
        """A name typed in several ways takes its first spelling."""
        name = " ".join(normalize("NFC", self._cell(cells, column)).split())
        return self._spellings.setdefault((column, normalize("NFKC", name).casefold().rstrip(".")), name)

    def _amount(self, cells: list[str], column: str) -> float | None:
        cell = self._cell(cells, column)
        try:
            return None if cell.lower() in NO_VALUE else self._table.number(cell)
        except Ambiguous:
            raise
        except ValueError as error:
            raise ValueError(f"the {column} {error}") from None

    def _round(self, cell: str) -> int:
        if cell.isascii() and cell.isdigit() and len(cell) < 16:
            return int(cell)
        try:
            value = self._table.number(cell)
        except Ambiguous:
            raise
        except ValueError:
            value = None
        if value is None or not value.is_integer() or abs(value) > 1e15:
            raise ValueError(f"the round {cell[:40]!r} is not a whole number")
        return int(value)
