"""JSON values from a pipe, as they arrive."""

import json
from collections.abc import Iterator
from typing import IO, Any

from ..schemas.errors import TooLarge
from ..schemas.limits import MAX_DOCUMENT, MAX_LINE, MIB, size_text
from .documents import Document
from .texts import decode, opens_a_document


def arrivals(pipe: IO[bytes], name: str) -> Iterator[list[tuple[str, Any]]]:
    """Each time whole lines have arrived, their values and places. What is not JSON Lines is read to its end."""
    read = getattr(pipe, "read1", pipe.read)
    pending, number, overlong = bytearray(), 1, False
    while chunk := read(MIB):
        if overlong:  # the rest of a line that was rejected
            _, newline, chunk = chunk.partition(b"\n")
            overlong = not newline
        pending += chunk
        if b"\n" not in chunk and len(pending) <= MAX_LINE:
            continue
        if number == 1 and not _is_json_lines(bytes(pending)):
            pending += pipe.read(MAX_DOCUMENT)
            if len(pending) > MAX_DOCUMENT:
                raise TooLarge(f"{name} is over {size_text(MAX_DOCUMENT)}; send it as JSON Lines in UTF-8.")
            break
        overlong = b"\n" not in chunk
        whole = bytes(pending if overlong else pending[: pending.rindex(b"\n") + 1])
        del pending[: len(whole)]
        yield list(Document(name, content=whole, first_line=number).values())
        number += whole.count(b"\n") + overlong
    if pending.strip():
        yield list(Document(name, content=bytes(pending), first_line=number).values())


def _is_json_lines(start: bytes) -> bool:
    plain = json.detect_encoding(start).startswith("utf-8") and not start.startswith(b"\x1f\x8b")
    return plain and not opens_a_document(decode(start).lstrip().partition("\n")[0])
