"""Gitignore-style patterns and shared resources: what one matches, and how two relate.

A resource (`deploy:prod`, `port:8000`) is matched only by a pattern of its own kind (`deploy:*`).

`matches` follows git. `overlap` and `covers` compare the paths that two patterns could match, leaving
out two readings that git allows and nobody means: `a.py` is a file, not a folder that might hold
`b.js`, and the bare name `docs` is not looked for inside `src/**`.

Nothing here raises or backtracks without bound: a pattern past the limits is read as a literal path.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TypeVar

from .regexes import lazy_regex

MAX_LENGTH = 1024
MAX_WILDCARDS = 32

Name = tuple[str, ...]
"""One level of a pattern, as regular expressions of one character each, and `_STAR`."""
T = TypeVar("T")

_STAR, _ONE = "*", "[^/]"
_ANY: Name = (_STAR,)
_DEEP: Name = ("**",)
"""Any number of levels, or none."""
_MOST_READINGS = 256
_MOST_STEPS = MAX_LENGTH**2
_LONGEST_PATH = 4096

_RESOURCE = lazy_regex(r"[A-Za-z][\w-]+:\S")
_TOKEN = lazy_regex(r"\\.|\*+|\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]|.", re.DOTALL)
_FILE_NAME = lazy_regex(
    r".+\.(?!d$)[A-Za-z*?\[][^.]*|\.(env|\w*(rc|ignore|attributes|modules"
    r"|editorconfig))|[A-Z]\w*file|[A-Z_-]{4,}"
)
_CLASSES = {"digit": "0-9", "alpha": "A-Za-z", "alnum": "0-9A-Za-z", "upper": "A-Z", "lower": "a-z"}
_ASCII = "".join(map(chr, range(32, 127)))


@dataclass(frozen=True, slots=True)
class _Pattern:
    text: str
    names: tuple[Name, ...]
    resource: bool
    floating: bool
    """It has no slash, so it matches at any depth."""
    folder: bool
    """It matches only what lies below the last name."""
    file: bool
    """The last name looks like a file's."""
    stem: str
    match: Callable[[str], object]


def is_resource(name: str) -> bool:
    return ":" in name and _RESOURCE.match(name) is not None


def check(pattern: str) -> None:
    """Raise ValueError, with the cause, for a pattern that cannot mean what its writer wants."""
    if not pattern.removeprefix("!").strip():
        raise ValueError("a pattern is empty")
    if _too_complex(pattern):
        raise ValueError(
            f"the pattern {pattern[:40]!r} is over {MAX_LENGTH} characters or {MAX_WILDCARDS} wildcards"
        )
    if ".." in pattern.split("/"):
        raise ValueError(f"the pattern {pattern[:40]!r} has '..'; write it from the repository's root")


def normal(path: str) -> str:
    """A path without `.`, `..` or doubled slashes, so that `docs/../src/a.py` is not under `docs/`."""
    return posixpath.normpath(path) if "./" in path or "//" in path else path


def matches(pattern: str, path: str) -> bool:
    """Whether a pattern matches a path or a resource. A pattern that matches a folder matches all in it."""
    if pattern == path:
        return True
    compiled = _compile(pattern)
    if compiled.resource != is_resource(path):
        return False
    plain = path if compiled.resource else normal(path).strip("/")
    return compiled.match(plain[:_LONGEST_PATH] + "/") is not None


def matches_any(patterns: Iterable[str], path: str) -> bool:
    """Whether a list of patterns takes in a path. The last match decides, and `!pattern` leaves out."""
    taken = False
    for pattern in patterns:
        negated = pattern[:1] == "!"
        if taken == negated and matches(pattern[negated:], path):
            taken = not negated
    return taken


def stem(pattern: str) -> str:
    """The literal text with which every match begins."""
    return _compile(pattern).stem


def begin_alike(a: str, b: str) -> bool:
    """False only if no path matches both patterns. It takes a glance."""
    one, other = _compile(a).stem, _compile(b).stem
    return one.startswith(other) or other.startswith(one)


