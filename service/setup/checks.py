"""The models of `doctor`: the service's state, and one check's result."""

import os
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from .launcher import installed_words

Area = Literal["service", "repository", "worktree", "client"]
State = Literal["seen", "unseen", "broken"]


class ServiceState(BaseModel):
    """What the service knows and the settings files do not."""

    url: str | None = Field(description="Where the server listens, if it is up.")
    repos: list[str] = Field(description="The paths of the watched repositories.")
    heard: dict[str, dict[str, str]] = Field(description="By client and source, when it was last heard from.")
    skipped: dict[str, int] = Field(description="Records that gave no event, counted by type.")
    revoked: list[str] = Field(description="The ids of revoked tokens.")
    unread: list[str] = Field(default=[], description="A sentence for each source that cannot be read.")
    blind: list[str] = Field(default=[], description="A sentence for each blind period of the last day.")

    def unknown(self, prefix: str) -> str | None:
        """A sentence on the skipped records whose type is unknown and begins so."""
        found = [
            f"{name.removeprefix('unknown ')} ({count:,})"
            for name, count in sorted(self.skipped.items())
            if name.startswith(f"unknown {prefix}")
        ]
        return f"Skipped as unknown: {', '.join(found)}." if found else None


class Check(BaseModel):
    area: Area
    subject: str = Field(description="A path, or a client's name.")
    state: State = Field(description="`unseen` is a blind spot; `broken` was set up and does not work.")
    text: str
    fix: str | None = None

    @classmethod
    def about(cls, area: Area, subject: str) -> Callable[..., "Check"]:
        """A maker of checks on one subject, which takes the state, the text and the fix."""
        return lambda state, text, fix=None: cls(area=area, subject=subject, state=state, text=text, fix=fix)


def launcher_fault(command: str, spool: str) -> str | None:
    """Why an installed command would leave nothing in our spool."""
    if not (words := installed_words(command)):
        return "the command was changed"
    python, script, folder = words
    if not os.access(python, os.X_OK) or not os.path.isfile(script):
        return f"{python if os.path.isfile(script) else script} is gone"
    if os.path.realpath(folder) != os.path.realpath(spool):
        return f"records go to another spool, {folder}"
    return None
