"""How a collector on another host delivers."""

from .base import Section


class HostsConfig(Section):
    """How a collector on another host delivers."""
