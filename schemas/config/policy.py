"""Alert rules and guards."""

from .base import Section


class PolicyConfig(Section):
    """Alert rules and guards."""
