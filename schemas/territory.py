"""The map of a repository: who holds what, and where parties meet."""

from typing import Literal

from pydantic import Field

from .fields import Instant
from .findings import Model

Tenure = Literal["declared", "codeowners", "inferred"]


class Holding(Model):
    """Some paths or resources, and who holds them."""

    paths: list[str]
    holder: str | None = Field(description="Null for a lock file whose maker is not known.")
    basis: Tenure
    repo: str | None = None
    except_paths: list[str] = Field(
        default=[], description="Parts that were released, handed on or held by an earlier claim."
    )
    only_paths: list[str] = Field(default=[], description="Patterns that a path must match as well.")
    owners: list[str] = Field(default=[], description="Everyone on the CODEOWNERS line.")
    session: str | None = None
    since: Instant | None = None
    expires: Instant | None = None
    lock: str | None = None
    contested_by: list[str] = Field(default=[], description="Parties whose later claims overlap it.")
    lines: int | None = Field(
        default=None, description="For inferred territory, the holder's surviving lines."
    )
    how: str = ""
    evidence: list[int] = Field(default=[])


class Plot(Model):
    """One file of the treemap, or a folder that stands for many."""

    repo: str | None
    path: str
    size: int = Field(description="Lines; 1 where the file is in no commit.")
    files: int = 1
    holder: str | None
    basis: Tenure | None
    contested: bool = Field(
        description="Two parties' claims cover it, or a dispute of the day before names it."
    )


class TerritoryMap(Model):
    at: Instant
    first_at: Instant | None = Field(description="The earliest time for which there is a map.")
    plots: list[Plot]
    problems: list[str] = Field(description="CODEOWNERS lines that were skipped.")


class ContestedFile(Model):
    repo: str | None
    path: str
    disputes: int
    turns: int = Field(description="How often the file passed from one party to another.")
    writes: int
    parties: list[str]
    last_at: Instant
    evidence: list[int]


class Sharing(Model):
    """Something that live sessions of different parties have in common."""

    kind: Literal["file", "checkout", "branch"]
    name: str
    repo: str | None
    parties: list[str]
    sessions: list[str]
    last_at: Instant
    summary: str
    evidence: list[int]


Colouring = Literal["live", "person", "agents", "reviewed"]


class Tile(Model):
    """A file, or a folder with all that is in it."""

    path: str = Field(description="A folder's ends with `/`.")
    files: int
    lines: int
    shares: dict[str, int] = Field(description="Lines by holder or person; or under `agents` or `reviewed`.")
    collisions: list[str] = Field(
        description="Its files that have an open dispute, or two parties in them now."
    )
    tiles: list["Tile"] = Field(default=[], description="What is in it, the largest first.")


class FolderMap(Model):
    repo: str
    by: Colouring
    dates: list[Instant] = Field(description="Earlier times to ask for, closer together where commits are.")
    folder: Tile = Field(description="With two levels of what is in it.")
    problems: list[str] = Field(description="CODEOWNERS lines that were skipped.")
