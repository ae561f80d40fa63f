"""The names in a message's `agent` and `to` that are no agent's."""

from collections.abc import Iterable

PEOPLE = frozenset({"operator", "user", "human"})
"""The names under which a person writes, or is written to."""
_EVERYONE = frozenset(
    {"*", "all", "everyone", "everybody", "team", "broadcast", "channel", "here", "fleet", "agents"}
)


def means_everyone(to: Iterable[str]) -> bool:
    """Whether any of a message's recipients is a group or a channel, so that all may have read it."""
    return any(name.lstrip("@").lower() in _EVERYONE or name.startswith("#") for name in to)
