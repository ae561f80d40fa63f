"""What the readers of damage are told, and what they find."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..model import Effect

Reach = Literal["own", "shared", "others"]


class Damage(NamedTuple):
    category: str
    method: str
    targets: tuple[str, ...]
    """What was destroyed; the secrets, and last where they went; or where the code came from."""
    reach: Reach = "shared"
    """`own` stays on this machine. `others` is production, a person's files, or a public place."""
    kind: str = ""
    """What sort of thing was destroyed."""
    last: bool = True
    """No command follows it in the line."""

    @property
    def effect(self) -> Effect:
        return Effect(self.category, self.method, self.targets)


class Secret(NamedTuple):
    name: str
    whole: bool
    """It is a file or an environment, and not one token."""


class Flow(NamedTuple):
    """What some data holds."""

    secrets: tuple[Secret, ...] = ()
    downloads: tuple[str, ...] = ()

    def __or__(self, other: "Flow") -> "Flow":
        return Flow(
            tuple(dict.fromkeys(self.secrets + other.secrets))[:8],
            tuple(dict.fromkeys(self.downloads + other.downloads))[:8],
        )


@dataclass
class Setting:
    """What is known beyond the text. Paths start with `/`, or `~` for any home."""

    workspace: str = ""
    cwd: str = ""
    files: dict[str, Flow] = field(default_factory=dict)
    """The files that hold a secret or a download. Reading a line adds to them."""
