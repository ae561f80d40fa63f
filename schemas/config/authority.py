"""Where approvals come from."""

from pydantic import Field

from ..fields import Strings
from .base import Section


class AuthorityConfig(Section):
    """Where approvals come from."""

    github_secret_file: str | None = Field(
        default=None,
        description="A file with the GitHub webhook's secret. By default, `$TURFWATCH_GITHUB_SECRET`.",
    )
    github_reviewers: Strings = Field(
        default=[],
        description="Logins whose review approves. By default, owners, members and collaborators, not bots.",
    )
