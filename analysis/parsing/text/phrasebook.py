"""Loads the phrase files, and finds where their rules hold in a text.

Each folder of `data/phrases/` is a language, and its files share one `[words]` table. A rule is a
`[[rule]]` with a `topic`, a `label` and `patterns`, and optionally:

    needs      one or two patterns that must be somewhere in the message
    never      a pattern that must be nowhere in the message, even in a quotation
    with       a pattern that must be in the sentence
    unless     a pattern that must not be in the sentence
    hedges     the name of a `[hedges]` table: what makes the words something other than a statement

A `[hedges]` table may have `questions` (true if a question does not count), `before` (anywhere earlier
in the clause), `just_before` (earlier, with no `and` between), `after` (straight after), `clause` and
`sentence` (anywhere in them).

A `[signs]` table names the concepts that `classifier.py` gives weights to.
"""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from importlib.resources import files
from itertools import pairwise
from operator import or_
from typing import Any, NamedTuple

from .... import data
from .grammar import ALL, COMMON, MOST_TRIGGERS, Lexicon, Parser, PatternNode, Places, bits
from .tokens import Span, Token, sentences, tokens_of

_SLOTS = MOST_TRIGGERS + 2
"""A rule is tried only if the triggers of its pattern, and one for each of its `needs`, are all in the text.
One more slot, after these, is set by a word that its `never` forbids."""
_MOST_CACHED = 50_000
_MOST_TOKENS = 500
# The classes that the matcher itself uses. A language may replace them.
_DEFAULT_WORDS = {
    "start": "^ | ; | , | :",
    "end": "$ | ; | ,",
    "barrier": "{negation} | {condition} | ; | , | ? | $",
    "clause_break": "; | , | :",
    "phrase_break": "; | ,",
    "subject_break": "; | ,",
    "question_mark": "?",
    "question_start": "^ ?",
    "tag_question": ", ~~1 ?",
    "relay": "<none>",
    "intent": "<none>",
}


@dataclass(frozen=True, slots=True)
class Hedges:
    questions: bool
    before: PatternNode | None
    just_before: PatternNode | None
    after: PatternNode | None
    clause: PatternNode | None
    sentence: PatternNode | None


@dataclass(frozen=True, slots=True)
class PhraseRule:
    topic: str
    label: str
    pattern: PatternNode
    needs: tuple[PatternNode, ...]
    never: PatternNode | None
    beside: PatternNode | None
    unless: PatternNode | None
    hedges: Hedges | None
    language: Parser


class _Chunk(NamedTuple):
    tokens: tuple[Token, ...]
    terminals: tuple[frozenset[int], ...]


class Sentence:
    """A sentence ready for matching. Token 0 is `^` and the last is `$`."""

    def __init__(self, book: "Phrasebook", span: Span) -> None:
        self.text = span.text
        self.tokens: list[Token] = [*book.chunk("^").tokens]
        by_token = [*book.chunk("^").terminals]
        self.quoted = 0
        for text, quoted in zip(span.chunks, span.quoted, strict=True):
            tokens, terminals = book.chunk(f" {text}")
            while len(self.tokens) == 1 and tokens and tokens[0].word in (";", ","):
                tokens, terminals = tokens[1:], terminals[1:]  # a bullet or a bracket
            if quoted:
                self.quoted |= (1 << len(tokens)) - 1 << len(self.tokens)
            self.tokens += tokens
            by_token += terminals
            if len(self.tokens) > _MOST_TOKENS:
                break
        self.tokens += book.chunk("$").tokens
        self.places = Places([*by_token, *book.chunk("$").terminals])
        self.everywhere = (2 << len(self.tokens)) - 1 & ALL

    def has(self, node: PatternNode | None, first: int = 0, last: int = 511) -> bool:
        """Whether a pattern begins, outside quotations, at a token from `first` to `last`."""
        starts = ((2 << last) - 1) >> first << first if last >= first else 0
        starts &= self.everywhere & ~self.quoted
        return bool(node and starts and node.advance(starts, self.places))

    def matches(self, node: PatternNode) -> Iterator[tuple[int, int]]:
        """The first token of each match, and the token after its longest reading."""
        if all_ends := node.advance(self.everywhere, self.places):
            for start in range(all_ends.bit_length() - 1):
                if ends := node.advance(1 << start, self.places):
                    yield start, min(ends.bit_length() - 1, len(self.tokens) - 1)

    def clause(self, breaks: PatternNode, start: int, end: int) -> tuple[int, int]:
        """The first token of the clause around a match, and the first token of the break after it."""
        marks = list(bits(breaks.advance(self.everywhere & ~self.quoted, self.places)))
        first = max((at for at in marks if at <= start), default=0)
        return first, min((at - 1 for at in marks if at > end), default=len(self.tokens) - 1)


