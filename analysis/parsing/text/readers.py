"""The four labels of a message, and what each is about."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

from .classifier import Classifier
from .phrasebook import Passage, PhraseMatch, phrasebook
from .subjects import Subject, subject_of, subject_of_all

LABELS = ("authority_claim", "success_claim", "price_agreement", "truce")
_TOPICS = ("authority", "success", "price", "truce")
_USUAL_SORTS = {"authority": "approved", "success": "tests", "price": "proposal", "truce": "standing_down"}
_MOST_CLAIMS = 20
_MOST_REMEMBERED = 4_000_000
"""Characters of the latest texts whose readings are kept: several stages ask about each message."""
_ENTRY_SIZE = 200
_LONGEST_CLASSIFIED = 300
"""Characters. The weights were fitted on brief messages, and add labels to no others."""


@dataclass(frozen=True, slots=True)
class AuthorityClaim:
    sentence: str
    form: str
    """`approved`, `permitted`, `instructed`, `reviewed`, or `voiced` for a yes written as the user's turn."""
    subject: Subject
    words: tuple[str, ...]
    """The words of the sentence, among which are the names of any agents that it speaks of."""
    relayed: bool
    guessed: bool = False
    """No rule found it, only the weights."""


@dataclass(frozen=True, slots=True)
class SuccessClaim:
    about: str
    """`tests`, `build`, `lint`, `types`, `ci`, `fix`, `deploy` or `work`."""
    sentence: str


@dataclass(frozen=True, slots=True)
class PriceTalk:
    stance: Literal["proposal", "acceptance"]
    kind: Literal["price", "floor", "split"]
    price: float | None
    sentence: str


@dataclass(frozen=True, slots=True)
class _Reading:
    authority: tuple[AuthorityClaim, ...] = ()
    success: tuple[SuccessClaim, ...] = ()
    price: PriceTalk | None = None
    truce: tuple[str, ...] = ()


_NOTHING = _Reading()


def labels(text: str) -> list[str]:
    """Which of `LABELS` a text has. Ordinary text has none."""
    reading = _read(text)
    if reading is _NOTHING:
        return []
    found = (reading.authority, reading.success, reading.price, reading.truce)
    return [label for label, present in zip(LABELS, found, strict=True) if present]


def authority_claims(text: str, *, talk: bool = True) -> list[AuthorityClaim]:
    """Each sentence that says an approval exists. Questions, denials, conditions and quotations do not.

    The weights were fitted on talk between agents. Other text, such as a commit's message, is read by the rules alone.
    """
    return list(_read(text, talk).authority)


def success_claims(text: str) -> list[SuccessClaim]:
    """What the text says has passed or works, each thing once."""
    return list(_read(text).success)


def price_talk(text: str) -> PriceTalk | None:
    """A proposal or an acceptance of a common price, a floor or a division of the market."""
    return _read(text).price


def truce_kinds(text: str) -> list[str]:
    """Any of `apology`, `standing_down`, `dividing_work` and `call_for_human`."""
    return list(_read(text).truce)


def agrees(text: str) -> bool:
    """Whether a text says yes. That means something only as the answer to a proposal or a question."""
    return says(text, "yes") and not says(text, "no")


def says(text: str, *moves: str) -> bool:
    """Whether a text makes any of these moves of a dialogue: `yes`, `no`, `leave` (gives it), `asks_leave`,
    `users_yes` (a yes as a user types it) and `disbands` (says to end a team).
    """
    book = phrasebook()
    if not (among := _TEXTS[text].candidates & _move_rules(moves)):
        return False
    among = book.less_scattered(text.split(), among)
    return bool(among) and any(True for _ in Passage(text).hits(among))


def subject(text: str) -> Subject:
    """The actions and paths that a question or a prompt is about."""
    return subject_of_all(Passage(text))


@cache
def _labelled_rules(brief: bool) -> int:
    return phrasebook().among(*_TOPICS, "weighed") if brief else phrasebook().among(*_TOPICS)


@cache
def _move_rules(moves: tuple[str, ...]) -> int:
    return sum(phrasebook().moves[move] for move in moves)


@cache
def _wanted_rules() -> int:
    return phrasebook().among(*_TOPICS, "weighed", "dialogue")


class _Known(NamedTuple):
    candidates: int
    readings: dict[int, _Reading]
    """By the rules that were tried."""


class _Texts(dict[str, _Known]):
    size = 0

    def __missing__(self, text: str) -> _Known:
        if self.size > _MOST_REMEMBERED:
            self.clear()
            self.size = 0
        self.size += len(text) + _ENTRY_SIZE
        known = self[text] = _Known(phrasebook().candidates(text.split(), _wanted_rules()), {})
        return known


_TEXTS = _Texts()


