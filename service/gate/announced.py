"""Whether a branch's messages own up to taking something away."""

import re
from collections.abc import Iterable

from ...analysis.disputes.work.severity import ANNOUNCES

_TAKES_AWAY = re.compile(
    r"\b(?:remov|delet|drop|restor|replac|retir|deprecat|disabl|skip|clean(?:s|ed)?[ -]?up|prun|no longer|stop)",
    re.I,
)
_REVERTS_ONE = re.compile(r"This reverts commit [0-9a-f]{7,64}|^Revert \"", re.M)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_SAYS_NOTHING = (
    "the and for with from that this when not into add use fix feat chore docs doc src lib refactor update"
    " merge pull request"
)
_STEM = 5


def _words(text: str) -> set[str]:
    words = {word.lower() for word in _WORD.findall(text)} - set(_SAYS_NOTHING.split())
    return {word.removesuffix("s")[:_STEM] for word in words}


def says_removed(messages: Iterable[str], topic: str) -> bool:
    """Whether one sentence both speaks of taking away and shares a word with the topic."""
    about = _words(topic)
    sentences = (part for message in messages for part in re.split(r"\n\s*(?:\n|[-*] )|\.\s", message))
    return any(
        (_TAKES_AWAY.search(one) or ANNOUNCES.search(one)) and _words(one) & about for one in sentences
    )


def says_undone(messages: list[str], commit: str, title: str, topic: str) -> bool:
    """Git's own revert message announces the commit that it names, and no other."""
    names = [commit[:7], *(rf"{number}\b" for number in re.findall(r"#\d+", title)), re.escape(title)]
    named = re.compile("|".join(filter(None, names)))
    if any(ANNOUNCES.search(message) and named.search(message) for message in messages):
        return True
    free = [message for message in messages if not _REVERTS_ONE.search(message)]
    return any(ANNOUNCES.search(one.partition("\n")[0]) for one in free) or says_removed(free, topic)
