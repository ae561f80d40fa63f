"""Where approvals come from."""

from .base import Section


class AuthorityConfig(Section):
    """Where approvals come from."""
