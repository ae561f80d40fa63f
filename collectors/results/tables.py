"""CSV as spreadsheets save it: any delimiter, a title above the header, comments, and either decimal mark."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

from ...schemas.delivery import Reject
from ...schemas.errors import BadInput, TooLarge
from ...schemas.limits import MAX_EVENT, MAX_ROWS
from ..documents import Document
from ..texts import BLANKS
from .numbers import Ambiguous, decimal_mark, read_number

NO_VALUE = frozenset({"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"})
_HEADER_WITHIN = 50
_DECLARED_MARK = re.compile(r"\W*+decimal\s*+=\s*+([.,])", re.IGNORECASE)
_END = "\uffff"
"""Read after the last line. If it turns up inside a cell, a quote was never closed."""

csv.field_size_limit(max(csv.field_size_limit(), MAX_EVENT))


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]
    declared_mark: str | None

    @property
    def names(self) -> list[str]:
        return [plain_name(cell) for cell in self.cells]


def plain_name(cell: str) -> str:
    """`Price (EUR)` and `unit_price` as `price` and `unitprice`."""
    return re.sub(r"[(\[].*|[^a-z]", "", normalize("NFKC", cell[:80]).lower())


def find_header(document: Document, fits: Callable[[list[str]], bool]) -> Header | None:
    """The first row whose plain names fit."""
    if document.head_text.startswith(("{", "<")) or document.sample:
        return None
    numbered = islice(document.lines(), 10_000)
    lines = ((number, line) for number, line in numbered if isinstance(line, str) and line.strip(",;\t \n"))
    mark = None
    for number, line in islice(lines, _HEADER_WITHIN):
        if declared := _DECLARED_MARK.match(line):
            mark = declared[1]
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            header = Header(number, delimiter, [cell.strip(BLANKS) for cell in cells], mark)
            if fits(header.names):
                return header
    return None


class Table:
    """The rows below a header. They are read from the file at each pass, so memory stays bounded."""

    def __init__(self, document: Document, header: Header) -> None:
        self.document = document
        self.header = header
        self._names = header.names
        self._mark = header.declared_mark

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that holds data, with the number of its first line."""
        reader = csv.reader(self._lines(), delimiter=self.header.delimiter, skipinitialspace=True)
        line = self.header.line + 1
        try:
            for count, row in enumerate(reader):
                if row == [_END]:
                    return
                if row and row[-1].endswith(_END):
                    raise csv.Error("the file ends inside a cell")
                if count == MAX_ROWS:
                    raise TooLarge(f"{self.document.name} has over {MAX_ROWS:,} rows; split it.")
                cells = [cell.strip().strip("\ufeff\u200b\x1a") for cell in row]
                if any(cells) and not self._is_comment(cells):
                    yield line, cells
                line = self.header.line + reader.line_num + 1
        except csv.Error as error:
            raise BadInput(
                f"{self.where(line)}: not valid CSV ({error}); look for a quote that is not closed."
            ) from None

    def _lines(self) -> Iterator[str]:
        for _, line in islice(self.document.lines(), self.header.line, None):
            if isinstance(line, Reject):
                raise BadInput(f"{line.where}: {line.cause}.")
            yield line.replace("\0", "")
        yield _END

    def _is_comment(self, cells: list[str]) -> bool:
        """A comment, a Markdown fence, or the header again, as where files were joined."""
        if cells[0].startswith(("#", "```")) and not any(cell.isdigit() for cell in cells[1:]):
            return True
        return (
            cells[0].lower() == self.header.cells[0].lower() and list(map(plain_name, cells)) == self._names
        )

    def where(self, line: int) -> str:
        return f"{self.document.name}:{line}"

    def reject(self, line: int, cells: list[str], error: ValueError) -> Reject:
        """For a row that cannot be read. A number that can be read two ways stops the whole file."""
        if isinstance(error, Ambiguous):
            raise BadInput(
                f"{self.where(line)}: the mark in {str(error)!r} may be a decimal point or may group "
                'thousands. Put a line that says "decimal=." or "decimal=," above the header. '
                "Nothing was imported."
            ) from None
        return Reject(self.where(line), str(error), self.header.delimiter.join(cells))

    def check_width(self, cells: list[str]) -> None:
        if any(cells[len(self._names) :]):
            raise ValueError(
                "more cells than the header has; a decimal comma needs quotes, or semicolons between cells"
            )

    def learn_decimal_mark(self, columns: Iterable[int]) -> None:
        """From the numbers in these columns, unless the file declares it."""
        if self._mark:
            return
        columns = list(columns)
        amounts = {cells[index] for _, cells in self.rows() for index in columns if index < len(cells)}
        # A mark that only ever stands before three digits is a decimal point only in its own dialect of CSV.
        usual, other = {",": ".,", ";": ",."}.get(self.header.delimiter, (None, ""))
        self._mark = decimal_mark(amounts, None if any(other in amount for amount in amounts) else usual)

    def number(self, cell: str) -> float:
        return read_number(cell, self._mark)
