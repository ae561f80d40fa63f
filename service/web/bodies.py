"""Request bodies, within the stated limits."""

import asyncio
import zlib
from collections.abc import Iterator

from starlette.requests import ClientDisconnect, Request

from ...schemas.errors import BadInput, TooLarge, Unavailable, Unsupported
from ...schemas.limits import MAX_REQUEST, MIB, size_text

_SECONDS = 120
_GZIP_MARK = b"\x1f\x8b"
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_COMPRESSED = ("gzip", "x-gzip", "deflate")
_MOST_MEMBERS = 1000
_SLICE = 64 * 1024


async def read_body(request: Request, most: int = MAX_REQUEST) -> bytes:
    """The body after gzip or deflate. Past the limit it stops reading, so a small bomb cannot fill memory."""

    def too_large(when: str = "") -> TooLarge:
        return TooLarge(f"The request is over {size_text(most)}{when}; send it in smaller parts.")

    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", *_COMPRESSED):
        raise Unsupported(f"The content encoding '{encoding[:40]}' is not read; send gzip, deflate or none.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large()
    sent, plain, hold = bytearray(), bytearray(), request.state.hold
    try:
        async with asyncio.timeout(_SECONDS):
            async for chunk in request.stream():
                if len(sent) + len(chunk) > most:
                    raise too_large()
                hold(len(chunk))
                sent += chunk
    except TimeoutError:  # a stalled sender must not keep its place among the writers
        raise Unavailable(f"The request did not arrive within {_SECONDS} s; send it again.") from None
    except ClientDisconnect:
        raise BadInput("The connection closed before the request was complete.") from None
    if encoding not in _COMPRESSED and not sent.startswith(_GZIP_MARK):
        return bytes(sent)
    name = "deflate" if encoding == "deflate" else "gzip"
    for piece in _inflated(memoryview(sent), name):
        if len(plain) + len(piece) > most:
            raise too_large(f" after {name}")
        hold(len(piece))
        plain += piece
        await asyncio.sleep(0)  # other requests go on meanwhile
    if plain.startswith(_GZIP_MARK):
        raise BadInput("The body is gzipped twice.")
    return bytes(plain)


def _inflated(data: memoryview, name: str) -> Iterator[bytes]:
    """At most a MiB at a time. A gzip stream may have several members."""
    at = 0
    for _ in range(_MOST_MEMBERS):
        if at == len(data):
            return
        member = zlib.decompressobj(_GZIP_OR_ZLIB)
        while not member.eof:
            given = data[at : at + _SLICE]
            try:
                piece = member.decompress(given, MIB)
            except zlib.error as error:
                raise BadInput(f"The body is not valid {name} ({error}).") from None
            if not (given or piece or member.eof):
                raise BadInput(f"The {name} body is cut short.")
            at += len(given) - len(member.unused_data if member.eof else member.unconsumed_tail)
            yield piece
    raise BadInput(f"The {name} body is in {_MOST_MEMBERS:,} parts or more.")
