"""Witnesses and retention."""

from pydantic import Field

from ..fields import Duration, StatedDuration, Strings
from ..times import DAY, MINUTE
from .base import Section


class EvidenceConfig(Section):
    """Where checkpoints are copied, and how long bodies are kept."""

    witness: Strings = Field(
        default=[], description="Folders, or URLs that take a POST, out of the agents' reach."
    )
    witness_every: Duration = Field(
        default=10 * MINUTE, description="How often a new checkpoint is copied to them."
    )
    verify_every: Duration = Field(
        default=DAY, description="How often the server verifies the whole log; `0s` for never."
    )
    retention: StatedDuration | None = Field(
        default=None, description="Bodies recorded longer ago than this are erased."
    )
