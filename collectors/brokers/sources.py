"""A collector for each configured broker."""

from ...schemas.config.buses import NATS_SCHEMES
from ..base import Collector, Setup
from .jetstream import JetStreamBus
from .redis_streams import RedisBus


def collectors(setup: Setup) -> list[Collector]:
    brokers = [bus for bus in setup.config.buses if "://" in bus.source]
    return [
        (JetStreamBus if bus.source.partition("://")[0].lower() in NATS_SCHEMES else RedisBus)(setup, bus)
        for bus in brokers
    ]
