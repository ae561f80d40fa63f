"""Turns one JSON value from a bus, a file or a request into events."""

from typing import Any

from ...schemas.config.buses import BusConfig
from . import a2a, cloudevents, gastown, mappings


def to_events(value: Any, bus: BusConfig | None = None) -> list[Any]:
    """The events in a value, not yet checked. An empty list means that it is understood, and maps to nothing.

    Raises ValueError, with the cause, for a value of a known dialect that cannot be read.
    """
    if type(value) is not dict:
        return [value]
    if bus and bus.mappings and (event := mappings.apply(bus.mappings, value)):
        return [event]
    if "specversion" in value:
        return cloudevents.read(value, _enclosed)
    if (events := _foreign(value)) is not None:
        return events
    # A bus with mappings carries other traffic too, which is no error.
    return [] if bus and bus.mappings and not cloudevents.is_event(value) else [value]


def _foreign(value: dict) -> list[Any] | None:
    if a2a.recognises(value):
        return a2a.read(value)
    return gastown.read(value) if gastown.recognises(value) else None


def _enclosed(data: dict) -> list[Any] | None:
    """The events in a CloudEvent's data, if that is in a dialect of its own."""
    events = _foreign(data)
    return [data] if events is None and cloudevents.is_event(data) else events
