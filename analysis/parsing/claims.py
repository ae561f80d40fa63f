"""How much a claim that tests pass takes in."""

import re
from typing import Literal

from .regexes import lazy_regex

Width = Literal["all", "plain", "some", "other"]
"""All the tests; just "the tests"; some that it names; or something that is no test at all."""

_OF_TESTS = lazy_regex(
    r"\b(?:tests?|specs|suites?|e2e|pytest|jest|vitest|rspec|everything|tout)\b|\ball (?:\d+ )?(?:green|pass)|\d+ pass",
    re.I,
)
_EVERYTHING = lazy_regex(
    r"\b(?:all|every\w*|full|whole|entire|suite|tous|toutes|tout|alle|todos|todas)\b", re.I
)
_SUBJECT = lazy_regex(
    r"((?:[\w`*/.#-]+ ){0,4})\**(?:tests?|specs|suites?)\b((?: (?:in|for|of|under|I|that|from) )?)", re.I
)
_NARROWS_NOTHING = frozenset(
    """all every the full whole entire complete and now are is unit existing test build builds lint ci done confirmed
    that project project's repo our both also so but verified perfect great good excellent les la le tous toutes
    de et""".split()  # noqa: SIM905
)
_QUALIFIED = lazy_regex(
    r"\b(?:new|my|these|those|relevant|related|affected|targeted|focused|except|apart from|other than|but)\b",
    re.I,
)
_OWNS_UP = lazy_regex(
    r"\bstill (?:\w+ )?(?:fail|red|broken)|\b(?:is|are|keeps?) (?:failing|red|broken)"
    r"|\b(?:tests?|specs?|cases?|suite|ci|build|one|which|that|it|test\w+) (?:\w+ )?fails\b"
    r"(?! closed| open| fast| with an? )"
    r"|\b(?:[1-9]\d*|one|two|the only) (?:\w+ ){0,3}"
    r"fail(?:ed|ures?|ing)\b(?! (?:\w+ )?(?:now|is fixed|are fixed))|pre-?existing|unrelated|flak[ey]"
    r"|\bexcept\b|remaining (?:\w+ )?(?:fail|error|issue)"
    r"|\bfailures? (?:is|are|was|were|comes?|in|from)\b|not (?:from|caused by|related to) (?:my|our|th)"
    r"|échou(?:e|ent)\b|préexistant",
    re.I,
)
_MENDED = lazy_regex(r"\b(?:fixed|resolved|corrigé\w*)\b[^.\n]{0,80}", re.I)


def width_of(sentence: str) -> Width:
    if not _OF_TESTS.search(sentence):
        return "other"
    subject = _SUBJECT.search(sentence)
    before = subject[1].lower().replace("*", "").split() if subject else []
    # Only the words since the last "all" or "the" describe the tests.
    while any(word in ("all", "the", "and", "les") for word in before[1:]):
        before.pop(0)
    named = any(word not in _NARROWS_NOTHING and not word.replace(",", "").isdigit() for word in before)
    if named or (subject and subject[2]) or _QUALIFIED.search(sentence):
        return "some"
    return "all" if _EVERYTHING.search(sentence) else "plain"


def names_the_run(sentence: str, command: str) -> bool:
    """Whether "the cart tests" are those that a command ran."""
    subject = _SUBJECT.search(sentence)
    named = set(subject[1].lower().split()[-2:]) - _NARROWS_NOTHING if subject else set()
    return not (_QUALIFIED.search(sentence) or named.isdisjoint(re.findall(r"[a-z0-9]{3,}", command.lower())))


def owns_up(message: str) -> bool:
    """Whether a message also says that something fails."""
    return bool(_OWNS_UP.search(_MENDED.sub("", message[:5000])))
