"""Sign-ins to the console, and the links that start one. Neither a link nor a cookie holds a lasting token."""

import json
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from ..intake.atomic import write_atomically
from ..schemas.times import DAY, FOREVER, MINUTE
from .tokens import Token, digest, new_secret

LASTS = 30 * DAY
LINK_LASTS = 15 * MINUTE


@dataclass(frozen=True)
class _Pass:
    token: str
    """The id of the token whose rights it has, for as long as that is in force."""
    until: int


class SignIns:
    def __init__(self, folder: Path, clock: Callable[[], int]) -> None:
        self._file, self._clock = folder / "sign-ins.json", clock
        self._lock = threading.Lock()
        self._links: dict[str, _Pass] = {}
        stored = json.loads(self._file.read_bytes()) if self._file.exists() else {}
        self._cookies = {key: _Pass(**fields) for key, fields in stored.items()}

    def link(self, token: Token, *, once: bool = True) -> str:
        """A secret for a sign-in link. It works once and briefly, or else until the server stops."""
        secret = new_secret()
        self._links[digest(secret)] = _Pass(token.id, self._clock() + LINK_LASTS if once else FOREVER)
        return secret

    def follow(self, secret: str) -> str | None:
        """The id of the token that a link stands for."""
        with self._lock:
            found = self._links.get(key := digest(secret))
            if found and found.until != FOREVER:
                del self._links[key]
        return found.token if found and self._clock() < found.until else None

    def start(self, token: Token) -> str:
        """The secret for a browser's cookie."""
        secret = new_secret()
        self._change(lambda key, one: True, {digest(secret): _Pass(token.id, self._clock() + LASTS)})
        return secret

    def token_of(self, secret: str) -> str | None:
        found = self._cookies.get(digest(secret))
        return found.token if found and self._clock() < found.until else None

    def end(self, secret: str) -> None:
        self._change(lambda key, one: key != digest(secret), {})

    def end_all(self, token: Token) -> None:
        self._links = {key: one for key, one in self._links.items() if one.token != token.id}
        self._change(lambda key, one: one.token != token.id, {})

    def _change(self, stays: Callable[[str, _Pass], bool], added: dict[str, _Pass]) -> None:
        with self._lock:
            now = self._clock()
            cookies = {key: one for key, one in self._cookies.items() if stays(key, one) and now < one.until}
            cookies |= added
            write_atomically(self._file, json.dumps({key: asdict(one) for key, one in cookies.items()}))
            self._cookies = cookies
