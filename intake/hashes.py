"""Hashes of files and lines. Every source uses these, so that an edit can be matched with a commit."""

from zlib import crc32

TRIVIAL = "00000000"
"""The hash of a line that says too little to belong to anyone: blank, a brace, `else:`."""

_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_KEYWORDS = frozenset({b"else", b"end", b"try", b"pass", b"fi", b"done", b"break", b"return", b"continue"})


def line_hash(line: bytes) -> str:
    """Eight hex digits that ignore white space, so that formatting a line does not change it."""
    words = line.translate(None, _PUNCTUATION)
    if len(words) < 2 or words in _KEYWORDS:
        return TRIVIAL
    return "%08x" % crc32(line.translate(None, b" \t\r\n"))  # noqa: UP031 - a third faster, on every line of history


def line_hashes(lines: "list[bytes]") -> str:
    """The hashes of some lines, joined with nothing between them."""
    return "".join(map(line_hash, lines))


def blob_id(content: bytes) -> str:
    """The id that git gives this content."""
    from hashlib import sha1  # slow to import, and most hook runs hash no file

    return sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
