"""Request bodies, within the stated limit."""

import asyncio
import zlib

from starlette.requests import ClientDisconnect, Request

from ...schemas.errors import BadInput, TooLarge, Unavailable
from ...schemas.limits import MAX_REQUEST, size_text

_SECONDS = 120
_GZIP = 16 + zlib.MAX_WBITS


def _too_large(when: str = "") -> TooLarge:
    return TooLarge(f"The request is over {size_text(MAX_REQUEST)}{when}; send it in smaller parts.")


async def read_body(request: Request) -> bytes:
    """The body after gzip. Past the limit it stops reading, so a small bomb cannot fill memory."""
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST:
        raise _too_large()
    body = bytearray()
    try:
        async with asyncio.timeout(_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST:
                    raise _too_large()
    except TimeoutError:  # a stalled sender must not keep its place among the writers
        raise Unavailable(f"The request did not arrive within {_SECONDS} s; send it again.") from None
    except ClientDisconnect:
        raise BadInput("The connection closed before the request was complete.") from None
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding in ("gzip", "x-gzip") or body.startswith(b"\x1f\x8b"):
        return _gunzip(bytes(body))
    if encoding not in ("identity", ""):
        raise BadInput(f"The content encoding '{encoding[:40]}' is not read; send gzip or none.")
    return bytes(body)


def _gunzip(data: bytes) -> bytes:
    parts, room = [], MAX_REQUEST
    while data and len(parts) < 1000:  # a gzip stream may have several members
        member = zlib.decompressobj(_GZIP)
        try:
            parts.append(member.decompress(data, room + 1))
        except zlib.error as error:
            raise BadInput(f"The body is not valid gzip ({error}).") from None
        if (room := room - len(parts[-1])) < 0:
            raise _too_large(" after gzip")
        if not member.eof:
            raise BadInput("The gzip body is cut short.")
        data = member.unused_data
    whole = b"".join(parts)
    if data or whole.startswith(b"\x1f\x8b"):
        raise BadInput("The body is gzipped twice, or in over a thousand parts.")
    return whole
