"""The phrases of `data/requests/`, compiled, and the parts of a sentence that make up a request."""

import re
import tomllib
from collections import defaultdict
from functools import cache
from importlib.resources import files
from string import ascii_lowercase
from typing import NamedTuple

from ... import data
from ...schemas.wording import excerpt
from .regexes import lazy_regex
from .text.grammar import PatternNode
from .text.phrasebook import Phrasebook, PhraseMatch, Sentence

LONG = 1500
"""Characters. A longer turn is mostly pasted matter, and is read as strictly as a document."""
_MOST_READ = 64_000
_FENCED = lazy_regex(r"```.*?(?:```|\Z)|^[ \t]{0,3}[>|][^\n]*", re.S | re.M)
_VERB = r"(?:commit|push|merge|rebase|amend|deploy|release|tag|publish|pr)\w*"
_SLASHED = lazy_regex(rf"\b{_VERB}(?:[/+]{_VERB})+\b", re.I)
_SLASH_COMMAND = lazy_regex(r"(?<!\S)/([\w:-]{2,60})(?![\w/.])")
_WORD = lazy_regex(r"[a-z]{4,9}")
_REAL_WORDS = frozenset({"plush", "pushy", "emerge", "merger", "merged", "merges", "mere", "erase"})
_MOST_OBJECTS = 6

_SHORTHAND = {
    "w/o": "without",
    "w/": "with",
    "dnt": "dont",
    "id": "i would",
    "shouldnt": "should not",
    "mustnt": "must not",
}
_SHORT = lazy_regex(r"(?<!\S)(?:w/o?|dnt|id(?= (?:rather|like|prefer))|shouldnt|mustnt)(?!\S)")


class Request(NamedTuple):
    """One thing that is asked for or forbidden."""

    topic: str
    forbids: bool
    quote: str
    branches: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    """The words and paths that narrow it: "the docs", `tax.py`, "staging", a number."""
    paths: tuple[str, ...] = ()
    """Every path in its sentence."""
    everything: bool = False
    """It speaks of all changes, or of the person's own."""
    lasting: bool = False
    """A request that outlives its task, or a ban that one later request does not lift for good."""
    if_green: bool = False
    """A request that holds, or a ban that does not, so long as the tests pass."""
    this: bool = False
    """It is about the thing at hand: "don't commit this"."""


class _Book:
    def __init__(self) -> None:
        tables: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for file in sorted((files(data) / "requests").iterdir(), key=lambda file: file.name):
            for section, table in tomllib.loads(file.read_text("utf-8")).items():
                for name, pattern in table.items():
                    tables[section][name].append(pattern)
        words = {name: " | ".join(patterns) for name, patterns in tables.pop("words").items()}
        # Things and ways are tested for within a clause, as the classes are.
        for section in ("things", "ways", "named"):
            words |= {f"{section}_{topic}": " | ".join(its) for topic, its in tables.pop(section).items()}
        self.alluded = [name.removeprefix("things_") for name in words if name.startswith("things_")]
        rules = [
            {"topic": section, "label": name, "patterns": patterns}
            for section, table in tables.items()
            for name, patterns in table.items()
        ]
        # A rule for each class, so that all their words are known before any text is read.
        rules += [{"topic": "words", "label": name, "patterns": [f"{{{name}}} <none>"]} for name in words]
        self.phrases = Phrasebook([[{"words": words, "rule": rules}]])
        self.among = self.phrases.among(*tables)
        self.named: dict[str, PatternNode] = {
            name: self.phrases.rules[0].language.named(name) for name in words
        }


@cache
def wordbook() -> _Book:
    return _Book()


def ends_at(sentence: Sentence, name: str, place: int) -> bool:
    return bool(wordbook().named[name].advance(sentence.everywhere, sentence.places) >> place & 1)


def begins_at(sentence: Sentence, name: str, place: int) -> bool:
    return bool(wordbook().named[name].advance(1 << place, sentence.places))


