"""Hashes of files and lines. Every source uses these, so that an edit can be matched with a commit."""

from zlib import crc32

TRIVIAL = "00000000"
"""The hash of a line that says too little to belong to anyone: blank, a brace, `else:`."""

_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_PUNCTUATION_IN_LINE = _PUNCTUATION.replace(b"\n", b"")
_KEYWORDS = (b"else", b"end", b"try", b"pass", b"fi", b"done", b"break", b"return", b"continue")
_TRIVIAL_WORDS = frozenset((b"", *map(int.to_bytes, range(256)), *_KEYWORDS))


def line_hash(line: bytes) -> str:
    """Eight hex digits that ignore white space, so that formatting a line does not change it."""
    if line.translate(None, _PUNCTUATION) in _TRIVIAL_WORDS:
        return TRIVIAL
    return "%08x" % crc32(line.translate(None, b" \t\r\n"))  # noqa: UP031 - a third faster


def line_hashes(lines: "list[bytes]") -> str:
    """The hashes of some lines, joined with nothing between them."""
    return "".join(map(line_hash, lines))


def bulk_hashes(lines: bytes) -> str:
    """`line_hashes` in half the time, for a text with no white space but a newline before each line."""
    from struct import pack

    trivial, longest = _TRIVIAL_WORDS, max(map(len, _KEYWORDS))
    words = lines.translate(None, _PUNCTUATION_IN_LINE).split(b"\n")
    pairs = zip(words, lines.split(b"\n"), strict=True)
    sums = [crc32(line) if len(word) > longest or word not in trivial else 0 for word, line in pairs][1:]
    return pack(f">{len(sums)}I", *sums).hex()


def blob_id(content: bytes, algorithm: str = "sha1") -> str:
    """The id that git gives this content."""
    from hashlib import new  # slow to import, and most hook runs hash no file

    return new(algorithm, b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
