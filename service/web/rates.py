"""How often a token may ask, how often a stranger may guess, and how much all requests may hold at once.

Only the event loop's thread uses these.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...schemas.errors import Overloaded
from ...schemas.limits import MAX_HELD, MIB

_SAVED_SECONDS = 10
GUESSES = 30
"""Different wrong tokens from one address, in a minute."""
_REMEMBERED = 10_000


@dataclass(slots=True)
class _Bucket:
    level: float
    at: float


class Rates:
    """Token buckets. Each method returns how many seconds to wait, and 0 for a request that may go on."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._tokens: OrderedDict[str, _Bucket] = OrderedDict()
        self._addresses: OrderedDict[str, _Bucket] = OrderedDict()
        self._wrong: set[int] = set()

    def request(self, secret: str, per_second: float) -> float:
        return self._take(self._tokens, secret, per_second, max(1, per_second * _SAVED_SECONDS))

    def wrong_token(self, address: str, secret: str) -> float:
        """One that was tried before is no guess, so a client with a revoked token keeps being told just that.

        A right token is never held up: on loopback an agent and the operator have the same address.
        """
        if (tried := hash(secret)) in self._wrong:
            return 0
        if not (wait := self._take(self._addresses, address, GUESSES / 60, GUESSES)):
            if len(self._wrong) >= _REMEMBERED:
                self._wrong.clear()
            self._wrong.add(tried)
        return wait

    def _take(self, buckets: OrderedDict[str, _Bucket], key: str, per_second: float, size: float) -> float:
        now = self._clock()
        bucket = buckets[key] = buckets.pop(key, None) or _Bucket(size, now)
        if len(buckets) > _REMEMBERED:
            buckets.popitem(last=False)
        bucket.level, bucket.at = min(size, bucket.level + (now - bucket.at) * per_second), now
        if bucket.level < 1:
            return (1 - bucket.level) / per_second
        bucket.level -= 1
        return 0


class BodyBudget:
    """The memory for request bodies. A small one always fits, so large ones cannot shut a fleet out."""

    def __init__(self) -> None:
        self._held = 0

    @contextmanager
    def share(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that counts bytes against the budget until the block ends."""
        mine = -MIB

        def hold(size: int) -> None:
            nonlocal mine
            more = max(0, mine + size) - max(0, mine)
            if more and self._held + more > MAX_HELD:
                raise Overloaded("The server is busy with other large requests; try again in a moment.")
            self._held, mine = self._held + more, mine + size

        try:
            yield hold
        finally:
            self._held -= max(0, mine)
