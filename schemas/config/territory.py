"""Leases, and the clock tolerance of rulings."""

from .base import Section


class TerritoryConfig(Section):
    """Leases, and the clock tolerance of rulings."""
