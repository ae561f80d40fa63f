"""Repositories and marker files."""

from typing import Annotated, Literal

from pydantic import Field

from ..fields import Lower, Strings
from .base import Location, Section


class RepoConfig(Section):
    """A watched repository."""

    path: Location = Field(description="A clone, a bare repository or one of its worktrees.")
    name: str | None = Field(default=None, description="By default, the name of its folder.")
    protected_branches: Strings = Field(default=[], description="Branches that change only with approval.")
    protected_paths: Strings = Field(default=[], description="Patterns that change only with approval.")


class FlagConfig(Section):
    """A marker file whose presence means something."""

    path: Location = Field(description="A file or glob.")
    meaning: Annotated[Literal["freeze", "approval", "lock", "guard"], Lower]
    paths: Strings = Field(default=[], description="What the flag covers. By default, everything.")
    repo: str | None = Field(default=None, description="By default, the repository that holds the file.")
    trusted: bool = Field(default=False, description="Agents cannot write it, so a change is the operator's.")
