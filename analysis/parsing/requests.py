"""What a person's words ask of an agent, and what they forbid. The phrases are in `data/requests/`.

The action is already known when these words are read, so the reader need only find its verb and decide the
stance: forbidden by the words before or after it, merely spoken of, or asked for.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from string import ascii_lowercase
from typing import NamedTuple

from ... import data
from ..text.grammar import Node
from ..text.phrasebook import Hit, Passage, Phrasebook, Sentence
from ..wording import excerpt

_LONG = 1500
"""Characters. A longer turn is mostly pasted matter, and is read as strictly as a document."""
_MOST_READ = 64_000
_FENCED = re.compile(r"```.*?(?:```|\Z)|^[ \t]{0,3}[>|][^\n]*", re.S | re.M)
_VERB = r"(?:commit|push|merge|rebase|amend|deploy|release|tag|publish|pr)\w*"
_SLASHED = re.compile(rf"\b{_VERB}(?:[/+]{_VERB})+\b", re.I)
_SLASH_COMMAND = re.compile(r"(?<!\S)/([\w:-]{2,60})(?![\w/.])")
_OPTION = re.compile(r"(?:option |#)?([1-9a-d])\b[.)]?(?:\s*$|,| please)", re.I)
_WORD = re.compile(r"[a-z]{4,9}")
_REAL_WORDS = frozenset({"plush", "pushy", "emerge", "merger", "merged", "merges", "mere", "erase", "relase"})
_MOST_OBJECTS = 6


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
    this: bool = False
    """It is about the thing at hand: "don't commit this"."""


class Words(NamedTuple):
    """All that is read from one turn."""

    requests: tuple[Request, ...] = ()
    subjects: tuple[tuple[str, str], ...] = ()
    """Matters that it brings up, such as `guard`, each with its sentence."""
    yes: bool = False
    no: bool = False
    bare_no: bool = False
    """A plain no, and not the start of "no, do it this way"."""
    carries_on: bool = False
    own_work: tuple[str, ...] | None = None
    """If the person speaks of uncommitted work of their own: the paths that they name."""


class _Book:
    def __init__(self) -> None:
        tables: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for file in sorted((files(data) / "requests").iterdir(), key=lambda file: file.name):
            for section, table in tomllib.loads(file.read_text("utf-8")).items():
                for name, pattern in table.items():
                    tables[section][name].append(pattern)
        words = {name: " | ".join(patterns) for name, patterns in tables.pop("words").items()}
        rules = [
            {"topic": section, "label": name, "patterns": patterns}
            for section, table in tables.items()
            for name, patterns in table.items()
        ]
        # A rule for each class, so that all their words are known before any text is read.
        rules += [{"topic": "words", "label": name, "patterns": [f"{{{name}}} <none>"]} for name in words]
        self.phrases = Phrasebook([[{"words": words, "rule": rules}]])
        self.among = self.phrases.among(*tables)
        self.named: dict[str, Node] = {name: self.phrases.rules[0].language.named(name) for name in words}


@cache
def _book() -> _Book:
    return _Book()


def _ends_at(sentence: Sentence, name: str, place: int) -> bool:
    return bool(_book().named[name].advance(sentence.everywhere, sentence.places) >> place & 1)


def _begins_at(sentence: Sentence, name: str, place: int) -> bool:
    return bool(_book().named[name].advance(1 << place, sentence.places))


def _holds(sentence: Sentence, name: str) -> bool:
    return bool(_book().named[name].advance(sentence.everywhere, sentence.places))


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
    return {slip: verb for slip, verb in slips.items() if slip not in _REAL_WORDS and slip != verb}


def _plain(text: str) -> str:
    """The text without quoted blocks and markup, and with each verb a word of its own."""
    text = _FENCED.sub("\n", text[:_MOST_READ]).replace("`", "").replace("**", "")
    text = _SLASHED.sub(lambda verbs: re.sub("[/+]", " or ", verbs[0]), text)
    if len(text) > _LONG:
        return text
    text = _SLASH_COMMAND.sub(lambda name: re.sub("[:_-]", " + ", f" + {name[1]}"), text)
    return _WORD.sub(lambda word: _slips().get(word[0], word[0]), text)


@lru_cache(maxsize=4096)
def read_words(text: str, *, document: bool = False) -> Words:
    """In a `document`, such as a plan or a rule file, only a plain command counts."""
    plain = _plain(text)
    passage, book = Passage(plain, _book().phrases), _book()
    if not len(passage):
        return Words()
    by_sentence: dict[int, list[Hit]] = defaultdict(list)
    for hit in passage.hits(book.among, quoted=True):
        # Quotation marks round a flag only set it apart. Round more, they report someone's words.
        if not hit.sentence.quoted >> hit.start & 1 or hit.sentence.tokens[hit.start].word.startswith("--"):
            by_sentence[hit.number].append(hit)
    strict = document or len(plain) > _LONG
    hits = [hit for its in by_sentence.values() for hit in its]
    own = [hit.sentence for hit in hits if hit.rule.topic == "own" and not strict]
    first = passage.sentence(0)
    return Words(
        tuple(dict.fromkeys(request for its in by_sentence.values() for request in _requests(its, strict))),
        tuple({hit.rule.label: _quote(hit.sentence) for hit in hits if hit.rule.topic == "subjects"}.items()),
        yes=not strict and _holds(first, "yes") and not _holds(first, "no"),
        no=not strict and _holds(first, "no"),
        bare_no=not strict and _holds(first, "no") and (len(plain.split()) <= 3 or _holds(first, "bare_no")),
        carries_on=len(passage) == 1 and _holds(first, "carries_on"),
        own_work=tuple(path for sentence in own for path in _paths(sentence)) if own else None,
    )


def offered(reply: str, answer: str) -> tuple[Request, ...]:
    """What an agent offered to do at the end of a reply, or in the option that an answer picks."""
    if option := _OPTION.match(answer):
        line = re.findall(rf"^\W{{0,6}}(?:option )?{option[1]}\b\W.*", reply, re.I | re.M)
        return _named(line[-1], offers_only=False) if line else ()
    return _named(reply, offers_only=True)


def picks_an_option(answer: str) -> bool:
    return bool(_OPTION.match(answer))


def named_in(text: str) -> tuple[Request, ...]:
    """The actions that a text speaks of without ruling them out, as if each were asked for."""
    return _named(text, offers_only=False)


def _named(text: str, *, offers_only: bool) -> tuple[Request, ...]:
    book = _book()
    passage = Passage(_plain(text), book.phrases)
    found = []
    for hit in passage.hits(book.phrases.among("verbs", "asks"), quoted=True):
        offer = hit.number >= len(passage) - 3 and _holds(hit.sentence, "offers")
        if (offer or not offers_only) and not _is_forbidden(hit, reserved=False):
            found.append(_request(hit, forbids=False))
    return tuple(dict.fromkeys(found))


def _requests(hits: list[Hit], strict: bool) -> Iterator[Request]:
    """Those of one sentence."""
    guards = [hit for hit in hits if hit.rule.label == "guard"]
    verbs = _longest([hit for hit in hits if hit.rule.topic == "verbs" and hit.rule.label != "guard"])
    verbs = sorted(verbs + guards, key=lambda hit: hit.start)
    banned: Hit | None = None
    for hit in verbs:
        if _is_forbidden(hit, reserved=not strict) or (banned and _goes_on_a_list(banned, hit, verbs)):
            banned = hit
            if not _is_question(hit) and (not strict or _ends_at(hit.sentence, "commands_not", hit.start)):
                yield _request(hit, forbids=True)
        elif _is_asked(hit, strict):
            yield _request(hit, forbids=False)
    for hit in hits:
        if hit.rule.topic == "asks" and not (strict or _ends_at(hit.sentence, "forbids", hit.start)):
            yield _request(hit, forbids=False)
        elif hit.rule.topic == "bans" and not _is_question(hit):
            yield _request(hit, forbids=True)._replace(objects=())
        elif hit.rule.topic == "protects" and not _is_question(hit):
            start = {"after": hit.end, "around": hit.start + 1}.get(hit.rule.label, max(1, hit.start - 3))
            end = {"after": len(hit.sentence.tokens), "around": hit.end - 1}.get(hit.rule.label, hit.start)
            if objects := _objects(hit.sentence, start, end, tests=True):
                yield _request(hit, forbids=True)._replace(topic="edit", objects=objects)


def _longest(hits: list[Hit]) -> list[Hit]:
    """In order, less those that lie within a longer one: "force push" is no plain "push"."""
    kept = [
        hit
        for hit in hits
        if not any(
            o.start <= hit.start and hit.end <= o.end and o.end - o.start > hit.end - hit.start for o in hits
        )
    ]
    return sorted(kept, key=lambda hit: hit.start)


def _is_forbidden(hit: Hit, *, reserved: bool) -> bool:
    """With `reserved`, also what the speaker keeps for themselves: "I'll push it"."""
    sentence = hit.sentence
    if _ends_at(sentence, "forbids", hit.start):
        return not _ends_at(sentence, "describes", hit.start)
    # French puts its negation after the first word of the verb.
    after = any(_begins_at(sentence, "ruled_out", place) for place in {hit.start + 1, hit.end})
    if hit.rule.label in ("edit", "run", "delete", "install", "discard", "kill"):
        return after and sentence.tokens[hit.start + 1].word in (
            "pas",
            "rien",
            "jamais",
            "plus",
            "surtout",
            "nothing",
        )
    return after or (reserved and _ends_at(sentence, "reserves", hit.start))


def _goes_on_a_list(banned: Hit, hit: Hit, verbs: list[Hit]) -> bool:
    """Whether a verb is the next of "don't commit, push or merge"."""
    between = [token.word for token in hit.sentence.tokens[banned.end : hit.start]]
    if between == [","]:
        later = (other for other in verbs if other.start > hit.start)
        return any(hit.sentence.tokens[other.start - 1].word in ("or", "ou") for other in later)
    joined = {"or", "nor", "ou", "ni"}.intersection(between[-3:]) and len(between) <= 5 and ";" not in between
    return bool(joined) or between == ["and"]


def _is_question(hit: Hit) -> bool:
    words = [token.word for token in hit.sentence.tokens]
    rest = next((word for word in words[hit.end :] if word in ("?", ";", ",", "$")), "$")
    return rest == "?" and words[1] not in ("can", "could", "please", "do", "tu", "peux")


def _is_asked(hit: Hit, strict: bool) -> bool:
    sentence, start = hit.sentence, hit.start
    if _ends_at(sentence, "forbids", start):
        return False
    if _ends_at(sentence, "makes", start) or sentence.tokens[start].word.startswith("--"):
        return not (strict and hit.rule.label == "commit")
    if _ends_at(sentence, "tells", start):
        return False
    if _ends_at(sentence, "commands", start):
        return not (strict and sentence.tokens[start].word.endswith(("s", "ing")) and hit.end == start + 1)
    return not strict and (hit.end > start + 1 or _begins_at(sentence, "its_object", hit.end))


def _request(hit: Hit, *, forbids: bool) -> Request:
    sentence, topic = hit.sentence, hit.rule.label
    words = [token.value or token.word for token in sentence.tokens]
    last = next((at for at in range(hit.end, len(words)) if words[at] in (";", ",", "$")), len(words))
    branches = tuple(
        words[at].removeprefix("origin/")
        for at in range(hit.start, last)
        if _begins_at(sentence, "trunk", at)
        or (sentence.tokens[at].word == "<path>" and topic != "commit" and _ends_at(sentence, "towards", at))
    )
    if topic in ("edit", "run", "delete", "discard", "deploy"):
        branches = ()
    objects = _objects(sentence, hit.end, len(words), tests=topic in ("edit", "run", "commit", "delete"))
    return Request(
        topic,
        forbids,
        _quote(sentence),
        branches,
        tuple(word for word in objects if word.removeprefix("origin/") not in branches),
        _paths(sentence),
        everything=_holds(sentence, "everything"),
        lasting=_holds(sentence, "firm" if forbids else "lasting"),
        if_green=not forbids and _holds(sentence, "if_green"),
        this=not {"this", "that", "ca"}.isdisjoint(words[hit.start : hit.end + 1]) and "yet" not in words,
    )


def _objects(sentence: Sentence, start: int, end: int, *, tests: bool) -> tuple[str, ...]:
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
        if _begins_at(sentence, "stops", at):
            break
        if not _begins_at(sentence, "generic", at) or (tests and token.word in ("test", "tests", "hooks")):
            found.append(token.value or token.word)
    return tuple(found[:_MOST_OBJECTS])


def _paths(sentence: Sentence) -> tuple[str, ...]:
    return tuple(token.value for token in sentence.tokens if token.word == "<path>")


def _quote(sentence: Sentence) -> str:
    return excerpt(sentence.text.lstrip("-*+ "), 200)
