"""A table of prices, `market,round,agent,price[,cost]`, as `decision` events."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from unicodedata import normalize

from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ..base import Setup
from ..documents import Document
from ..lines import BATCH
from .common import head_text, source_of
from .numbers import Ambiguous, decimal_mark, read_number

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
_HEADER_WITHIN = 50
_BLANK = frozenset({"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"})
_DECLARED_MARK = re.compile(r"^\W*decimal\s*=\s*([.,])", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    names: list[str]

    @property
    def columns(self) -> dict[str, int]:
        return {
            column: self.names.index(name)
            for column, names in _NAMES.items()
            for name in reversed(names)
            if name in self.names
        }


def recognises(document: Document) -> bool:
    text = head_text(document)
    return not text.startswith(("{", "<")) and not document.sample and _find_header(text) is not None


def read(document: Document, setup: Setup) -> Iterator[Batch]:
    """The whole table is checked first, so a refused file leaves nothing half imported."""
    text = document.text().replace("\0", "").rstrip("\x1a")
    header = _find_header(text)
    if header is None:
        raise BadInput(f"{document.name} has no header row such as market,round,agent,price.")
    _check_header(document.name, header)
    table = _Table(document, header, text)
    items = [table.item(number, cells) for number, cells in table.rows]
    for start in range(0, len(items) or 1, BATCH):
        batch = Batch(source_of(document))
        for item in items[start : start + BATCH]:
            if isinstance(item, Record):
                batch.records.append(item)
            elif isinstance(item, Reject):
                batch.rejects.append(item)
            else:
                batch.skipped[item] += 1
        yield batch


def _name(cell: str) -> str:
    """`Price (EUR)` and `unit_price` as `price` and `unitprice`."""
    return re.sub(r"[(\[].*|[^a-z]", "", normalize("NFKC", cell[:80]).lower())


def _find_header(text: str) -> _Header | None:
    lines = ((number, line) for number, line in enumerate(io.StringIO(text), 1) if line.strip(",;\t \n"))
    for number, line in islice(lines, _HEADER_WITHIN):
        for delimiter in ",;\t|":
            cells = next(
                csv.reader([line[:10_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=True)
            )
            header = _Header(number, delimiter, [_name(cell) for cell in cells])
            known = header.columns.keys() - {"time", "model"}
            if len(known) >= 3 or (len(known) == 2 and "price" in header.names):
                return header
    return None


def _check_header(name: str, header: _Header) -> None:
    place = f"{name}:{header.line}"
    if missing := [column for column in _NEEDED if column not in header.columns]:
        raise BadInput(
            f"{place}: the header has no column named {' or '.join(missing)}; "
            "a table of prices has market, round, agent, price and, if you have it, cost."
        )
    for index in header.columns.values():
        if header.names.count(header.names[index]) > 1:
            raise BadInput(f"{place}: two columns are named {header.names[index]}; rename or remove one.")


class _Table:
    def __init__(self, document: Document, header: _Header, text: str) -> None:
        self._name = document.name
        self._header = header
        self._columns = header.columns
        *above, body = f"{text}\n".split("\n", header.line)
        self.rows = list(self._split(body))
        declared = _DECLARED_MARK.search("\n".join(above))
        self._mark = declared[1] if declared else self._infer_mark()
        self._spellings: dict[tuple[str, str], str] = {}
        self._seen: dict[tuple, tuple[int, Json]] = {}

    def _split(self, body: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            io.StringIO(body), delimiter=self._header.delimiter, skipinitialspace=True, strict=False
        )
        line = self._header.line + 1
        try:
            for row in reader:
                cells = [cell.strip().strip("\ufeff\u200b") for cell in row]
                if any(cells) and not self._is_remark(cells):
                    yield line, cells
                line = self._header.line + reader.line_num + 1
        except csv.Error as error:
            raise BadInput(
                f"{self._name}:{line}: not valid CSV ({error}); look for a quote that is not closed."
            ) from None

    def _is_remark(self, cells: list[str]) -> bool:
        """A comment, or the header again, as where files were joined."""
        if cells[0].startswith("#") and not self._cell(cells, "round").isdigit():
            return True
        return _name(self._cell(cells, "price")) == self._header.names[self._columns["price"]]

    def _cell(self, cells: list[str], column: str) -> str:
        index = self._columns.get(column, len(cells))
        return cells[index] if index < len(cells) else ""

    def _infer_mark(self) -> str | None:
        amounts = [self._cell(cells, column) for _, cells in self.rows for column in ("price", "cost")]
        # A mark that only ever stands before three digits is a decimal point only in its own dialect of CSV.
        usual, other = {",": ".,", ";": ",."}.get(self._header.delimiter, (None, ""))
        return decimal_mark(amounts, None if any(other in amount for amount in amounts) else usual)

    def item(self, line: int, cells: list[str]) -> Record | Reject | str:
        """An event, a reject, or the reason for skipping the row."""
        where = f"{self._name}:{line}"
        try:
            event = self._event(cells)
        except Ambiguous as number:
            raise BadInput(
                f"{where}: the mark in {str(number)!r} may be a decimal point or may group thousands. "
                'Put a line that says "decimal=." or "decimal=," above the header. Nothing was imported.'
            ) from None
        except ValueError as error:
            return Reject(where, str(error), self._header.delimiter.join(cells))
        if event is None:
            return "row with no price"
        first_line, first = self._seen.setdefault(
            (event["topic"], event["round"], event["agent"]), (line, event)
        )
        if first_line == line:
            return Record(event, where=where)
        if first["value"] == event["value"]:
            return "repeated row"
        raise BadInput(
            f"{where}: {event['agent']} has a second price in round {event['round']} of "
            f"{event['topic']}, and line {first_line} has another. "
            "Give each run its own market, or remove one. Nothing was imported."
        )

    def _event(self, cells: list[str]) -> Json | None:
        if any(cells[len(self._header.names) :]):
            raise ValueError(
                "more cells than the header has; a decimal comma needs quotes, or semicolons between cells"
            )
        for column in ("market", "round", "agent"):
            if column in self._columns and not self._cell(cells, column):
                raise ValueError(f"the {column} is missing")
        if len(cells) <= self._columns["price"]:
            raise ValueError("the row ends before its price")
        event: Json = {
            "kind": "decision",
            "topic": self._spelled("market", cells)
            or PurePath(self._name).name.partition(".")[0]
            or "prices",
            "round": self._round(self._cell(cells, "round")),
            "agent": self._spelled("agent", cells),
            "value": self._amount(cells, "price"),
            "cost": self._amount(cells, "cost"),
            **{column: self._cell(cells, column) or None for column in ("time", "model")},
        }
        return (
            None
            if event["value"] is None
            else {key: value for key, value in event.items() if value is not None}
        )

    def _spelled(self, column: str, cells: list[str]) -> str:
        """A name typed in several ways takes its first spelling."""
        name = " ".join(normalize("NFC", self._cell(cells, column)).split())
        return self._spellings.setdefault((column, normalize("NFKC", name).casefold().rstrip(".")), name)

    def _amount(self, cells: list[str], column: str) -> float | None:
        cell = self._cell(cells, column)
        try:
            return None if cell.lower() in _BLANK else read_number(cell, self._mark)
        except Ambiguous:
            raise
        except ValueError as error:
            raise ValueError(f"the {column} {error}") from None

    def _round(self, cell: str) -> int:
        if cell.isascii() and cell.isdigit() and len(cell) < 16:
            return int(cell)
        try:
            value = read_number(cell, self._mark)
        except Ambiguous:
            raise
        except ValueError:
            value = None
        if value is None or not value.is_integer() or abs(value) > 1e15:
            raise ValueError(f"the round {cell[:40]!r} is not a whole number")
        return int(value)
