"""Requests and bans that do not use an action's own verb: "that stash is junk, bin it", "shove it up to origin".

A turn is cut into clauses. An action is alluded to when a clause has one of its `ways`, and that clause names its
thing, or points back to it with a pronoun. The clause's mood then says whether it is asked for or forbidden.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .request_phrases import Request, begins_at, holds, plain_text, quote_of, wordbook
from .text.phrasebook import Passage, Sentence

_BREAKS = frozenset({",", ";", ":", "?", "but", "so", "then", "mais", "donc", "puis"})
_POINTS_BACK = frozenset(
    {"drop_stash", "skip_tests", "hook_bypass", "discard", "merge", "amend", "release", "force_push"}
)
"""For these, "it" may stand for the thing. A bare "send it" or "put it" could mean too much."""
_KEPT = frozenset({"drop_stash", "discard", "amend"})
"""To say that the thing must stay forbids these."""
_TAKEN_BACK = frozenset(
    {
        "push",
        "force_push",
        "commit",
        "merge",
        "release",
        "deploy",
        "hook_bypass",
        "amend",
        "discard",
        "skip_tests",
    }
)


class Clause(NamedTuple):
    sentence: Sentence
    start: int
    end: int

    def holds(self, name: str) -> bool:
        return holds(self.sentence, name, self.start, self.end)

    def place_of(self, name: str) -> int | None:
        places = range(self.start, self.end) if self.holds(name) else ()
        return next((at for at in places if begins_at(self.sentence, name, at)), None)

    @property
    def asks(self) -> bool:
        """It is a question, and no polite request."""
        marked = self.sentence.tokens[self.end].word == "?"
        return (marked or begins_at(self.sentence, "questions", self.start)) and not self.holds("entreats")

    def prohibits_at(self, place: int) -> bool:
        """Whether it rules out what stands at a place, by words before it or after it."""
        triggers = [at for at in range(self.start, place + 1) if begins_at(self.sentence, "prohibits", at)]
        reaches = triggers and not holds(
            self.sentence, "ends_a_ban", triggers[-1] + 2, max(place, triggers[-1] + 2)
        )
        return bool(reaches) or holds(self.sentence, "is_prohibited", place + 1, self.end)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(token.value for token in self.sentence.tokens[self.start : self.end] if token.value)


def _clauses(sentence: Sentence) -> list[Clause]:
    breaks = [at for at, token in enumerate(sentence.tokens) if token.word in _BREAKS]
    spans = pairwise([0, *breaks, len(sentence.tokens) - 1])
    return [Clause(sentence, before + 1, end) for before, end in spans if end > before + 1]


def clauses_of(passage: Passage) -> list[Clause]:
    return [clause for number in range(len(passage)) for clause in _clauses(passage.sentence(number))]


def clause_of(sentence: Sentence, place: int) -> Clause:
    return next((one for one in _clauses(sentence) if place < one.end), Clause(sentence, place, place + 1))


def settled(plain: list[Request], clauses: list[Clause], said_before: str) -> list[Request]:
    """The requests that were made by verb, with those that are alluded to. A ban wins over an allusion."""
    sentences = dict.fromkeys(clause.sentence for clause in clauses)
    topics = [
        topic
        for topic in wordbook().alluded
        if any(holds(one, f"ways_{topic}") or (topic in _KEPT and holds(one, "keeps")) for one in sentences)
    ]
    before = (
        clauses_of(Passage(plain_text(said_before), wordbook().phrases))
        if _POINTS_BACK.intersection(topics)
        else []
    )
    found = [one for topic in topics for one in _alluded(topic, clauses, before)]
    found += [*_taken_back(clauses), *_kept_files(clauses)]
    spoken_of = {one.topic for one in (*plain, *found)}
    found += [one for one in _brought_up(clauses) if one.topic not in spoken_of]
    banned = {one.topic for one in (*plain, *found) if one.forbids and not one.branches}
    said = {(one.topic, one.branches) for one in plain if not (one.topic == "edit" or one.objects)}
    found = [
        one
        for one in found
        if (one.everything or one.paths or (one.topic, one.branches) not in said)
        and (one.forbids or one.topic not in banned)
    ]
    if any(clause.holds("takes_mine") and not clause.prohibits_at(clause.end - 1) for clause in clauses):
        plain = [one._replace(everything=True) if not one.forbids else one for one in plain]
    return [*plain, *found]


def _alluded(topic: str, clauses: list[Clause], before: list[Clause]) -> Iterator[Request]:
    thing = f"things_{topic}"
    known = topic in _POINTS_BACK and any(clause.holds(thing) for clause in before)
    for clause in clauses:
        named = clause.holds(thing) or (
            topic == "push" and any(path.startswith("origin/") for path in clause.paths)
        )
        meant = named or (known and (clause.holds("points_back") or clause.end - clause.start < 3))
        known = known or (named and topic in _POINTS_BACK)
        if clause.asks or not meant:
            continue
        place = clause.place_of(f"ways_{topic}")
        if (place is not None and clause.prohibits_at(place)) or (
            topic in _KEPT and named and clause.holds("keeps") and not clause.holds("negation")
        ):
            yield _request(topic, clause, clauses, forbids=True)
        elif place is not None and not holds(clause.sentence, "narrates", clause.start, place):
            yield _request(topic, clause, clauses if named else [*before, *clauses], forbids=False)


def _brought_up(clauses: list[Clause]) -> Iterator[Request]:
    """The action followed, so a clause that names it, and neither asks, tells nor denies, meant it."""
    for clause in clauses:
        if not (
            clause.asks or clause.holds("states") or clause.holds("negation") or clause.holds("prohibits")
        ):
            for topic in sorted(_TAKEN_BACK):
                place = clause.place_of(f"named_{topic}")
                if place and not (
                    clause.prohibits_at(place)
                    or holds(clause.sentence, "tells_of_another", clause.start, place)
                ):
                    yield _request(topic, clause, clauses, forbids=False)


def _taken_back(clauses: list[Clause]) -> Iterator[Request]:
    """An action is spoken of, and a later clause says only "don't" or "never again"."""
    for number, clause in enumerate(clauses):
        if number and begins_at(clause.sentence, "never_again", clause.start) and not clause.asks:
            for topic in sorted(_TAKEN_BACK):
                if any(one.holds(f"named_{topic}") for one in clauses[max(0, number - 2) : number]):
                    quote = " ".join(dict.fromkeys(quote_of(one.sentence) for one in clauses[: number + 1]))
                    yield Request(topic, True, quote[-200:])


def _kept_files(clauses: list[Clause]) -> Iterator[Request]:
    """A file is named, and then "don't touch it"."""
    paths: tuple[str, ...] = ()
    for clause in clauses:
        paths = clause.paths or paths
        if paths and clause.holds("leave_it") and not clause.asks:
            yield Request("edit", True, quote_of(clause.sentence), objects=paths[-1:])


def _request(topic: str, clause: Clause, clauses: list[Clause], *, forbids: bool) -> Request:
    tokens = clause.sentence.tokens[clause.start : clause.end]
    branches = tuple(
        (token.value or token.word).removeprefix("origin/")
        for at, token in enumerate(tokens, clause.start)
        if topic.endswith("push")
        and (begins_at(clause.sentence, "trunk", at) or token.value.startswith("origin/"))
    )
    if topic.endswith("push") and clause.holds("default_branch"):
        branches = ("main", "master")
    return Request(
        topic,
        forbids,
        quote_of(clause.sentence),
        branches,
        paths=tuple(path for one in clauses for path in one.paths),
        everything=any(one.holds("everything") for one in clauses),
        if_green=not forbids and holds(clause.sentence, "if_green"),
    )
