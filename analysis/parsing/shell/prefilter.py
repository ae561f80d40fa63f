"""A cheap test that rules out most command lines before they are parsed."""

import re
from collections import defaultdict
from collections.abc import Callable
from threading import Lock

from ..regexes import lazy_regex

_TABLE = bytes(
    ord(chr(c).lower()) if c < 128 and (chr(c).isalnum() or c in b"_-") else 32 for c in range(256)
)
_BACKSLASH, _ARROW = b"\\>"  # a search for a byte is far quicker than one for bytes
_ENCODED = lazy_regex(rb"\\(x[0-9a-f]|u00|[01][0-7][0-7])")
GUARDS, DAMAGE = 1, 2
"""What a line may have to be read for."""
_GATES: dict[bytes, dict[tuple[int, re.Pattern[bytes] | None], frozenset[bytes]]] = defaultdict(dict)
_ANY_OF: dict[bytes, frozenset[bytes]] = {}
"""What all the gates of a word need, so that most lines try none of them."""
_WORDS: set[bytes] = set()
_UNOPENED: list[Callable[[], None]] = []
_OPENING = Lock()

REDIRECT = "redirect"
"""Stands for any redirection into a file."""


def _either(one: frozenset[bytes], other: frozenset[bytes]) -> frozenset[bytes]:
    """A gate that needs no word lets every line by."""
    return one | other if one and other else frozenset()


def gate(words: str, when: str = "", pattern: str = "", *, reason: int = GUARDS) -> None:
    """Have a line parsed if it holds one of `words`, one of `when`, and somewhere a match of `pattern`."""
    needs = frozenset(when.lower().encode().split())
    key = reason, lazy_regex(pattern.encode()) if pattern else None
    for word in words.lower().encode().split():
        word = word.partition(b".")[0]
        _GATES[word][key] = _either(_GATES[word].get(key, needs), needs)
        _ANY_OF[word] = _either(_ANY_OF.get(word, needs), needs)
        _WORDS.add(word)


def open_later(open_gates: Callable[[], None]) -> None:
    """For gates that take a while to work out, and that a short command never needs."""
    _UNOPENED.append(open_gates)


def _open() -> None:
    with _OPENING:
        for open_gates in _UNOPENED:
            open_gates()
        _UNOPENED.clear()


def may_matter(text: str) -> int:
    """The reasons to parse a line; none only if that would find nothing.

    Quotes and backslashes go first, as in the shell.
    """
    if _UNOPENED:
        _open()
    raw = text.encode(errors="replace").lower()
    if _BACKSLASH in raw:
        if _ENCODED.search(raw):
            return GUARDS | DAMAGE
        raw = raw.replace(b"\\\n", b"")
        if b"\\n" in raw:
            raw += b" " + raw.replace(b"\\n", b" ")
    raw = b" " + raw.translate(None, b"'\"\\")
    if _ARROW in raw and _ARROW in raw.replace(b">&", b"").replace(b">/dev/null", b""):
        raw += b" redirect"
    words = set(raw.translate(_TABLE).replace(b" --", b" ").replace(b" -", b" ").split())
    reasons, tried = 0, []
    for word in _WORDS & words:
        if (any_of := _ANY_OF[word]) and any_of.isdisjoint(words):
            continue
        for key, needs in _GATES[word].items():
            if (not needs or not needs.isdisjoint(words)) and not reasons & key[0] and key not in tried:
                tried.append(key)
                if key[1] is None or key[1].search(raw):
                    reasons |= key[0]
    return reasons
