"""What is read from agent clients, and what is kept of it."""

from .base import Section


class ClientsConfig(Section):
    """What is read from agent clients, and what is kept of it."""
