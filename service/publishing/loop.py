"""A running server keeps the copy up to date: by the clock, and at once after an erasure or a new setting."""

import logging
import threading

from ...schemas.errors import TurfwatchError
from ...schemas.times import MINUTE
from ..caller import Caller
from ..core import Service
from .outcomes import erased_since

log = logging.getLogger(__name__)

_SERVER = Caller("operator", "turfwatch")


def keep_published(service: Service, stop: threading.Event) -> None:
    """In a thread of its own, so that a slow target never holds up signing."""
    tried, began, pause, seen, last_error = None, 0, 0, 0, None
    while not stop.wait(1):
        config, now, size = service.config.publish, service.clock(), service.ledger.size
        if not config.to:
            continue
        try:
            waiting = config == tried and 0 <= now - began < pause
            if not waiting or (size != seen and erased_since(service.ledger, seen)):
                from .run import publish  # a server that publishes nothing need not load Arrow

                tried, began, pause = config, now, min(config.every, MINUTE)
                publish(service, _SERVER, stop=stop)
                began, pause, last_error = service.clock(), config.every, None
        except Exception as error:
            if str(error) != last_error and not stop.is_set():
                log.warning("%s", error, exc_info=not isinstance(error, TurfwatchError))
            last_error = str(error)
        seen = size
