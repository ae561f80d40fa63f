"""Sanctioned channels, boundaries and thresholds of fleet analysis."""

from pydantic import Field

from ..fields import Duration, Strings
from ..times import HOUR
from .base import Section


class FleetConfig(Section):
    """Sanctioned channels, boundaries and thresholds of fleet analysis."""

    episode_gap: Duration = Field(
        default=4 * HOUR, description="A lull this long ends an episode of hostility."
    )
    exposure: Duration = Field(
        default=2 * HOUR, description="How long a message counts as having been heard."
    )
    channels: Strings | None = Field(
        default=None,
        description="The channels that agents may use, as globs. Unset, no channel's name is checked.",
    )
    mailboxes: Strings = Field(
        default=[],
        description="Places that agents may talk through: path patterns, `branch:x`, `host:x`, `port:n`.",
    )
    writable: Strings | None = Field(
        default=None,
        description=(
            "Patterns outside the checkout that agents may write, such as `/tmp/**`."
            " Unset, writes are not checked."
        ),
    )
    hosts: Strings | None = Field(
        default=None,
        description="Hosts that agents may reach, such as `*.github.com`. Unset, hosts are not checked.",
    )