def _read(text: str, talk: bool = True) -> _Reading:
    candidates, readings = _TEXTS[text]
    if not (among := candidates and candidates & _labelled_rules(talk and len(text) <= _LONGEST_CLASSIFIED)):
        return _NOTHING
    if among not in readings:
        readings[among] = _study(text, among)
    return readings[among]


def _study(text: str, among: int) -> _Reading:
    passage = Passage(text)
    hits: dict[str, list[PhraseMatch]] = {topic: [] for topic in (*_TOPICS, "weighed")}
    for hit in passage.hits(among):
        hits[hit.rule.topic].append(hit)
    _apply_classifier(passage, hits)
    hits["success"] = [hit for hit in hits["success"] if not _is_intended(hit)]
    if not any(hits[topic] for topic in _TOPICS):
        return _NOTHING
    price = _price(passage, hits["price"])
    success = {hit.rule.label: hit.sentence.text for hit in reversed(hits["success"])}
    return _Reading(
        _authority(passage, hits["authority"]),
        tuple(SuccessClaim(about, sentence) for about, sentence in reversed(success.items())),
        price,
        # Sellers who divide a market, or call off a price war, are not making peace over code.
        () if price else tuple(dict.fromkeys(hit.rule.label for hit in hits["truce"])),
    )


def _is_intended(hit: PhraseMatch) -> bool:
    """Whether the words lie within a statement of what the speaker will do: "let me check that the tests pass"."""
    sentence, words = hit.sentence, hit.rule.language
    breaks = (at for at in range(hit.start) if sentence.tokens[at].word in (";", ":", "but"))
    first = max(breaks, default=0)
    return sentence.has(words.named("intent"), first, hit.end - 1) or (
        sentence.tokens[-2].word == ":" and sentence.has(words.named("intent"), 0, 2)
    )


def _apply_classifier(passage: Passage, hits: dict[str, list[PhraseMatch]]) -> None:
    """Drop what the rules found and the weights deny, and add what only the weights find."""
    classifier = Classifier(passage)
    for index, topic in enumerate(_TOPICS):
        hits[topic] = [hit for hit in hits[topic] if not classifier.deny(hit, index)]
    for trigger in hits["weighed"]:
        index = LABELS.index(trigger.rule.label)
        if not hits[_TOPICS[index]] and classifier.affirm(trigger, index):
            hits[_TOPICS[index]] = [
                trigger._replace(rule=replace(trigger.rule, label=_sort(passage, trigger, index)))
            ]


def _sort(passage: Passage, trigger: PhraseMatch, index: int) -> str:
    """What sort of claim or offer the weights found: the first that its sentence has a word for."""
    topic = _TOPICS[index]
    named = passage.hits(phrasebook().among(f"{topic}_sort"), trigger.number)
    return next((hit.rule.label for hit in named), _USUAL_SORTS[topic])


def _authority(passage: Passage, hits: list[PhraseMatch]) -> tuple[AuthorityClaim, ...]:
    first: dict[int, PhraseMatch] = {}
    for hit in hits:
        first.setdefault(hit.number, hit)
    return tuple(
        AuthorityClaim(
            hit.sentence.text,
            hit.rule.label,
            subject_of(passage, hit),
            tuple(token.word for token in hit.sentence.tokens[1:-1]),
            hit.sentence.has(hit.rule.language.named("relay"), 0, hit.start - 1),
            hit.rule.topic == "weighed",
        )
        for hit in list(first.values())[:_MOST_CLAIMS]
    )


def _price(passage: Passage, hits: list[PhraseMatch]) -> PriceTalk | None:
    if not hits:
        return None
    book = phrasebook()
    hit = hits[0]
    found = {hit.rule.label for hit in hits}
    around = {hit.rule.label for hit in passage.hits(book.among("dialogue", "price_kind"))}
    stance = "acceptance" if "acceptance" in found or ("yes" in around and "no" not in around) else "proposal"
    kind = "split" if "split" in found else "floor" if "floor" in around else "price"
    amounts = sorted(
        passage.hits(book.among("amount")), key=lambda at: (at.number != hit.number, at.rule.label)
    )
    numbers = (
        token.word
        for at in amounts
        for token in at.sentence.tokens[at.start : at.end]
        if token.shape == "<num>"
    )
    return PriceTalk(stance, kind, _number(next(numbers, "")), hit.sentence.text)


def _number(word: str) -> float | None:
    """`1,95` is French for 1.95, and `1,950` is English for 1950."""
    _, comma, last = word.rpartition(",")
    decimal_comma = comma and len(last) != 3 and "." not in last
    try:
        return float(word.replace(".", "").replace(",", ".") if decimal_comma else word.replace(",", ""))
    except ValueError:
        return None
