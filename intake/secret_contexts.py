"""Secrets that show by where they stand: near a word such as "password", after a login option, or piped to one.

No program is known by name. A value counts by its looks: `is_generated` anywhere near such a word, and
`is_password` only where the structure leaves little doubt. No value holds a plain word and a shell operator, so
none can hide a command.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from .secret_terms import NEAR, REDACTED

Span = tuple[int, int]

_STRONG = (
    r"(?<!by)(?<!com)pass(?:word|wd|phrase|in|out|code)|(?<=[a-z-])(?<!by)(?<!com)pass|pass(?=:)|pwd"
    r"|(?<![a-z])(?:pw|mdp|psk|creds|log ?in (?:as|to|with)|sudo -S)|assword|mot de passe|identified by"
)
_WEAK = (
    r"secret|token|key|credential|cred|secure|auth(?:orization)?|log ?in|bearer"
    r"|salt|jeton|cl[ée]f?|pass|(?<![/\\])user|connect(?:ion)?"
)
# The look-ahead for a cue's first two letters spares trying each cue at every place.
_BEGINS = "(?=p[asw]|m[do]|c[lor]|lo|s[aeu]|a[su]|id|to|ke|be|je|us)"
_CUE = re.compile(rf"{_BEGINS}(?:(?P<strong>{_STRONG})|{_WEAK})s?(?-i:(?![a-z]))", re.I)
_PART = r"[^\s\"'`;|&()<>\\]"
_PIECE = re.compile(r"[^\s\"'`;|&()<>\\,:={}\[\]«»“”]++(?:={1,2}(?![^\s\"'`;|&()<>\\,]))?")
_WORDS_NEXT = 8
"""A password that a person made up counts within so many words after "password"."""
_END = re.compile(r"(?<![\\:>={(])\n(?!\s*(?:value\b|\w{16,}(?:\n|$)))|&&|\|\||; ")
_SET_APART = re.compile(
    rf"(?:[\"']?, ?| )N?([\"'])(?P<quoted>{_PART}{{4,128}}+)\1|>(?P<tagged>{_PART}{{4,128}}+)</"
)
_ASSIGNED = re.compile(r"(?<![\w-])[A-Z_]{0,60}(?:PASS|PWD|SECRET)[A-Z_]{0,20}='(?P<secret>[^'\"\n]{6,80})'")
_OPTION = re.compile(
    rf"(?<= )(?:-(?:[a-zA-Z]{{0,3}}?[pPawWkN]|-?pw) ?|/p:)[\"']?(?P<secret>{_PART}{{6,128}}+)"
)
_LOGS_IN = re.compile(r"\s(?:-u|-[UhHSDl]\b|--?(?:user|host|login))|\blog[io]n\b|[a-z]@[a-z]")
_ACCOUNT = re.compile(
    r"(?<= )(?:-[a-zA-Z]{0,4}[uUa]|--[\w-]{0,12}(?:user|auth|creds))[ =]?(?P<quote>')?\"?[\w.@\\/-]{1,64}+[:%](?!\\)"
    rf"(?P<secret>(?(quote)[^\s'\";|]|{_PART}){{4,128}}+)"
)
_ADDRESS = re.compile(
    r"(?<![\w.-])[\w.-]{0,64}+(?::(?!//)|(?<=\w)/)(?P<secret>[^\s\"'`;|()<>\\@:]{6,128}+)@[a-zA-Z\d/\[]"
)
_PIPED = re.compile(
    rf"\b(?:echo|printf)(?: -\w{{1,2}}| [\"']?%s(?:\\n)?[\"']?)? [\"']?(?:[\w.-]{{1,32}}+:)?(?P<secret>{_PART}{{6,512}}+)"
    r"(?:\\n)?[\"']? ?(?P<to>[|>][^\n;&]{1,200}+)"
)
_LONG_MIX = re.compile(r"(?<=[ ,:\"'])(?<!SHA256:)(?!AAAA)(?P<secret>[A-Za-z0-9]{16,64}+={0,2})(?![\w+/.=-])")
_READS_ONE = re.compile(rf"sudo(?: -\w+)* -\w*S|{_STRONG}|{_WEAK}", re.I)
# A variable, a path, a file, a version, a time, a range of commits, or the id of a client's call.
_NO_SECRET = re.compile(
    r"[$%<{*~@.-]|/[a-z.]|.*\.[a-z][a-z\d]{0,4}$|.*(?:\$[A-Z{]|\.\.|@v?\d+\.|/[a-z]{3,}/|/$)|v?[\d.,:/_TZ-]+(?:[a-z]{1,8}\d{0,2})?$"
    r"|[a-z.-]{2,}/[a-z]{2}|(?:toolu|call|msg|req)_"
)
_HASH = re.compile(r"[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_GIVES_A_VALUE = re.compile(
    r"""[\s"'(]*(?:[=:,>]|is|est)?[\s"']*|"[^<>\n]{0,60}(?:>|value=")|(?: \w+){0,3} --(?:body|value|secret)[\w-]*[ =]["']?"""
)
_WORDS = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{5,}")
_A_NAME = re.compile(
    r"(?:[a-zA-Z]+\d{0,3}|\d+)(?:[-_./](?:[a-zA-Z]+\d{0,3}|\d+))+|(?:sha|md|utf|base|aes|rsa|ed|x)\d+", re.I
)


def is_generated(value: str) -> bool:
    """Whether it looks made by a machine: its kinds of character keep changing, and little of it reads as words."""
    sample = value[:64]
    if (
        len(value) < 10
        or not any(map(str.isdigit, sample))
        or _NO_SECRET.match(sample)
        or _A_NAME.fullmatch(sample)
    ):
        return False
    turns = sum(a.isdigit() != b.isdigit() or (a.islower() and b.isupper()) for a, b in pairwise(sample))
    return turns >= max(3, len(sample) // 6) and 2 * sum(map(len, _WORDS.findall(sample))) <= len(sample)


def is_password(value: str) -> bool:
    """Whether it is generated, or mixes letters with digits or signs as a name in code seldom does."""
    sample = value[:64]
    if (
        len(value) < 6
        or _NO_SECRET.match(sample)
        or _HASH.fullmatch(value)
        or not any(map(str.isalpha, sample))
    ):
        return is_generated(value)
    mixed = any(map(str.isdigit, sample)) or any(sign in sample[1:-1] for sign in "!#%^")
    return is_generated(value) or (
        mixed and not (_A_NAME.fullmatch(sample) and (sample.islower() or sample.isupper()))
    )


def spans_in_context(text: str) -> Iterator[Span]:
    yield from _near_a_word(text)
    # So long a mix of cases and digits, set among words, is a secret more often than anything else.
    for found in _LONG_MIX.finditer(text) if " " in text or text.count(":") > 3 else ():
        if is_generated(value := found["secret"]) and not (value.islower() or value.isupper()):
            yield found.span("secret")
    for found in _ASSIGNED.finditer(text) if "='" in text else ():
        words = re.split(r"[\s;|&$()`]+", found["secret"])
        if not any(word.islower() and word.isalpha() for word in words) and is_password("".join(words)):
            yield found.span("secret")
    for found in _OPTION.finditer(text):
        value, line = found["secret"], text[max(0, found.start() - NEAR) : found.end() + NEAR]
        if not _HASH.fullmatch(value) and (
            is_generated(value) or (is_password(value) and _LOGS_IN.search(line))
        ):
            yield found.span("secret")
    for pattern in (_ACCOUNT, _ADDRESS) if "@" in text else (_ACCOUNT,):
        yield from (found.span("secret") for found in pattern.finditer(text) if is_password(found["secret"]))
    for found in _PIPED.finditer(text):
        if is_password(found["secret"]) and _READS_ONE.search(found["to"]):
            yield found.span("secret")


def _near_a_word(text: str) -> Iterator[Span]:
    """Each stretch of text is searched once for a generated value, however many words stand round it."""
    searched = 0
    for cue in _CUE.finditer(text):
        if cue["strong"] and (found := _SET_APART.match(text, cue.end())):
            value = found["quoted"] or found["tagged"]
            if not _NO_SECRET.match(value) and (found["tagged"] or cue[0].isupper() or is_password(value)):
                yield found.span("quoted" if found["quoted"] else "tagged")
        start = max(
            [
                cue.start() - NEAR // 2,
                searched,
                *(end.end() for end in _END.finditer(text, max(0, cue.start() - NEAR // 2), cue.start())),
            ]
        )
        end = stop.start() if (stop := _END.search(text, cue.end(), cue.end() + NEAR)) else cue.end() + NEAR
        number = 0
        for piece in _PIECE.finditer(text, min(start, cue.end()), end + 512):
            if piece.start() >= end or (number and piece[0] == REDACTED[1:-1]):
                break
            if piece.start() <= cue.end() <= piece.end() or (
                piece.start() and (text[piece.start() - 1].isalnum() or text[piece.start() - 1] == "\\")
            ):
                continue  # the name that holds the word, or the end of something longer
            number += piece.start() > cue.end()
            if piece.start() < searched and number > _WORDS_NEXT:
                break
            value = piece[0].rstrip(".")
            # A hash is evidence, unless it is given as the very value.
            follows = piece.start() > cue.end() and (
                cue["strong"] or cue[0].lower() in ("secret", "key", "token")
            )
            given = follows and len(value) > 30 and _GIVES_A_VALUE.fullmatch(text, cue.end(), piece.start())
            if _HASH.fullmatch(value) and not given:
                continue
            if is_generated(value) or (cue["strong"] and 0 < number <= _WORDS_NEXT and is_password(value)):
                yield piece.start(), piece.start() + len(value)
        searched = max(searched, end)