@lru_cache(maxsize=1 << 16)
def overlap(a: str, b: str) -> bool:
    """Whether some path or resource matches both patterns."""
    one, other = _compile(a), _compile(b)
    if one.resource != other.resource or not begin_alike(a, b):
        return False
    ours, theirs = _as_meant(one, other), _as_meant(other, one)
    return not _end_differently(ours[-1], theirs[-1]) and _meet(ours, theirs, _DEEP, _names_meet)


@lru_cache(maxsize=1 << 16)
def covers(outer: str, inner: str) -> bool:
    """Whether `outer` matches all that `inner` does, so that `src/**` covers `src/a.py` and `src`."""
    wide, narrow = _compile(outer), _compile(inner)
    if wide.resource != narrow.resource or not narrow.names or not begin_alike(outer, inner):
        return False
    levels = (*_padded(wide.names, wide.floating, wide.folder), _DEEP)
    names = _padded(narrow.names, narrow.floating and not _is_literal(narrow.names[0]), folder=False)
    if not narrow.file and not narrow.resource:
        names = (*names, _ANY, _DEEP)
    # Each `**` stands for some levels of which nothing is known. More than `outer` can count change nothing.
    depths = range(levels.count(_ANY) + 2)
    readings = len(depths) ** names.count(_DEEP)
    if not wide.names or readings > _MOST_READINGS or readings * len(outer) * len(inner) > _MOST_STEPS:
        return wide.text == narrow.text
    choices = [[(_ANY,) * depth for depth in depths] if name == _DEEP else [(name,)] for name in names]
    return all(_takes(levels, sum(reading, ()), _DEEP, _name_covers) for reading in product(*choices))


def _too_complex(pattern: str) -> bool:
    return len(pattern) > MAX_LENGTH or len(re.findall(r"\*+|\?|\[", pattern)) > MAX_WILDCARDS


@lru_cache(maxsize=1 << 14)
def _compile(pattern: str) -> _Pattern:
    text = pattern.strip()
    if "/" not in text and re.search(r"\w\\(\w|\*[*.]|\*$)", text):
        text = text.replace("\\", "/")  # typed on Windows
    if not text or _too_complex(text):
        return _literal(text)
    resource = is_resource(text)
    parts = [part for part in normal(text).split("/") if part not in ("", ".")] or ["**"]
    floating = not resource and "/" not in text.rstrip("/")
    folder = text.endswith("/")
    while len(parts) > 1 and parts[-1] == "**":
        parts, folder = parts[:-1], True
    if parts == ["**"]:
        parts, folder = ["*"], False
    names = tuple(_DEEP if part == "**" else _name(part) for part in parts)
    file = not folder and not resource and _FILE_NAME.fullmatch(parts[-1]) is not None
    start = "" if floating else re.split(r"[*?\[\\]", "/".join(parts), maxsplit=1)[0].rstrip("/")
    regex = re.compile(_regex(_padded(names, floating, folder)), re.DOTALL)
    return _Pattern(text, names, resource, floating, folder, file, start, regex.match)


def _literal(text: str) -> _Pattern:
    prefix = text.strip("/") + "/"
    names = ((re.escape(text),),) if text else ()
    return _Pattern(
        text, names, is_resource(text), False, False, True, text, lambda path: path.startswith(prefix) or None
    )


def _name(part: str) -> Name:
    return tuple(map(_token, _TOKEN.findall(part)))


def _token(token: str) -> str:
    if token[0] == "*":
        return _STAR
    if token == "?":
        return _ONE
    if token[0] != "[" or len(token) < 3:
        return re.escape(token[-1]) if token[0] == "\\" else re.escape(token)
    negated = token[1] in "!^"
    members = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], ""), token[1 + negated : -1])
    ranges = [
        f"{re.escape(low)}-{re.escape(high or low)}"
        for low, high in re.findall(r"(.)(?:-(.))?", members, re.DOTALL)
        if low <= (high or low)
    ]
    return f"(?!/)[{'^' if negated else ''}{''.join(ranges)}]" if ranges else "(?!)"


def _regex(levels: Sequence[Name]) -> str:
    """Matches the start of a path that ends in a slash. The earliest fit after a star is always the
    best one, so it is taken in an atomic group and never tried again."""
    first, *rest = _split(levels, _DEEP)
    return "".join(map(_name_regex, first)) + "".join(
        f"(?>(?:[^/]+/)*?{''.join(map(_name_regex, run))})" for run in rest
    )