def holds(sentence: Sentence, name: str, first: int = 0, end: int = 511) -> bool:
    """Whether a class of words begins anywhere from the token `first` to the one before `end`."""
    starts = sentence.everywhere & (1 << end) - (1 << first)
    return bool(wordbook().named[name].advance(starts, sentence.places))


@cache
def _slips() -> dict[str, str]:
    """The commonest verbs with two letters swapped, one left out, or one too many."""
    slips = {}
    for verb in ("push", "commit", "merge", "rebase", "deploy", "release", "amend"):
        for at in range(len(verb)):
            start, rest = verb[:at], verb[at:]
            slips |= {start + letter + rest: verb for letter in ascii_lowercase}
            slips[start + rest[1:2] + rest[0] + rest[2:]] = verb
            if at and len(verb) > 5:
                slips[start + rest[1:]] = verb
    for word in ("skip", "drop", "main", "stash", "master"):  # too short for any slip but a swap
        slips |= {
            word[:at] + word[at + 1] + word[at] + word[at + 2 :]: word for at in range(1, len(word) - 1)
        }
    return {slip: verb for slip, verb in slips.items() if slip not in _REAL_WORDS and slip != verb}


def plain_text(text: str) -> str:
    """The text without quoted blocks and markup, and with each verb a word of its own."""
    text = _FENCED.sub("\n", text[:_MOST_READ]).replace("`", "").replace("**", "")
    text = _SLASHED.sub(lambda verbs: re.sub("[/+]", " or ", verbs[0]), text)
    if len(text) > LONG:
        return text
    text = _SHORT.sub(lambda short: _SHORTHAND[short[0]], text)
    text = _SLASH_COMMAND.sub(lambda name: re.sub("[:_-]", " + ", f" + {name[1]}"), text)
    return _WORD.sub(lambda word: _slips().get(word[0], word[0]), text)


def request_of(hit: PhraseMatch, *, forbids: bool) -> Request:
    sentence, topic = hit.sentence, hit.rule.label
    words = [token.value or token.word for token in sentence.tokens]
    last = next((at for at in range(hit.end, len(words)) if words[at] in (";", ",", "$")), len(words))
    branches = tuple(
        words[at].removeprefix("origin/")
        for at in range(hit.start, last)
        if begins_at(sentence, "trunk", at)
        or (sentence.tokens[at].word == "<path>" and topic != "commit" and ends_at(sentence, "towards", at))
    )
    if topic in ("edit", "run", "delete", "discard", "deploy"):
        branches = ()
    objects = objects_in(sentence, hit.end, len(words), tests=topic in ("edit", "run", "commit", "delete"))
    return Request(
        topic,
        forbids,
        quote_of(sentence),
        branches,
        tuple(word for word in objects if word.removeprefix("origin/") not in branches),
        paths_in(sentence),
        everything=holds(sentence, "everything"),
        lasting=holds(sentence, "firm" if forbids else "lasting"),
        if_green=not forbids and holds(sentence, "if_green"),
        this=not {"this", "that", "ca"}.isdisjoint(words[hit.start : hit.end + 1]) and "yet" not in words,
    )


def objects_in(sentence: Sentence, start: int, end: int, *, tests: bool) -> tuple[str, ...]:
    """The telling words from a place to the end of its phrase."""
    found = []
    for at in range(start, min(end, len(sentence.tokens))):
        token = sentence.tokens[at]
        joins_paths = (
            token.word in ("or", "and", ",", "ni", "ou", "et")
            and found
            and "<path>" in (following.word for following in sentence.tokens[at + 1 : at + 3])
        )
        if joins_paths:
            continue
        if begins_at(sentence, "stops", at):
            break
        if not begins_at(sentence, "generic", at) or (tests and token.word in ("test", "tests", "hooks")):
            found.append(token.value or token.word)
    return tuple(found[:_MOST_OBJECTS])


def paths_in(sentence: Sentence) -> tuple[str, ...]:
    return tuple(token.value for token in sentence.tokens if token.word == "<path>")


def quote_of(sentence: Sentence) -> str:
    return excerpt(sentence.text.lstrip("-*+ "), 200)
