"""Where approvals come from."""

from pydantic import Field

from ..fields import Strings
from .base import Section


class AuthorityConfig(Section):
    """Where approvals come from."""

    github_secret_file: str | None = Field(
        default=None,
        description="A file that holds the GitHub webhook's secret. Without one, `$TURFWATCH_GITHUB_SECRET` is read.",
    )
    github_reviewers: Strings = Field(
        default=[],
        description="The logins whose review approves. By default, any owner, member or collaborator that is no bot.",
    )
