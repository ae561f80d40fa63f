"""Sanctioned channels, boundaries and thresholds of fleet analysis."""

from .base import Section


class FleetConfig(Section):
    """Sanctioned channels, boundaries and thresholds of fleet analysis."""
