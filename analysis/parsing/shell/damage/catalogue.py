"""The programs that `data/programs/` and the operator describe, and the lists in `data/damage.toml`."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from ..... import data
from .....schemas.config.programs import ProgramConfig
from ..model import Command
from ..options import Options, read
from ..phrases import Phrase

LISTS: dict[str, dict[str, str]] = tomllib.loads((files(data) / "damage.toml").read_text("utf-8"))
USES = ("destroys", "sends", "publishes", "copies", "reveals", "downloads")
_LAUNCHERS = frozenset({"python", "python3", "php", "node", "ruby"})


def words_of(table: str, key: str) -> frozenset[str]:
    return frozenset(LISTS[table][key].split())


def pattern_of(table: str, key: str) -> re.Pattern[str]:
    return re.compile(LISTS[table][key], re.VERBOSE | re.IGNORECASE)


class Use(NamedTuple):
    """A command that fits a phrase of its program's description."""

    method: str
    rest: list[str]
    given: Options
    program: ProgramConfig


class Description:
    def __init__(self, program: ProgramConfig) -> None:
        self.program = program
        self.phrases = {use: [Phrase(text) for text in getattr(program, use)] for use in USES}
        # A flag such as `-destroy` must be listed, or it is read as a bundle of letters.
        named = [flag for group in self.phrases.values() for phrase in group for flag in phrase.flags]
        self.spec = " ".join([*named, *(f"{flag}=" for flag in program.values)])


class Catalogue:
    def __init__(self, programs: tuple[ProgramConfig, ...]) -> None:
        self.descriptions = [Description(program) for program in programs]
        self._by_name: dict[str, list[Description]] = defaultdict(list)
        for description in self.descriptions:
            for name in description.program.names:
                self._by_name[name].append(description)

    def _described(self, command: Command) -> tuple[list[str], list[Description]]:
        """`python manage.py`, `python -m alembic` and `cargo sqlx` are the programs that they start."""
        argv = command.argv
        if argv[0] in _LAUNCHERS and (rest := argv[2:] if argv[1:2] == ["-m"] else argv[1:]):
            argv = [rest[0].rpartition("/")[2], *rest[1:]]
        elif argv[0] == "cargo" and argv[1:] and argv[1] in self._by_name:
            argv = argv[1:]
        return argv, self._by_name.get(argv[0], [])

    def uses(self, command: Command, use: str) -> Iterator[Use]:
        argv, descriptions = self._described(command)
        for one in descriptions:
            if one.phrases[use]:
                given = read(argv[1:], one.spec)
                if found := next(filter(None, (phrase.match(given) for phrase in one.phrases[use])), None):
                    yield Use(" ".join([argv[0], *found.words]), found.rest, given, one.program)

    def takes_statements(self, command: Command) -> bool:
        return any(one.program.statements for one in self._described(command)[1])


def names_one_of(programs: tuple[ProgramConfig, ...], line: str) -> bool:
    return any(name in line for program in programs for name in program.names)


@cache
def _built_in() -> tuple[ProgramConfig, ...]:
    found = sorted((files(data) / "programs").iterdir(), key=lambda file: file.name)
    tables = (table for file in found for table in tomllib.loads(file.read_text("utf-8"))["programs"])
    return tuple(map(ProgramConfig.model_validate, tables))


@lru_cache(maxsize=4)
def catalogue(added: tuple[ProgramConfig, ...] = ()) -> Catalogue:
    return Catalogue((*added, *_built_in()))
