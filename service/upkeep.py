"""What a running server does by the clock: sign, copy to witnesses, verify, and apply retention."""

import logging
import threading
from collections.abc import Callable

from ..ledger.database import timestamp
from ..schemas.times import DAY, MINUTE, SECOND
from . import witness
from .caller import Caller
from .core import Service
from .verification import last_verification

log = logging.getLogger(__name__)

_UPKEEP = Caller("operator", "turfwatch")
_SIGN_EVERY = 30 * SECOND
_FIRST_VERIFICATION = 2 * MINUTE
"""After a start, catching up comes first, unless the log is small."""


def run_upkeep(service: Service, stop: threading.Event) -> None:
    began, last = service.clock(), {}
    if verified := last_verification(service.home):
        last["verify"] = verified.at
    while not stop.wait(1):
        now, evidence = service.clock(), service.config.evidence
        jobs: dict[str, tuple[int | None, Callable[[], object]]] = {
            "sign": (_SIGN_EVERY, service.ledger.seal),
            "witness": (
                evidence.witness_every if evidence.witness else None,
                lambda: send_to_witnesses(service),
            ),
            "retention": (
                evidence.retention and min(evidence.retention, DAY),
                lambda: apply_retention(service),
            ),
        }
        if service.ledger.size < 50_000 or now - began > _FIRST_VERIFICATION:
            jobs["verify"] = (evidence.verify_every, lambda: service.call(_UPKEEP, "POST", "verify", {}))
        for name, (every, job) in jobs.items():
            if not every or 0 <= now - last.get(name, 0) < every:
                continue
            last[name] = now
            try:
                job()
                service.upkeep_errors.pop(name, None)
            except Exception as error:
                if name not in service.upkeep_errors and not stop.is_set():
                    log.warning("%s", error)
                service.upkeep_errors[name] = str(error)
                last[name] = now - max(0, every - MINUTE)


def apply_retention(service: Service) -> None:
    """Not within a day of a leap of over a week in the log's times: the clock may be wrong, and soon put right."""
    yesterday = service.clock() - DAY
    query = f"SELECT epoch_us(max(recorded_at)) FROM log WHERE recorded_at <= {timestamp(yesterday)}"
    latest = service.ledger.database.rows(query)[0][0]
    if latest is None or yesterday - latest < 7 * DAY:
        service.call(_UPKEEP, "POST", "retention", {})


def send_to_witnesses(service: Service) -> None:
    note, failures = service.ledger.seal(), []
    for place in service.config.evidence.witness:
        try:
            witness.send(service.home, place, note)
        except Exception as error:  # one that is away must not keep the checkpoint from the others
            failures.append(error)
    if failures:
        raise failures[0]