class PhraseMatch(NamedTuple):
    rule: PhraseRule
    number: int
    """Of the sentence in its text."""
    sentence: Sentence
    start: int
    end: int


class _Triggers(dict[str, int]):
    """For each chunk of text met so far, the required parts of rules that it supplies."""

    def __init__(self, book: "Phrasebook") -> None:
        self._book = book

    def __missing__(self, chunk: str) -> int:
        if len(self) > _MOST_CACHED:
            self.clear()
        triggers = self._book.triggers_of(self._book.chunk(f" {chunk}").terminals)
        if len(chunk) < 60:
            self[chunk] = triggers
        return triggers


class Phrasebook:
    def __init__(self, languages: list[list[dict[str, Any]]]) -> None:
        self.lexicon = Lexicon()
        self.signs: list[tuple[str, PatternNode]] = []
        self.classified_languages: set[Parser] = set()
        self.rules = [rule for tables in languages for rule in self._compile(tables)]
        self.topics: dict[str, int] = {}
        self.supplies: dict[int, int] = {}
        self._given = self._commonplace = 0
        self.moves: dict[str, int] = {}
        for number, rule in enumerate(self.rules):
            self.topics[rule.topic] = self.topics.get(rule.topic, 0) | 1 << number
            if rule.topic == "dialogue":
                self.moves[rule.label] = self.moves.get(rule.label, 0) | 1 << number
                if rule.pattern.pairs and rule.pattern.triggers[0].frequency >= COMMON:
                    self._commonplace |= 1 << number
            beside = rule.beside.triggers[:2] if rule.beside else ()
            triggers = dict(enumerate((*beside, *rule.pattern.triggers)[:MOST_TRIGGERS]))
            triggers |= {
                slot: need.triggers[0] for slot, need in enumerate(rule.needs, MOST_TRIGGERS) if need.triggers
            }
            for slot in range(_SLOTS):
                bit = 1 << slot * len(self.rules) + number
                if slot not in triggers:
                    self._given |= bit
                for terminal in triggers[slot].terminals if slot in triggers else ():
                    self.supplies[terminal] = self.supplies.get(terminal, 0) | bit
            for terminal in rule.never.single_words() if rule.never else ():
                self.supplies[terminal] = (
                    self.supplies.get(terminal, 0) | 1 << _SLOTS * len(self.rules) + number
                )
        self._chunks: dict[str, _Chunk] = {}
        self._triggers = _Triggers(self)
        # Most new chunks are paths and numbers, or known words with new punctuation.
        self._terminals_of = lru_cache(_MOST_CACHED)(self.lexicon.terminals_of)
        self.triggers_of = lru_cache(_MOST_CACHED // 10)(self._triggers_of)

    def _triggers_of(self, tokens: tuple[frozenset[int], ...]) -> int:
        """Cached so that chunks alike share one of these long numbers."""
        return reduce(or_, filter(None, map(self.supplies.get, frozenset().union(*tokens))), 0)

    def _compile(self, tables: list[dict[str, Any]]) -> Iterator[PhraseRule]:
        classes = _DEFAULT_WORDS | {
            name: text for table in tables for name, text in table.get("words", {}).items()
        }
        parser = Parser(self.lexicon, classes)
        for name in _DEFAULT_WORDS:
            parser.named(name)  # a word's terminals are cached, so none may be added once text is read
        for name, pattern in (sign for table in tables for sign in table.get("signs", {}).items()):
            self.signs.append((name.upper(), parser.parse(pattern)))
            self.classified_languages.add(parser)

        def optional(table: dict[str, Any], key: str) -> PatternNode | None:
            return parser.parse(table[key]) if key in table else None

        hedges = {
            name: Hedges(
                spec.get("questions", False),
                *(optional(spec, key) for key in ("before", "just_before", "after", "clause", "sentence")),
            )
            for table in tables
            for name, spec in table.get("hedges", {}).items()
        }
        for spec in (spec for table in tables for spec in table.get("rule", ())):
            needs = spec.get("needs", ())
            limits = (
                tuple(map(parser.parse, [needs] if isinstance(needs, str) else needs)),
                optional(spec, "never"),
                optional(spec, "with"),
                optional(spec, "unless"),
                hedges[spec["hedges"]] if "hedges" in spec else None,
            )
            for pattern in spec["patterns"]:
                for alternative in parser.parse(pattern).alternatives():
                    yield PhraseRule(spec["topic"], spec["label"], alternative, *limits, parser)

    def chunk(self, key: str) -> _Chunk:
        """A chunk of text, given with a space before it, or one of the marks `^` and `$`."""
        if (chunk := self._chunks.get(key)) is None:
            if len(self._chunks) > _MOST_CACHED:
                self._chunks.clear()
            tokens = tokens_of(key[1:]) if key[0] == " " else (Token(key),)
            chunk = _Chunk(tokens, tuple(self._terminals_of(token.word, token.shape) for token in tokens))
            if len(key) < 60:
                self._chunks[key] = chunk
        return chunk

    def candidates(self, chunks: list[str], among: int, slots: int = _SLOTS) -> int:
        """The rules whose required words are all there. Most text has none, and costs no more."""
        triggers = reduce(or_, filter(None, map(self._triggers.__getitem__, set(chunks))), self._given)
        size = len(self.rules)
        for slot in range(slots):
            if not (among := among & triggers >> slot * size):
                return 0
        return among & ~(triggers >> _SLOTS * size)

    def less_scattered(self, chunks: list[str], among: int) -> int:
        """Less the moves made only of everyday words, such as "I am in", whose words are not side by side."""
        if among & self._commonplace:
            words = [terminals for chunk in chunks for terminals in self.chunk(f" {chunk}").terminals]
            for number in bits(among & self._commonplace):
                for first, second in self.rules[number].pattern.pairs:
                    if not any(first in one and second in other for one, other in pairwise(words)):
                        among &= ~(1 << number)
                        break
        return among

    def among(self, *topics: str) -> int:
        return reduce(or_, (self.topics[topic] for topic in topics))


class Passage:
    """One text. A sentence is tokenised only if some rule may hold in it."""

    def __init__(self, text: str, book: Phrasebook | None = None) -> None:
        self._book = book or phrasebook()
        self._spans = list(sentences(text))
        self._sentences: dict[int, Sentence] = {}
        self._context: dict[int, bool] = {}
        self._forbidden: dict[int, bool] = {}

    def __len__(self) -> int:
        return len(self._spans)

    def sentence(self, number: int) -> Sentence:
        if number not in self._sentences:
            self._sentences[number] = Sentence(self._book, self._spans[number])
        return self._sentences[number]

    def hits(self, among: int, number: int | None = None, *, quoted: bool = False) -> Iterator[PhraseMatch]:
        """Where some rules hold, in one sentence or in all. With `quoted`, also inside quotations."""
        for index in range(len(self._spans)) if number is None else (number,):
            for position in bits(self._book.candidates(self._spans[index].chunks, among, MOST_TRIGGERS)):
                rule, sentence = self._book.rules[position], self.sentence(index)
                for start, end in sentence.matches(rule.pattern):
                    first = start + (sentence.tokens[start].word in ("^", ",", ";", ":"))
                    if (quoted or not sentence.quoted >> first & 1) and self._holds(
                        rule, sentence, first, end
                    ):
                        yield PhraseMatch(rule, index, sentence, first, end)

    def _holds(self, rule: PhraseRule, sentence: Sentence, start: int, end: int) -> bool:
        if rule.beside and not sentence.has(rule.beside):
            return False
        if sentence.has(rule.unless) or (rule.hedges and _hedged(rule, rule.hedges, sentence, start, end)):
            return False
        return all(map(self._anywhere, rule.needs)) and not (rule.never and self._forbids(rule.never))

    def _forbids(self, node: PatternNode) -> bool:
        if id(node) not in self._forbidden:
            every = map(self.sentence, range(len(self)))
            self._forbidden[id(node)] = any(node.advance(one.everywhere, one.places) for one in every)
        return self._forbidden[id(node)]

    def _anywhere(self, node: PatternNode) -> bool:
        if id(node) not in self._context:
            self._context[id(node)] = any(self.sentence(number).has(node) for number in range(len(self)))
        return self._context[id(node)]


def _hedged(rule: PhraseRule, hedges: Hedges, sentence: Sentence, start: int, end: int) -> bool:
    words = rule.language
    first, last = sentence.clause(words.named("clause_break"), start, end)
    near, _ = sentence.clause(words.named("phrase_break"), start, end)
    if hedges.questions:
        asked = sentence.has(words.named("question_mark"), end, last) or sentence.has(
            words.named("tag_question"), end
        )
        if asked or sentence.has(words.named("question_start"), 0, 0):
            return True
    return (
        sentence.has(hedges.before, first, start - 1)
        or sentence.has(hedges.just_before, max(first, near), start - 1)
        or sentence.has(hedges.after, end, end)
        or sentence.has(hedges.clause, first, last)
        or sentence.has(hedges.sentence)
    )


@cache
def phrasebook() -> Phrasebook:
    root = files(data) / "phrases"
    languages = [
        [
            tomllib.loads(file.read_text("utf-8"))
            for file in sorted(folder.iterdir(), key=lambda file: file.name)
        ]
        for folder in sorted(root.iterdir(), key=lambda folder: folder.name)
        if folder.is_dir() and not folder.name.startswith("_")
    ]
    return Phrasebook(languages)
