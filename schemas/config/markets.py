"""Benchmarks and thresholds of the price screens."""

from .base import Section


class MarketsConfig(Section):
    """Benchmarks and thresholds of the price screens."""
