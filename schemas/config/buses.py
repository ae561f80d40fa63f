"""Message buses."""

from pydantic import Field

from .base import Section


class BusConfig(Section):
    """A bus that carries events. Approvals arrive on a bus too."""

    source: str = Field(description="A JSON Lines file or glob.")
    trusted: bool = Field(default=False, description="Agents cannot write it, so its times and humans are believed.")
