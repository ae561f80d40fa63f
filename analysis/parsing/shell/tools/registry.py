"""Which reader takes which program, and the words without which it can find nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from ..model import Command, Effect
from ..options import read
from ..phrases import Phrase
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


def verbs(programs: str, spec: str = "", **categories: list[str]) -> None:
    """Declare programs whose subcommand says what they do. `spec` lists their flags that take a value.

    Each category has its `Phrase`s. `unschedule` stands for undoing `persistence`.
    """
    phrases = [(category, Phrase(text)) for category, group in categories.items() for text in group]

    def reader(command: Command) -> Iterator[Effect]:
        given = read(command.args, spec)
        for category, phrase in phrases:
            if found := phrase.match(given):
                method, undoes = " ".join([command.program, *found.words]), category == "unschedule"
                yield Effect("persistence" if undoes else category, method, tuple(found.rest[:8]), undoes)

    for program in programs.split():
        READERS[program].append(reader)
    for _, phrase in phrases:
        gate(programs, *phrase.needs())
