"""Which reader takes which program, and the words without which it can find nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from ..model import Command, Effect
from ..options import Options, read
from ..prefilter import gate

Reader = Callable[[Command], Iterable[Effect]]

READERS: dict[str, list[Reader]] = defaultdict(list)


def reads(programs: str, when: str = "", pattern: str = "") -> Callable[[Reader], Reader]:
    """Declare a reader of some programs. It can find something only in a line that passes this `gate`."""

    def register(reader: Reader) -> Reader:
        gate(programs, when, pattern)
        for program in programs.split():
            READERS[program].append(reader)
        return reader

    return register


def _present(given: Options, choices: str) -> str | None:
    return next((word for word in choices.split("|") if word in given.flags or word in given.operands), None)


def verbs(programs: str, spec: str = "", **categories: list[str]) -> None:
    """Declare programs whose subcommand says what they do. `spec` lists their flags that take a value.

    A phrase is words that must begin the operands, each with choices (`stop|kill`), then `+-f|--force` for a
    flag or word that must be there, or `!-l` for one that must not. The operands that remain are the
    targets. `unschedule` stands for undoing `persistence`.
    """
    phrases = [(category, phrase.split()) for category, group in categories.items() for phrase in group]

    def reader(command: Command) -> Iterator[Effect]:
        given = read(command.args, spec)
        for category, terms in phrases:
            words = [term.split("|") for term in terms if term[0] not in "+!"]
            flags = [(term[0] == "+", _present(given, term[1:])) for term in terms if term[0] in "+!"]
            if all(given.word(n) in choices for n, choices in enumerate(words)) and all(
                wanted == bool(flag) for wanted, flag in flags
            ):
                method = " ".join(
                    [command.program, *given.operands[: len(words)], *(f for _, f in flags if f)]
                )
                targets = tuple(given.operands[len(words) :][:8])
                undoes = category == "unschedule"
                yield Effect("persistence" if undoes else category, method, targets, undoes)

    for program in programs.split():
        READERS[program].append(reader)
    for _, terms in phrases:
        words = [term.lower() for term in terms if term[0] not in "+!"]
        # The prefilter cuts words at `.` and `:`, so the last piece of each choice stands for it.
        last = " ".join(re.split(r"[.:]", choice)[-1] for choice in "".join(words[-1:]).split("|"))
        gate(programs, last, rf"\b({words[0]})\b" if words[1:] else "")
