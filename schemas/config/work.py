"""When removing another's work is a dispute, and the snapshots that bring it back."""

from .base import Section


class WorkConfig(Section):
    """When removing another's work is a dispute, and the snapshots that bring it back."""
