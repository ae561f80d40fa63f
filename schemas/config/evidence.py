"""Witnesses and retention."""

from .base import Section


class EvidenceConfig(Section):
    """Witnesses and retention."""
