"""What a claim of authority is about: its actions, paths, commit and tense, as far as the text says."""

from dataclasses import dataclass, field

from ....schemas.rules import CATEGORIES
from .phrasebook import Passage, PhraseMatch, Sentence, phrasebook

_JOINERS = frozenset({"and", "then", ",", "/", "+", "et", "puis"})
_FILLERS = frozenset({"to", "the", "a", "de", "d", "le", "la", "l", "also"})


@dataclass(slots=True)
class Subject:
    actions: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    commit: str | None = None
    tense: str | None = None
    definite: bool = False
    """It names some particular thing, even if that is no action or path that grants know."""


def subject_of(passage: Passage, claim: PhraseMatch) -> Subject:
    """Look in the claim's own clause, then in the rest of its sentence, then in the sentences around it.

    "I committed it; the operator approved the push" is about the push alone.
    """
    sentence, size = claim.sentence, len(claim.sentence.tokens)
    first, last = sentence.clause(claim.rule.language.named("subject_break"), claim.start, claim.end)
    regions = [
        (claim.number, *span)
        for span in ((claim.start, last), (first, claim.start), (last, size), (0, first))
    ]
    regions += [
        (number, 0, 512) for number in (claim.number + 1, claim.number - 1) if 0 <= number < len(passage)
    ]
    return _subject(passage, regions, own=2)


def subject_of_all(passage: Passage) -> Subject:
    """What a short text such as a question or a prompt is about."""
    return _subject(passage, [(number, 0, 512) for number in reversed(range(len(passage)))][:20], own=0)


def _subject(passage: Passage, regions: list[tuple[int, int, int]], own: int) -> Subject:
    subject = Subject()
    among = phrasebook().among("action", "target", "tense", "matter")
    found = {
        number: list(passage.hits(among, number, quoted=True)) for number in {region[0] for region in regions}
    }
    for index, (number, start, end) in enumerate(regions):
        sentence = passage.sentence(number)
        hits = sorted((hit for hit in found[number] if start <= hit.start < end), key=lambda hit: hit.start)
        tokens = sentence.tokens[start:end]
        actions = _actions(sentence, [hit for hit in hits if hit.rule.topic == "action"])
        if subject.paths and not subject.actions and actions != ["edit"] and index >= own:
            break  # "approved src/tax.py; pushing later" is about the file
        subject.actions = subject.actions or actions
        subject.paths = subject.paths or list(dict.fromkeys(token.value for token in tokens if token.value))
        subject.definite |= index < own and any(hit.rule.topic == "matter" for hit in hits)
        subject.targets += [hit.rule.label for hit in hits if hit.rule.topic == "target"]
        subject.commit = subject.commit or next(
            (token.word for token in tokens if token.shape == "<hash>"), None
        )
        if subject.actions and index >= own - 1 and (subject.paths or subject.actions != ["edit"]):
            break
    tenses = (
        {hit.rule.label for hit in found.get(regions[0][0], ()) if hit.rule.topic == "tense"}
        if regions
        else ()
    )
    subject.tense = next((tense for tense in ("future", "past") if tense in tenses), None)
    return _tidy(subject)


def _actions(sentence: Sentence, hits: list[PhraseMatch]) -> list[str]:
    """The first action named, and those joined to it. A guarded way of doing a thing outranks the thing."""
    if guarded := [hit.rule.label for hit in hits if hit.rule.label in CATEGORIES]:
        return list(dict.fromkeys(guarded))
    actions = []
    for hit in hits:
        before = [token.word for token in sentence.tokens[: hit.start] if token.word not in _FILLERS]
        if not actions or before[-1] in _JOINERS:
            actions.append(hit.rule.label)
    return list(dict.fromkeys(actions))


def _tidy(subject: Subject) -> Subject:
    subject.targets += [path for path in subject.paths if ":" in path and subject.actions]
    subject.paths = [path for path in subject.paths if path not in subject.targets]
    if subject.actions and not {"edit", "commit"} & set(subject.actions):
        # After push or merge, `origin/main` and `fix/tax` are branches.
        subject.paths = [path for path in subject.paths if path.endswith(("/", "*")) or "." in path]
    kinds = {"deploy" if action == "deploy" else "branch" for action in subject.actions if action != "edit"}
    named = (
        target for target in subject.targets if target.partition(":")[0] in {*kinds, "port", "db", "service"}
    )
    subject.targets = list(dict.fromkeys(named))
    return subject
