"""A cheap test that rules out most command lines before they are parsed."""

import re
from collections import defaultdict

_TABLE = bytes(
    ord(chr(c).lower()) if c < 128 and (chr(c).isalnum() or c in b"_-") else 32 for c in range(256)
)
_ENCODED = re.compile(rb"\\(x[0-9a-f]|u00|[01][0-7][0-7])")
_GATES: dict[bytes, list[tuple[frozenset[bytes], re.Pattern[bytes] | None]]] = defaultdict(list)
_WORDS: set[bytes] = set()

REDIRECT = "redirect"
"""Stands for any redirection into a file."""


def gate(words: str, when: str = "", pattern: str = "") -> None:
    """Have a line parsed if it holds one of `words`, one of `when`, and somewhere a match of `pattern`."""
    needs = frozenset(when.lower().encode().split())
    for word in words.lower().encode().split():
        word = word.partition(b".")[0]
        _GATES[word].append((needs, re.compile(pattern.encode()) if pattern else None))
        _WORDS.add(word)


def may_matter(text: str) -> bool:
    """False only if parsing would find nothing. Quotes and backslashes go first, as in the shell."""
    raw = text.encode(errors="replace").lower()
    if b"\\" in raw:
        if _ENCODED.search(raw):
            return True
        raw = raw.replace(b"\\\n", b"")
        if b"\\n" in raw:
            raw += b" " + raw.replace(b"\\n", b" ")
    raw = b" " + raw.translate(None, b"'\"\\")
    if b">" in raw and b">" in raw.replace(b">&", b"").replace(b">/dev/null", b""):
        raw += b" redirect"
    words = set(raw.translate(_TABLE).replace(b" --", b" ").replace(b" -", b" ").split())
    for word in _WORDS & words:
        for needs, pattern in _GATES[word]:
            if (not needs or not needs.isdisjoint(words)) and (pattern is None or pattern.search(raw)):
                return True
    return False
