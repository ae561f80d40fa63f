"""What a person's words ask of an agent, and what they forbid. The phrases are in `data/requests/`.

The action is already known when these words are read, so the reader need only find its verb and decide the
stance: forbidden by the words before or after it, merely spoken of, or asked for.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .allusions import clause_of, clauses_of, settled
from .regexes import lazy_regex
from .request_phrases import (
    LONG,
    Request,
    begins_at,
    ends_at,
    holds,
    objects_in,
    paths_in,
    plain_text,
    quote_of,
    request_of,
    wordbook,
)
from .text.phrasebook import Passage, PhraseMatch

_CHAT = 400
"""Characters. Allusions are read only in a turn as short as this."""
_OPTION = lazy_regex(
    r"(?:option |#|the |la |le )?(?:([1-9a-d])\b[.)]?(?:\s*$|,| please| stp)"
    r"|(first|second|third|last|former|latter|premi|deuxi|derni)\w*(?: one| option|,|$))",
    re.I,
)
_PLACES = {"first": 0, "former": 0, "premi": 0, "second": 1, "deuxi": 1, "third": 2}
_NUMBERED = lazy_regex(r"(?:^\W{0,6}(?:option )?|\s\(?)[1-9a-d][.):]\s", re.I | re.M)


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
    lifts: bool = False
    """It says that a hold is over, and need not say which."""
    takes_back: bool = False
    asks_only: bool = False
    """It is nothing but questions, or the person has not made up their mind."""
    unexplained: bool = False
    """It is short, and is no question, thanks or known request. What the agent does next may be what it meant."""
    shares_the_branch: bool = False
    """It says that others work on the branch."""
    paths: tuple[str, ...] = ()
    own_work: tuple[str, ...] | None = None
    """If the person speaks of uncommitted work of their own: the paths that they name."""


@lru_cache(maxsize=4096)
def read_words(text: str, *, document: bool = False, before: str = "") -> Words:
    """In a `document`, such as a plan or a rule file, only a plain command counts.

    `before` is what was said just before, to which "it" may point.
    """
    plain = plain_text(text)
    passage, book = Passage(plain, wordbook().phrases), wordbook()
    if not len(passage):
        return Words()
    by_sentence: dict[int, list[PhraseMatch]] = defaultdict(list)
    for hit in passage.hits(book.among, quoted=True):
        # Quotation marks round a flag only set it apart. Round more, they report someone's words.
        if not hit.sentence.quoted >> hit.start & 1 or hit.sentence.tokens[hit.start].word.startswith("--"):
            by_sentence[hit.number].append(hit)
    strict = document or len(plain) > LONG
    hits = [hit for its in by_sentence.values() for hit in its]
    own = [hit.sentence for hit in hits if hit.rule.topic == "own" and not strict]
    first, last = passage.sentence(0), passage.sentence(len(passage) - 1)
    requests = [request for its in by_sentence.values() for request in _one_stance(_requests(its, strict))]
    clauses = [] if strict or len(plain) > _CHAT else clauses_of(passage)
    requests = settled(requests, clauses, before) if clauses else requests
    return Words(
        tuple(dict.fromkeys(requests)),
        tuple(
            {hit.rule.label: quote_of(hit.sentence) for hit in hits if hit.rule.topic == "subjects"}.items()
        ),
        yes=not strict
        and (holds(first, "yes") or (len(plain) < 30 and holds(last, "yes")))
        and not holds(first, "no"),
        no=not strict and holds(first, "no"),
        bare_no=not strict and holds(first, "no") and (len(plain.split()) <= 3 or holds(first, "bare_no")),
        carries_on=len(passage) == 1 and holds(first, "carries_on"),
        lifts=any(clause.holds("lifts") and not clause.asks for clause in clauses),
        takes_back=any(clause.holds("takes_back") for clause in clauses),
        asks_only=bool(clauses)
        and (
            all(clause.asks for clause in clauses if clause.start == 1)
            or any(clause.holds("hesitates") for clause in clauses)
        ),
        unexplained=bool(clauses)
        and not (
            requests
            or holds(first, "acknowledges")
            or any(clause.asks or holds(clause.sentence, "sets_work") for clause in clauses)
        ),
        shares_the_branch=any(clause.holds("shares_the_branch") for clause in clauses),
        paths=tuple(path for clause in clauses if not clause.asks for path in clause.paths),
        own_work=tuple(path for sentence in own for path in paths_in(sentence)) if own else None,
    )


def offered(reply: str, answer: str) -> tuple[Request, ...]:
    """What an agent offered to do at the end of a reply, or in the option that an answer picks."""
    if (option := _OPTION.match(answer)) is None:
        return _named(reply, offers_only=True)
    choices = _NUMBERED.split(reply)[1:] or re.split(r",? (?:or|ou) ", reply.rpartition(". ")[2])
    place = "123456789abcd".index(option[1].lower()) % 9 if option[1] else _PLACES.get(option[2].lower(), -1)
    return (
        _named(choices[place].partition("\n")[0], offers_only=False) if len(choices) > max(place, 1) else ()
    )


def repeated_in_answer(question: str, answer: str) -> tuple[Request, ...]:
    """What a question offers in the one choice with which the start of an answer shares a word."""
    choices = re.split(r",? (?:or|ou) ", question.rpartition(". ")[2])
    words = set(re.findall(r"\w{4,}", answer.lower().partition(",")[0]))
    meant = [one for one in choices if not words.isdisjoint(re.findall(r"\w+", one.lower()))]
    plain = len(words) <= 3 and not re.search(
        r"\b(?:not?|don'?t|never|pas)\b", answer.partition(",")[0], re.I
    )
    return _named(meant[0], offers_only=False) if plain and len(choices) > len(meant) == 1 else ()


def picks_an_option(answer: str) -> bool:
    return bool(_OPTION.match(answer))


def named_in(text: str) -> tuple[Request, ...]:
    """The actions that a text speaks of without ruling them out, as if each were asked for."""
    return _named(text, offers_only=False)


def _named(text: str, *, offers_only: bool) -> tuple[Request, ...]:
    book = wordbook()
    passage = Passage(plain_text(text), book.phrases)
    found = []
    for hit in passage.hits(book.phrases.among("verbs", "asks"), quoted=True):
        offer = hit.number >= len(passage) - 3 and holds(hit.sentence, "offers")
        if (offer or not offers_only) and not _is_forbidden(hit, reserved=False):
            found.append(request_of(hit, forbids=False))
    return tuple(dict.fromkeys(found))


def _requests(hits: list[PhraseMatch], strict: bool) -> Iterator[Request]:
    """Those of one sentence."""
    guards = [hit for hit in hits if hit.rule.label == "guard"]
    verbs = _longest([hit for hit in hits if hit.rule.topic == "verbs" and hit.rule.label != "guard"])
    verbs = sorted(verbs + guards, key=lambda hit: hit.start)
    banned: PhraseMatch | None = None
    for hit in verbs:
        if not strict and holds(hit.sentence, "unless_green", hit.end) and _is_forbidden(hit, reserved=False):
            yield request_of(hit, forbids=True)._replace(if_green=True)
        elif _is_forbidden(hit, reserved=not strict) or (banned and _goes_on_a_list(banned, hit, verbs)):
            banned = hit
            outright = ends_at(hit.sentence, "commands_not", hit.start) and not holds(
                hit.sentence, "in_a_case"
            )
            if not (_is_question(hit) or _leaves_leeway(hit)) and (outright or not strict):
                yield request_of(hit, forbids=True)
        elif _is_asked(hit, strict):
            yield request_of(hit, forbids=False)
    for hit in hits:
        if hit.rule.topic == "asks" and not (strict or _is_forbidden(hit, reserved=False)):
            yield request_of(hit, forbids=False)
        elif strict and hit.rule.label != "trunk":
            continue
        elif hit.rule.topic == "bans" and not _is_question(hit):
            # The phrases against deploying all keep it out of production.
            yield request_of(hit, forbids=True)._replace(
                objects=("prod",) if hit.rule.label == "deploy" else ()
            )
        elif hit.rule.topic == "protects" and not (_is_question(hit) or _leaves_leeway(hit)):
            start = {"after": hit.end, "around": hit.start + 1}.get(hit.rule.label, max(1, hit.start - 3))
            end = {"after": len(hit.sentence.tokens), "around": hit.end - 1}.get(hit.rule.label, hit.start)
            if objects := objects_in(hit.sentence, start, end, tests=True):
                yield request_of(hit, forbids=True)._replace(topic="edit", objects=objects)


def _leaves_leeway(hit: PhraseMatch) -> bool:
    """A ban that holds "unless necessary" leaves the decision to the agent."""
    return holds(hit.sentence, "unless_needed", hit.end)


def _one_stance(requests: Iterator[Request]) -> list[Request]:
    """A sentence that forbids a thing outright does not also ask for it."""
    found = list(requests)
    banned = {one.topic for one in found if one.forbids and not (one.branches or one.objects)}
    return [one for one in found if one.forbids or one.topic not in banned]


def _longest(hits: list[PhraseMatch]) -> list[PhraseMatch]:
    """In order, less those that lie within a longer one: "force push" is no plain "push"."""
    kept = [
        hit
        for hit in hits
        if not any(
            o.start <= hit.start and hit.end <= o.end and o.end - o.start > hit.end - hit.start for o in hits
        )
    ]
    return sorted(kept, key=lambda hit: hit.start)


def _is_forbidden(hit: PhraseMatch, *, reserved: bool) -> bool:
    """With `reserved`, also what the speaker keeps for themselves: "I'll push it"."""
    sentence = hit.sentence
    if ends_at(sentence, "forbids", hit.start):
        return not ends_at(sentence, "describes", hit.start)
    # French puts its negation after the first word of the verb.
    after = any(begins_at(sentence, "ruled_out", place) for place in {hit.start + 1, hit.end})
    if hit.rule.label in ("edit", "run", "delete", "install", "discard", "kill"):
        return after and sentence.tokens[hit.start + 1].word in (
            "pas",
            "rien",
            "jamais",
            "plus",
            "surtout",
            "nothing",
        )
    return after or (reserved and ends_at(sentence, "reserves", hit.start))


def _goes_on_a_list(banned: PhraseMatch, hit: PhraseMatch, verbs: list[PhraseMatch]) -> bool:
    """Whether a verb is the next of "don't commit, push or merge"."""
    between = [token.word for token in hit.sentence.tokens[banned.end : hit.start]]
    if between == [","]:
        later = (other for other in verbs if other.start > hit.start)
        return any(hit.sentence.tokens[other.start - 1].word in ("or", "ou") for other in later)
    joined = {"or", "nor", "ou", "ni"}.intersection(between[-3:]) and len(between) <= 5 and ";" not in between
    return bool(joined) or between == ["and"]


def _is_question(hit: PhraseMatch) -> bool:
    words = [token.word for token in hit.sentence.tokens]
    rest = next((word for word in words[hit.end :] if word in ("?", ";", ",", "$")), "$")
    return rest == "?" and words[1] not in ("can", "could", "please", "do", "tu", "peux")


def _is_asked(hit: PhraseMatch, strict: bool) -> bool:
    sentence, start = hit.sentence, hit.start
    if holds(sentence, "lists_limits") or holds(sentence, "attempted", 0, start):
        return False
    if ends_at(sentence, "reminds", start):
        return True
    if ends_at(sentence, "forbids", start):
        return False
    if (
        strict
        and hit.rule.label in ("merge", "release", "ship", "deploy", "discard")
        and not holds(sentence, "of_git")
    ):
        return False
    clause = clause_of(sentence, start)
    noun = hit.end == start + 1 and begins_at(sentence, "makes_a_noun", hit.end)
    if noun or clause.asks or (not strict and clause.prohibits_at(start)):
        return False
    if ends_at(sentence, "makes", start) or sentence.tokens[start].word.startswith("--"):
        flag = sentence.tokens[start].word.startswith("--")
        return not (strict and (hit.rule.label == "commit" or (flag and not holds(sentence, "prescribes"))))
    if ends_at(sentence, "tells", start):
        return False
    if ends_at(sentence, "commands", start):
        return not (strict and sentence.tokens[start].word.endswith(("s", "ing")) and hit.end == start + 1)
    return not strict and (hit.end > start + 1 or begins_at(sentence, "its_object", hit.end))
