"""Who calls an operation."""

from dataclasses import dataclass, field
from typing import Literal

from ..schemas.events import Json

Role = Literal["ingest", "collector", "auditor", "member", "viewer", "operator"]


@dataclass(frozen=True)
class Caller:
    role: Role
    name: str
    """The operator's name, or the token's."""
    agent: str | None = None
    """With `session`: the agent that this caller is known to be. Its operator acts are only attempts."""
    session: str | None = None
    via: Json = field(default_factory=dict)
    timeout: float | None = None
    """Seconds for which it waits for analysis to catch up; None for as long as that takes."""
    takes_stale: bool = False
    """After that it is given what there is, and says so itself. Any other caller is told to try again."""

    person: str | None = None
    """For a member: whose sessions' words it may read."""

    @property
    def reads_all_words(self) -> bool:
        return self.role not in ("member", "auditor")

    @property
    def is_agent(self) -> bool:
        return bool(self.agent or self.session)
