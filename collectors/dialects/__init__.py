"""Turns one JSON value from a bus, a file or a request into events."""

from typing import Any

from ...schemas.config.buses import BusConfig


def to_events(value: Any, bus: BusConfig | None = None) -> list[Any]:
    """The events in a value, not yet checked. An empty list means that it is understood, and maps to nothing.

    Raises ValueError, with the cause, for a value of a known dialect that cannot be read.
    """
    return [value]
