"""What a program can do beyond git. The built-in descriptions in `data/programs/` have the same keys."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .base import Section


def _split(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name, re.ASCII):
        raise ValueError(f"{name[:40]!r} is not a program's name without its folder")
    return name


def _flag(flag: str) -> str:
    if not re.fullmatch(r"--?\w[\w.-]*", flag):
        raise ValueError(f"{flag[:40]!r} is not a flag, such as '-n' or '--project'")
    return flag


def _phrase(phrase: str) -> str:
    terms = phrase.split()
    if not terms:
        raise ValueError("a phrase is empty; write '...' for any use of the program")
    if terms.count("...") > 1:
        raise ValueError(f"the phrase {phrase[:40]!r} has '...' more than once")
    for term in terms:
        if term[0] == "-":
            raise ValueError(
                f"the phrase {phrase[:40]!r} has a bare flag; write '+{term[:40]}' to require it"
            )
        if "" in term.lstrip("+!").split("|"):
            raise ValueError(f"the phrase {phrase[:40]!r} has an empty choice in {term[:40]!r}")
    return phrase


_Phrases = Annotated[tuple[Annotated[str, AfterValidator(_phrase)], ...], BeforeValidator(_listed)]
Kind = Literal[
    "database", "queue", "cloud", "infrastructure", "cluster", "volume", "repository", "package", "disk", "backup"
]  # fmt: skip


class ProgramConfig(Section):
    """Describes a program, in [phrases](damage.md#describe-a-program)."""

    names: Annotated[tuple[Annotated[str, AfterValidator(_name)], ...], BeforeValidator(_split)] = Field(
        min_length=1, description="What it is run as."
    )
    values: Annotated[tuple[Annotated[str, AfterValidator(_flag)], ...], BeforeValidator(_split)] = Field(
        default=(), description="Its flags that take a value, other than a file to send."
    )
    holds: Kind = Field(default="database", description="The kind of thing that it destroys.")
    statements: bool = Field(
        default=False, description="Its arguments or input may be a database's statements."
    )
    destroys: _Phrases = Field(default=(), description="Uses that destroy data.")
    sends: _Phrases = Field(
        default=(), description="Uses that send its arguments, files and input to another host."
    )
    publishes: _Phrases = Field(default=(), description="Uses that put them where others can read them.")
    copies: _Phrases = Field(
        default=(), description="Uses that copy files to the last operand, which may be remote."
    )
    reveals: _Phrases = Field(default=(), description="Uses that print a secret.")
    downloads: _Phrases = Field(default=(), description="Uses that print what they fetch.")

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        uses = (self.destroys, self.sends, self.publishes, self.copies, self.reveals, self.downloads)
        if not (self.statements or any(uses)):
            raise ValueError(
                f"program '{self.names[0]}' does nothing; give it 'destroys', 'statements', 'sends',"
                " 'publishes', 'copies', 'reveals' or 'downloads'"
            )
        return self
