"""JSON values from a pipe, as they arrive."""

import re
from collections.abc import Iterator
from typing import IO, Any

from ..schemas.delivery import Reject
from ..schemas.limits import MAX_DOCUMENT, MAX_LINE, MIB
from .documents import Document, decode, encoding_of, parse_line


def arrivals(pipe: IO[bytes], name: str) -> Iterator[list[tuple[str, Any]]]:
    """Each time whole lines have arrived, their values and places. What is not JSON Lines is read to its end."""
    read = getattr(pipe, "read1", pipe.read)
    pending, lines_before = b"", 0
    while chunk := read(MIB):
        pending += chunk
        whole, newline, rest = pending.rpartition(b"\n")
        if not newline and len(pending) <= MAX_LINE:
            continue
        if not lines_before and not _is_json_lines(pending):
            pending += pipe.read(MAX_DOCUMENT + 1)
            break
        yield _values(whole or pending, name, lines_before)
        pending, lines_before = rest if newline else b"", lines_before + whole.count(b"\n") + 1
    if pending.strip():
        yield _values(pending, name, lines_before)


def _is_json_lines(start: bytes) -> bool:
    first = decode(start).lstrip().partition("\n")[0]
    opens_a_document = first[:1] in ("[", "{") and isinstance(parse_line(first, ""), Reject)
    return (
        encoding_of(start).startswith("utf-8") and not start.startswith(b"\x1f\x8b") and not opens_a_document
    )


def _values(data: bytes, name: str, lines_before: int) -> list[tuple[str, Any]]:
    def shifted(where: str) -> str:
        return (
            re.sub(r":(\d+)", lambda line: f":{int(line[1]) + lines_before}", where, count=1)
            if lines_before
            else where
        )

    values = list(Document(name, content=data).values())
    for _, value in values:
        if isinstance(value, Reject):
            value.where = shifted(value.where)
    return [(shifted(where), value) for where, value in values]