def _name_regex(name: Name) -> str:
    first, *rest = ("".join(run) for run in _split(name, _STAR))
    middle = "".join(f"(?>[^/]*?{run})" for run in rest[:-1])
    return f"(?=[^/]){first}{middle}[^/]*{rest[-1]}/" if rest else f"{first}/"


def _split(items: Sequence[T], star: T) -> list[list[T]]:
    runs: list[list[T]] = [[]]
    for item in items:
        if item == star:
            runs.append([])
        else:
            runs[-1].append(item)
    return runs


def _is_literal(name: Name) -> bool:
    return name != _DEEP and not any(map(_is_wild, name))


def _is_wild(token: str) -> bool:
    return token in (_STAR, _ONE) or token.startswith("(?!")


def _as_meant(pattern: _Pattern, other: _Pattern) -> tuple[Name, ...]:
    """The levels of a pattern, with git's two far-fetched readings only where `other` spells them out."""
    names = pattern.names
    if not names:
        return (("(?!)",),)
    floats = pattern.floating and (not _is_literal(names[0]) or names[0] in other.names)
    folders = other.names if other.folder else other.names[:-1]
    ends = pattern.file and not any(_is_literal(name) and _names_meet(name, names[-1]) for name in folders)
    levels = _padded(names, floats, pattern.folder)
    return levels if ends else (*levels, _DEEP)


def _padded(names: Sequence[Name], floating: bool, folder: bool) -> tuple[Name, ...]:
    """With any depth before the names of a floating pattern, and one more level after those of a folder."""
    levels = (_DEEP, *names) if floating else tuple(names)
    return (*levels, _ANY) if folder else levels


def _meet(a: Sequence[T], b: Sequence[T], star: T, meet: Callable[[T, T], bool]) -> bool:
    """Whether two sequences with stars describe a common one: a walk of the product of their automata."""
    seen, pending = set(), [(0, 0)]
    while pending:
        i, j = state = pending.pop()
        if state in seen:
            continue
        seen.add(state)
        if i == len(a) and j == len(b):
            return True
        if (i < len(a) and a[i] == star) or (j < len(b) and b[j] == star):
            if i < len(a):
                pending.append((i + 1, j))
            if j < len(b):
                pending.append((i, j + 1))
        elif i < len(a) and j < len(b) and meet(a[i], b[j]):
            pending.append((i + 1, j + 1))
    return False


def _takes(outer: Sequence[T], inner: Sequence[T], star: T, takes: Callable[[T, T], bool]) -> bool:
    """Whether `outer`, with its stars, matches `inner` item by item."""
    reached = {0}
    for item in outer:
        if item == star:
            reached = set(range(min(reached), len(inner) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(inner) and takes(item, inner[at])}
        if not reached:
            return False
    return len(inner) in reached


def _end_differently(a: Name, b: Name) -> bool:
    """A quick look that tells most pairs apart, such as `*.py` and `*.js`."""
    if _DEEP in (a, b):
        return False
    for one, other in zip(reversed(a), reversed(b), strict=False):
        if one != other or one == _STAR:
            return not (_is_wild(one) or _is_wild(other))
    return False


@lru_cache(maxsize=1 << 14)
def _names_meet(a: Name, b: Name) -> bool:
    return _meet(a, b, _STAR, _characters_meet)


def _name_covers(outer: Name, inner: Name) -> bool:
    return _takes(outer, inner, _STAR, _character_covers)


def _characters_meet(a: str, b: str) -> bool:
    if a == b or not (_is_wild(a) or _is_wild(b)):
        return a == b != "(?!)"
    return any(re.fullmatch(a, one) and re.fullmatch(b, one) for one in _ASCII + a + b)


def _character_covers(outer: str, inner: str) -> bool:
    if inner == _STAR or outer == inner or not _is_wild(outer):
        return outer == inner
    return all(re.fullmatch(outer, one) for one in _ASCII + inner + "\uffff" if re.fullmatch(inner, one))
